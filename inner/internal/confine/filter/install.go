//go:build linux

package filter

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Install applies the main filter to every thread of this process, and all
// that they start. The caller has locked its thread and set no_new_privs.
func Install(sockets UnixSockets) error {
	thread, err := install(mainRules(sockets), unix.SECCOMP_FILTER_FLAG_TSYNC)
	if err == nil && thread != 0 {
		err = fmt.Errorf("thread %d would not take it", thread)
	}
	if err != nil {
		return fmt.Errorf("cannot install the seccomp filter: %w", err)
	}
	return nil
}

// Listener is the descriptor on which intercepted calls arrive.
type Listener struct {
	FD int
	// WaitKillable says that a call which has been received waits for its answer
	// through any signal that does not kill. That needs Linux 5.19.
	WaitKillable bool
}

// InstallListener applies the listener's filter to the calling thread and all that it starts.
func InstallListener(intercept Intercept) (Listener, error) {
	rules := intercept.rules()
	fd, err := install(rules, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	waitKillable := err == nil
	if errors.Is(err, unix.EINVAL) {
		fd, err = install(rules, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	}
	if err != nil {
		return Listener{}, fmt.Errorf("seccomp notification is unavailable (%w)", err)
	}
	return Listener{FD: fd, WaitKillable: waitKillable}, nil
}

// CallName returns the name of a system call on this architecture.
func CallName(number int32) string {
	if target, err := native(); err == nil {
		return target.SyscallNumbers[int(number)]
	}
	return ""
}

func native() (*arch.Info, error) {
	switch runtime.GOARCH {
	case "amd64":
		return arch.X86_64, nil
	case "arm64":
		return arch.AARCH64, nil
	default:
		return nil, errors.New("there is none for " + runtime.GOARCH)
	}
}

func install(rules []rule, flags uintptr) (int, error) {
	target, err := native()
	if err != nil {
		return 0, err
	}
	program, err := assemble(target, rules)
	if err != nil {
		return 0, err
	}
	raw, err := bpf.Assemble(program)
	if err != nil {
		return 0, err
	}
	code := make([]unix.SockFilter, len(raw))
	for i, ins := range raw {
		code[i] = unix.SockFilter{Code: ins.Op, Jt: ins.Jt, Jf: ins.Jf, K: ins.K}
	}
	prog := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	result, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&prog)))
	if errno != 0 {
		return 0, errno
	}
	return int(result), nil
}
