//go:build linux

// Package notify receives the system calls that a seccomp filter hands to PID 1.
package notify

import (
	"errors"
	"fmt"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/confine/filter"
)

// slowCall is how long one call may hold up those behind it.
const slowCall = time.Millisecond

// oldIDValid is the number that SECCOMP_IOCTL_NOTIF_ID_VALID had before Linux 5.9.
const oldIDValid = 0x80082102

// Listener is the receiving end of the filter.
type Listener struct {
	installed filter.Listener
	idValid   uintptr // this kernel's number for the request
}

// NewListener takes over an installed filter's listener.
func NewListener(installed filter.Listener) *Listener {
	// Since Linux 6.6 this swaps caller and listener on one CPU, several times faster.
	_ = unix.IoctlSetInt(installed.FD, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	l := &Listener{installed: installed, idValid: unix.SECCOMP_IOCTL_NOTIF_ID_VALID}
	if l.CanValidate() != nil {
		l.idValid = oldIDValid
	}
	return l
}

// CanValidate returns nil if [Call.Validate] works. It must come before any call.
func (l *Listener) CanValidate() error {
	var unknownID uint64
	if errno := l.retry(l.idValid, unsafe.Pointer(&unknownID)); errno != unix.ENOENT {
		return fmt.Errorf("the kernel does not say whether a caller still waits (%w)", errno)
	}
	return nil
}

// CanInspectCallers returns nil if the methods of a [Call] can work on this host.
func CanInspectCallers() error {
	// This came in Linux 5.6, after all else that a Call needs.
	if _, err := unix.PidfdGetfd(-1, 0, 0); err != unix.EBADF {
		return fmt.Errorf("pidfd_getfd is unavailable (%w)", err)
	}
	if scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope"); len(scope) > 0 && scope[0] > '1' {
		return errors.New("kernel.yama.ptrace_scope keeps PID 1 from looking at its own children")
	}
	return nil
}

// Serve passes calls to handle, which must answer each.
//
// A call is handled on the goroutine that received it, since waking another
// costs more than most calls do. If a call is slow, a new goroutine takes over
// receiving, and Serve returns once it has answered.
func (l *Listener) Serve(handle func(*Call)) {
	for {
		call := &Call{listener: l}
		switch errno := l.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&call.notification)); errno {
		case 0:
		case unix.EINTR, unix.ENOENT: // The caller is gone.
			continue
		default:
			panic(fmt.Errorf("cannot receive system calls: %w", errno)) // Ends the sandbox.
		}
		takeOver := time.AfterFunc(slowCall, func() { l.Serve(handle) })
		handle(call)
		if !takeOver.Stop() {
			return
		}
	}
}

func (l *Listener) retry(request uintptr, arg unsafe.Pointer) unix.Errno {
	for {
		if errno := l.ioctl(request, arg); errno != unix.EINTR {
			return errno
		}
	}
}

func (l *Listener) ioctl(request uintptr, arg unsafe.Pointer) unix.Errno {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(l.installed.FD), request, uintptr(arg))
	return errno
}
