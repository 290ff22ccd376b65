//go:build linux

package contain_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
)

// The arguments are bad or harmless, so on the host each call fails in another way or does nothing.
func TestRefusedCalls(t *testing.T) {
	t.Parallel()
	const high = 1 << 32
	calls := map[string][]int{
		"io_uring_setup":       {unix.SYS_IO_URING_SETUP, 1, 0},
		"unshare":              {unix.SYS_UNSHARE, unix.CLONE_NEWUSER | 1},
		"clone":                {unix.SYS_CLONE, unix.CLONE_NEWUSER | unix.CLONE_FS},
		"setns":                {unix.SYS_SETNS, -1},
		"mount":                {unix.SYS_MOUNT, 0, 0},
		"open_tree":            {unix.SYS_OPEN_TREE, -1, 0},
		"keyctl":               {unix.SYS_KEYCTL, -1},
		"perf_event_open":      {unix.SYS_PERF_EVENT_OPEN, 0, 0, 0, 0, -1},
		"TIOCSTI":              {unix.SYS_IOCTL, 0, unix.TIOCSTI},
		"TIOCSTI, high bits":   {unix.SYS_IOCTL, 0, high | unix.TIOCSTI},
		"TIOCLINUX":            {unix.SYS_IOCTL, 0, unix.TIOCLINUX},
		"TIOCLINUX, high bits": {unix.SYS_IOCTL, 0, high | unix.TIOCLINUX},
		"btrfs snapshot":       {unix.SYS_IOCTL, 0, 0x50009401},
		"btrfs snapshot v2":    {unix.SYS_IOCTL, 0, high | 0x50009417},
		"btrfs destroy v2":     {unix.SYS_IOCTL, 0, 0x5000943f},
		"btrfs send":           {unix.SYS_IOCTL, 0, 0x40489426},
		"bcachefs snapshot":    {unix.SYS_IOCTL, 0, 0x4020bc10},
		"vsock":                {unix.SYS_SOCKET, unix.AF_VSOCK, 0xff},
		"vsock, high bits":     {unix.SYS_SOCKET, high | unix.AF_VSOCK, 0xff},
		"packet socket":        {unix.SYS_SOCKET, unix.AF_PACKET, 0xff},
		"other netlink":        {unix.SYS_SOCKET, unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_GENERIC},
	}
	w := rig.New(t)
	var script string
	for name, call := range calls {
		script += fmt.Sprintf("echo %s: $(probe syscall %s)\n", name, strings.Trim(fmt.Sprint(call), "[]"))
	}
	if host := w.Host(script); strings.Contains(host, "EPERM") {
		t.Fatalf("some are refused on the host too:\n%s", host)
	}
	if inside := w.Sh(script).OK(); strings.Count(inside.Stdout, ": EPERM\n") != len(calls) {
		t.Errorf("not all are refused:\n%v", inside)
	}

	clone3 := fmt.Sprintf("probe syscall %d 0 0", unix.SYS_CLONE3)
	if host := w.Host(clone3); host != "EINVAL\n" {
		t.Fatalf("clone3 on the host gave %s", host)
	}
	w.Sh(clone3).OK().Prints("ENOSYS\n")
}

// Where the filesystem has no reflinks, the call fails inside as it does on the host.
func TestReflinksAreNotRefused(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("source", "content")
	clone := fmt.Sprintf("probe syscall %d 3 %d 4 3>copy 4<source; cat copy", unix.SYS_IOCTL, unix.FICLONE)
	host := w.Host(clone)
	if host == "EPERM\n" {
		t.Fatal("it is refused on the host too")
	}
	w.Sh(clone).OK().Prints(host)
}

func TestNoCapabilities(t *testing.T) {
	t.Parallel()
	rig.New(t).Sh(`cat /proc/1/task/*/status /proc/self/status | grep -E '^(CapPrm|CapEff|NoNewPrivs|Seccomp):' | sort -u`).OK().
		Prints("CapEff:\t0000000000000000\nCapPrm:\t0000000000000000\nNoNewPrivs:\t1\nSeccomp:\t2\n")
}

func TestPID1IsClosed(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Env = append(w.Env, "API_TOKEN=hunter2")
	acts := fmt.Sprintf(`probe read /proc/$1/environ; probe read /proc/$1/fd/0; probe syscall %d %d $1`, unix.SYS_PTRACE, unix.PTRACE_SEIZE)
	w.Sh("set -- 1; " + acts + "; probe read /proc/1/mem").OK().Prints("EACCES\nEACCES\nEPERM\nEACCES\n")
	// The same acts work on a process of the command's own. Yama, where it is on, wants a descendant.
	w.Sh(`sleep 600 & probe read /proc/$!/environ; probe read /proc/$!/fd/0; set -- $!; exec ` + acts[strings.LastIndex(acts, "probe"):]).OK().Prints("ok\nok\nok\n")

	const search = `cat /proc/*/environ /proc/*/cmdline 2>/dev/null | grep -ac 'hunter[2]'`
	w.Sh(search).Prints("0\n")
	w.Sh(search, "--env", "API_TOKEN").Prints("1\n")
}

func TestKillZeroStaysInside(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	caller := func(prefix string) rig.Result {
		cmd := w.Program("sh", "-c", `trap 'echo hit' TERM; `+prefix+` 'kill 0'; echo $?`)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		return w.Finish(cmd)
	}
	caller("airlock " + strings.Join(rig.Args("-c"), " ")).OK().Prints("143\n")
	caller("sh -c").Shows("hit")
}
