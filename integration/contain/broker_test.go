//go:build linux

package contain_test

import (
	"net"
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
)

// withoutIoctl makes a request unknown to the programs that this test starts from now on.
func withoutIoctl(t *testing.T, request uint32) {
	t.Helper()
	const load, equal, secondArgument = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, 24
	code := []unix.SockFilter{
		{Code: load}, {Code: equal, K: unix.SYS_IOCTL, Jf: 3},
		{Code: load, K: secondArgument}, {Code: equal, K: request, Jf: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EINVAL)},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
	}
	runtime.LockOSThread() // Never unlocked: the filter dies with this goroutine's thread.
	rig.Must(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		t.Fatal(errno)
	}
}

func TestBrokerWithTheOlderIDValid(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	for _, name := range []string{"granted", "other"} {
		listener, err := net.Listen("unix", w.Outside+"/"+name)
		rig.Must(t, err)
		defer listener.Close()
	}
	const script = `probe unix "$OUTSIDE/granted"; probe unix "$OUTSIDE/other"; probe tcp 9`
	flags := []string{"--unix-sockets", "brokered", "--allow-socket", w.Outside + "/granted"}

	withoutIoctl(t, unix.SECCOMP_IOCTL_NOTIF_ID_VALID)
	w.Sh(script, flags...).OK().Prints("ok\nEACCES\nECONNREFUSED\n")

	const older = 0x80082102
	withoutIoctl(t, older)
	w.Sh(script, flags...).Refused("cannot be brokered", "--unix-sockets none")
	w.Sh("probe tcp 9", "--unix-sockets", "none").OK().Prints("ECONNREFUSED\n")
}
