//go:build linux

package notify

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/confine/filter"
)

// Call is a system call that waits for an answer.
type Call struct {
	notification
	listener *Listener
}

// notification is the kernel's struct seccomp_notif.
type notification struct {
	id     uint64
	thread uint32
	_      uint32
	Number int32
	_      uint32
	_      uint64
	Args   [6]uint64
}

// response is the kernel's struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

// Name is the system call's name.
func (c *Call) Name() string { return filter.CallName(c.Number) }

// Thread is the id of the calling thread.
func (c *Call) Thread() int { return int(c.thread) }

// Int returns an argument as the kernel reads an int.
func (c *Call) Int(arg int) int { return int(int32(c.Args[arg])) }

// WaitKillable reports whether the caller waits for the answer through signals.
func (c *Call) WaitKillable() bool { return c.listener.installed.WaitKillable }

// Validate returns nil only if the caller still waits. Then all that was learned
// through its thread id until now was about it, not about a thread that reused the id.
func (c *Call) Validate() error {
	if errno := c.listener.retry(c.listener.idValid, unsafe.Pointer(&c.id)); errno != 0 {
		return errno
	}
	return nil
}

// Return ends the call with errno, or with success for zero.
func (c *Call) Return(errno unix.Errno) { c.send(response{errno: -int32(errno)}) }

// Continue lets the kernel carry the call out. The caller can change what the
// arguments point to meanwhile, so this must never follow a check that enforces.
func (c *Call) Continue() { c.send(response{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}) }

func (c *Call) send(r response) {
	r.id = c.id
	_ = c.listener.retry(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r)) // It fails only if nobody waits.
}
