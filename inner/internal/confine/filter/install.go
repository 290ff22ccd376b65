//go:build linux

package filter

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Install applies the main filter to every thread of this process, and all
// that they start. The caller has locked its thread and set no_new_privs.
func Install(sockets UnixSockets) error {
	thread, err := install(native().mainProgram(sockets), unix.SECCOMP_FILTER_FLAG_TSYNC)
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
	program := native().listenerProgram(intercept)
	fd, err := install(program, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	waitKillable := err == nil
	if errors.Is(err, unix.EINVAL) {
		fd, err = install(program, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	}
	if err != nil {
		return Listener{}, fmt.Errorf("seccomp notification is unavailable (%w)", err)
	}
	return Listener{FD: fd, WaitKillable: waitKillable}, nil
}

// CallName returns the name of a system call that reaches the listener.
func CallName(number int32) string {
	if names := native().names; number >= 0 && int(number) < len(names) {
		return names[number]
	}
	return ""
}

func native() *pieces {
	switch runtime.GOARCH {
	case "amd64":
		return &amd64
	case "arm64":
		return &arm64
	default:
		return new(pieces)
	}
}

func install(program code, flags uintptr) (int, error) {
	if len(program) == 0 {
		return 0, errors.New("there is none for " + runtime.GOARCH)
	}
	prog := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	result, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&prog)))
	if errno != 0 {
		return 0, errno
	}
	return int(result), nil
}
