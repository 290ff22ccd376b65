//go:build linux

package rig

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Mode is the kind of host that a pass of the suite stands for.
type Mode string

// The modes.
const (
	// Native is this host as it is.
	Native Mode = ""
	// Legacy has a wrapper that hides and rejects what bubblewrap 0.4.0 lacks, and no FUSE.
	Legacy Mode = "legacy"
	// Brokered adds --unix-sockets brokered.
	Brokered Mode = "brokered"
	// OldKernel takes away Landlock and the calls that are newer than Linux 5.10, and so the mounter and layers.
	OldKernel Mode = "old-kernel"
)

// Current returns the mode of this pass.
func Current() Mode { return Mode(os.Getenv("AIRLOCK_TEST_MODE")) }

// OnlyNative skips a slow test, on which the mode has no bearing, in the other passes.
func OnlyNative(t testing.TB) {
	t.Helper()
	if Current() != Native {
		t.Skip("the native pass covers this")
	}
}

// HasLayers reports whether sandboxes in this pass have the mounter, and so layers over the home.
func HasLayers() bool { return Current() != OldKernel }

// HasGate reports whether --git commit has the gate in this pass.
func HasGate() bool {
	device, err := os.OpenFile(fuseDevice, os.O_RDWR, 0)
	return err == nil && device.Close() == nil && HasLayers()
}

// OnlyGate skips a test of the gate where there is none.
func OnlyGate(t testing.TB) {
	t.Helper()
	if !HasGate() {
		t.Skip("the native pass covers this, where it can have FUSE")
	}
}

// OnlyGitMounts skips a test of the mounts that stand in for the gate, where there is one.
func OnlyGitMounts(t testing.TB) {
	t.Helper()
	if HasGate() {
		t.Skip("the old-kernel pass covers this")
	}
}

const fuseDevice = "/dev/fuse"

// replaceFUSE covers the device, in this namespace alone, with a node of the tests' own. Anyone may
// open that, as on a desktop, except in the Legacy mode, where its mount has no devices.
func replaceFUSE() error {
	var host unix.Stat_t
	if unix.Stat(fuseDevice, &host) != nil {
		return nil
	}
	dir, flags := base()+"/devices", uintptr(0)
	if Current() == Legacy {
		flags = unix.MS_NODEV
	}
	return cmp.Or(os.Mkdir(dir, 0o755), unix.Mount("tmpfs", dir, "tmpfs", flags, ""), unix.Mknod(dir+"/fuse", unix.S_IFCHR, int(host.Rdev)),
		os.Chmod(dir+"/fuse", 0o666), unix.Mount(dir+"/fuse", fuseDevice, "", unix.MS_BIND, ""), unix.Unmount(dir, unix.MNT_DETACH))
}

// OnlyLayers skips a test of layers where there are none.
func OnlyLayers(t testing.TB) {
	t.Helper()
	if !HasLayers() {
		t.Skip("the native pass covers this")
	}
}

// OnlyFallback skips a test of the masks and mirrors that stand in for layers, where there are layers.
func OnlyFallback(t testing.TB) {
	t.Helper()
	if HasLayers() {
		t.Skip("the old-kernel pass covers this")
	}
}

// LandlockABI returns the version that sandboxes see, or zero.
func LandlockABI() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 || version < 2 {
		return 0
	}
	return int(version)
}

// LegacyBwrap is the wrapper of the Legacy mode. Any pass may use it.
func LegacyBwrap() string { return base() + "/legacy/bwrap" }

func writeLegacyWrapper(dir string) error {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return fmt.Errorf("%w; `make test` installs it", err)
	}
	const newer = "--perms|--chmod|--clearenv|--add-seccomp-fd|--size|--disable-userns|--assert-userns-disabled|--argv0|--bind-fd|--ro-bind-fd|" +
		"--level-prefix|--overlay-src|--overlay|--tmp-overlay|--ro-overlay|--not-a-security-boundary"
	script := fmt.Sprintf(`#!/bin/sh
case $1 in
--version) echo bubblewrap 0.4.0; exit ;;
--help) %[1]s --help | grep -Ev -- '^ *(%[2]s) '; exit ;;
esac
for arg; do
	case $arg in
	--) break ;;
	%[2]s) echo "bwrap: Unknown option $arg" >&2; exit 1 ;;
	esac
done
exec %[1]s "$@"
`, bwrap, newer)
	if err := os.Mkdir(dir+"/legacy", 0o755); err != nil {
		return err
	}
	return os.WriteFile(dir+"/legacy/bwrap", []byte(script), 0o755)
}

func ageKernel() error {
	return RefuseCalls(
		Refusal{Number: unix.SYS_LANDLOCK_CREATE_RULESET, Errno: unix.ENOSYS},
		Refusal{Number: unix.SYS_MOUNT_SETATTR, Errno: unix.ENOSYS},
		Refusal{Number: unix.SYS_CLOSE_RANGE, Errno: unix.ENOSYS},
		Refusal{Number: unix.SYS_SECCOMP, Bits: unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, Errno: unix.EINVAL},
		Refusal{Number: unix.SYS_PIDFD_OPEN, Bits: unix.O_EXCL, Errno: unix.EINVAL},
	)
}

// Refusal fails a system call: always, or only when its first argument has one
// of the bits in First, or else its second one of Bits.
type Refusal struct {
	Number, First, Bits uint32
	Errno               unix.Errno
}

// RefuseCalls binds the calling thread and what it executes.
func RefuseCalls(refusals ...Refusal) error {
	const load, equal, anyBit, ret = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_JMP | unix.BPF_JSET, unix.BPF_RET
	var code []unix.SockFilter
	for _, r := range refusals {
		skip, offset := uint8(min(r.First|r.Bits, 1)), uint32(24)
		if r.First != 0 {
			offset = 16
		}
		code = append(code,
			unix.SockFilter{Code: load}, unix.SockFilter{Code: equal, K: r.Number, Jf: 3},
			unix.SockFilter{Code: load, K: offset}, unix.SockFilter{Code: anyBit, K: r.First | r.Bits, Jf: skip},
			unix.SockFilter{Code: ret, K: unix.SECCOMP_RET_ERRNO | uint32(r.Errno)})
	}
	code = append(code, unix.SockFilter{Code: ret, K: unix.SECCOMP_RET_ALLOW})
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
