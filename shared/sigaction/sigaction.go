//go:build linux

// Package sigaction changes signal dispositions without the Go runtime's knowledge.
// os/signal can catch or ignore a signal, but cannot restore its default.
package sigaction

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Last is the highest signal number.
const Last unix.Signal = 64

// Action is the kernel's struct sigaction. The zero value is the default action.
type Action struct {
	handler  uintptr
	flags    uint64
	restorer uintptr
	mask     uint64
}

const (
	ignored = 1          // SIG_IGN
	restart = 0x10000000 // SA_RESTART
)

// Ignore is the action that discards a signal.
func Ignore() Action { return Action{handler: ignored} }

// Get returns the action for sig.
func Get(sig unix.Signal) (current Action) {
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), 0, uintptr(unsafe.Pointer(&current)), 8, 0, 0)
	return current
}

// Inherited are the signals that a command ignores if its caller does. Go's runtime takes over most others.
func Inherited() []unix.Signal {
	return []unix.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU}
}

// IgnoredNow returns those of the Inherited that this process ignores.
func IgnoredNow() []unix.Signal {
	return slices.DeleteFunc(Inherited(), func(sig unix.Signal) bool { return !Get(sig).Ignored() })
}

// Set makes a the action for sig. It has no effect on KILL and STOP.
func Set(sig unix.Signal, a Action) {
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&a)), 0, 8, 0, 0)
}

// Caught reports whether a runs a handler.
func (a Action) Caught() bool { return a.handler > ignored }

// Ignored reports whether a discards the signal.
func (a Action) Ignored() bool { return a.handler == ignored }

// Interrupting returns a changed so that it makes a blocked call fail with EINTR.
func (a Action) Interrupting() Action {
	a.flags &^= restart
	return a
}
