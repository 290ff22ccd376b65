//go:build linux

package filter

import (
	"bytes"
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"testing"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/confine/filter/rules"
)

const (
	allow   = seccomp.ActionAllow
	refuse  = seccomp.ActionErrno | seccomp.Action(unix.EPERM)
	missing = seccomp.ActionErrno | seccomp.Action(unix.ENOSYS)
	busy    = seccomp.ActionErrno | seccomp.Action(unix.EBUSY)
	succeed = seccomp.ActionErrno
	notify  = seccomp.ActionUserNotify
)

func piecesFor(target *arch.Info) *pieces {
	return map[*arch.Info]*pieces{arch.X86_64: &amd64, arch.AARCH64: &arm64}[target]
}

// interpreter runs a finished program as the kernel would.
func interpreter(t *testing.T, finished code) func(id arch.AuditArch, number int, args ...uint64) seccomp.Action {
	t.Helper()
	var program []bpf.Instruction
	for _, each := range finished {
		program = append(program, bpf.RawInstruction{Op: each.Code, Jt: each.Jt, Jf: each.Jf, K: each.K}.Disassemble())
	}
	vm, err := bpf.NewVM(program)
	if err != nil {
		t.Fatal(err)
	}
	return func(id arch.AuditArch, number int, args ...uint64) seccomp.Action {
		// The VM loads big-endian words, from a struct whose low halves come first.
		data := make([]byte, 64)
		binary.BigEndian.PutUint32(data, uint32(number))
		binary.BigEndian.PutUint32(data[4:], uint32(id))
		for i, arg := range args {
			binary.BigEndian.PutUint64(data[16+8*i:], arg<<32|arg>>32)
		}
		action, err := vm.Run(data)
		if err != nil {
			t.Fatal(err)
		}
		return seccomp.Action(action)
	}
}

func TestEverySystemCall(t *testing.T) {
	refused := strings.Fields(`io_uring_setup io_uring_enter io_uring_register setns mount umount2 pivot_root mount_setattr
		move_mount open_tree open_tree_attr fsopen fsconfig fsmount fspick open_by_handle_at add_key request_key keyctl bpf
		perf_event_open userfaultfd syslog init_module finit_module delete_module kexec_load kexec_file_load iopl ioperm
		socket socketpair`)
	for _, target := range []*arch.Info{arch.X86_64, arch.AARCH64} {
		run := interpreter(t, piecesFor(target).mainProgram(PairsOnly))
		for number := range 600 {
			want := allow
			if name := target.SyscallNumbers[number]; slices.Contains(refused, name) {
				want = refuse
			} else if name == "clone3" {
				want = missing
			}
			if got := run(target.ID, number); got != want {
				t.Errorf("%s: call %d gives %#x, want %#x", target.Name, number, got, want)
			}
			if run(arch.I386.ID, number) != refuse || run(arch.ARM.ID, number) != refuse || run(target.ID, number|arch.X32.SeccompMask) != missing {
				t.Errorf("%s: call %d gets through a foreign entry", target.Name, number)
			}
		}
	}
}

func TestArguments(t *testing.T) {
	const high, flags = 1 << 32, unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK
	const never = AllUnixSockets + 1
	for _, row := range []struct {
		call string
		args []uint64
		from UnixSockets // the strictest mode that allows it
	}{
		{"clone", []uint64{unix.CLONE_VM | unix.CLONE_THREAD | 0x80}, PairsOnly},
		{"clone", []uint64{unix.CLONE_VM | unix.CLONE_NEWUSER}, never},
		{"unshare", []uint64{unix.CLONE_FS}, PairsOnly},
		{"unshare", []uint64{unix.CLONE_NEWNS}, never},
		{"unshare", []uint64{unix.CLONE_NEWTIME}, never},
		{"ioctl", []uint64{0, unix.TCGETS}, PairsOnly},
		{"ioctl", []uint64{0, high | unix.TIOCSTI}, never},
		{"ioctl", []uint64{0, unix.TIOCLINUX}, never},
		{"socket", []uint64{unix.AF_INET, unix.SOCK_DGRAM}, PairsOnly},
		{"socket", []uint64{unix.AF_INET6, unix.SOCK_STREAM, unix.IPPROTO_TCP}, PairsOnly},
		{"socket", []uint64{unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_ROUTE}, PairsOnly},
		{"socket", []uint64{high | unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_SOCK_DIAG}, never},
		{"socket", []uint64{unix.AF_VSOCK, unix.SOCK_STREAM}, never},
		{"socket", []uint64{high | unix.AF_UNIX, unix.SOCK_STREAM}, ConnectionOnly},
		{"socket", []uint64{unix.AF_UNIX, unix.SOCK_SEQPACKET | flags}, ConnectionOnly},
		{"socket", []uint64{unix.AF_UNIX, unix.SOCK_DGRAM | unix.SOCK_CLOEXEC}, AllUnixSockets},
		{"socket", []uint64{unix.AF_UNIX, unix.SOCK_RAW}, AllUnixSockets},
		{"socketpair", []uint64{unix.AF_UNIX, unix.SOCK_STREAM | unix.SOCK_NONBLOCK}, PairsOnly},
		{"socketpair", []uint64{unix.AF_UNIX, unix.SOCK_SEQPACKET | unix.SOCK_CLOEXEC}, PairsOnly},
		{"socketpair", []uint64{unix.AF_UNIX, high | unix.SOCK_DGRAM}, AllUnixSockets},
		{"socketpair", []uint64{unix.AF_TIPC, unix.SOCK_STREAM}, never},
	} {
		for _, target := range []*arch.Info{arch.X86_64, arch.AARCH64} {
			for mode := PairsOnly; mode < never; mode++ {
				want := map[bool]seccomp.Action{true: allow, false: refuse}[mode >= row.from]
				if got := interpreter(t, piecesFor(target).mainProgram(mode))(target.ID, target.SyscallNames[row.call], row.args...); got != want {
					t.Errorf("%s, mode %d: %s%#x gives %#x, want %#x", target.Name, mode, row.call, row.args, got, want)
				}
			}
		}
	}
}

func TestListenerRules(t *testing.T) {
	for _, target := range []*arch.Info{arch.X86_64, arch.AARCH64} {
		run := interpreter(t, piecesFor(target).listenerProgram(Intercept{Broker: true, Watched: true}))
		for number, name := range target.SyscallNumbers {
			want := map[bool]seccomp.Action{true: notify, false: allow}[slices.Contains(append(rules.Watched(), "listen"), name)]
			if name == "pidfd_getfd" {
				want = refuse
			}
			if got := run(target.ID, number); got != want {
				t.Errorf("%s: %s gives %#x, want %#x", target.Name, name, got, want)
			} else if want == notify && piecesFor(target).names[number] != name {
				t.Errorf("%s: %s has no name", target.Name, name)
			}
		}
		if run(target.ID, target.SyscallNames["seccomp"], unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER) != busy {
			t.Errorf("%s: a second listener is not refused", target.Name)
		}
		if prctl := target.SyscallNames["prctl"]; run(target.ID, prctl, unix.PR_SET_DUMPABLE, 0) != succeed || run(target.ID, prctl, unix.PR_SET_DUMPABLE, 1) != allow {
			t.Errorf("%s: PR_SET_DUMPABLE is not handled", target.Name)
		}
	}
}

func TestThePiecesAreCurrent(t *testing.T) {
	want, err := rules.Source()
	got, readErr := os.ReadFile("pieces_generated.go")
	if err != nil || readErr != nil || !bytes.Equal(got, want) {
		t.Errorf("run `go generate ./inner/...` (%v, %v)", err, readErr)
	}
}

func TestSubvolumeIoctls(t *testing.T) {
	const high = 1 << 32
	for _, target := range []*arch.Info{arch.X86_64, arch.AARCH64} {
		run, ioctl := interpreter(t, piecesFor(target).mainProgram(AllUnixSockets)), target.SyscallNames["ioctl"]
		for name, request := range map[string]uint64{
			"SNAP_CREATE": 0x50009401, "SNAP_CREATE_V2": 0x50009417, "SNAP_DESTROY": 0x5000940f, "SNAP_DESTROY_V2": 0x5000943f,
			"SEND": 0x40489426, "SEND_32": 0x40449426, "TREE_SEARCH": 0xd0009411, "GET_SUBVOL_ROOTREF": 0xd000943d,
			"INO_LOOKUP_USER": 0xd000943e, "SUBVOL_SETFLAGS": 0x4008941a, "BCH_IOCTL_SUBVOLUME_CREATE": 0x4020bc10,
		} {
			if run(target.ID, ioctl, 3, request) != refuse || run(target.ID, ioctl, 3, high|request) != refuse {
				t.Errorf("%s: %s is not refused", target.Name, name)
			}
		}
		for _, request := range []uint64{unix.FICLONE, high | unix.FICLONE, unix.FICLONERANGE, unix.FIDEDUPERANGE, unix.FS_IOC_GETFLAGS} {
			if run(target.ID, ioctl, 3, request) != allow {
				t.Errorf("%s: ioctl %#x is refused", target.Name, request)
			}
		}
		for kind := range uint64(256) {
			if refused := run(target.ID, ioctl, 3, 0xffff00ff|kind<<8) == refuse; refused != slices.Contains([]uint64{0x94, 0xbc}, kind) {
				t.Errorf("%s: ioctl type %#x: refused is %v", target.Name, kind, refused)
			}
		}
	}
}
