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

// InstallWall binds every thread of this process, and all that it starts.
// The caller has locked its thread and set no_new_privs.
func InstallWall(sockets UnixSockets) error {
	thread, err := install(wall(sockets), unix.SECCOMP_FILTER_FLAG_TSYNC)
	if err == nil && thread != 0 {
		err = fmt.Errorf("thread %d would not take it", thread)
	}
	if err != nil {
		return fmt.Errorf("cannot install the seccomp filter: %w", err)
	}
	return nil
}

// InstallListener binds the calling thread and all that it starts, and returns
// the descriptor on which their calls arrive. Where the kernel can (5.19), a
// call that has been picked up waits for its answer through any signal that
// does not kill; patient reports that.
func InstallListener(interest Interest) (fd int, patient bool, err error) {
	rules := interest.rules()
	fd, err = install(rules, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if !errors.Is(err, unix.EINVAL) {
		return fd, true, err
	}
	fd, err = install(rules, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	return fd, false, err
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
