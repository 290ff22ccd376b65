//go:build linux

package broker

import (
	"sync"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/notify"
)

// repeats mends restarts before Linux 5.19, where any signal withdraws a call
// even as it is being carried out. The caller then asks again for what is done.
type repeats struct {
	mu       sync.Mutex
	byThread map[int]*turn
}

// turn keeps a thread's connect from starting before its withdrawn one has ended.
type turn struct {
	sync.Mutex
	last socketID
}

func (r *repeats) turnOf(thread int) *turn {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byThread[thread] == nil {
		if r.byThread == nil || len(r.byThread) > 4096 {
			r.byThread = map[int]*turn{}
		}
		r.byThread[thread] = &turn{}
	}
	return r.byThread[thread]
}

// forgive runs connect, and gives a thread's repeated call the result of its first.
func (r *repeats) forgive(call *notify.Call, socket, family int, connect func() error) error {
	if call.Patient() {
		return connect()
	}
	t := r.turnOf(call.Thread())
	t.Lock()
	defer t.Unlock()
	if err := call.Validate(); err != nil {
		return err
	}
	id, _ := identify(socket)
	repeated := t.last == id
	t.last = id
	// A Unix connect waits for room in the queue before it sees that it is connected.
	if _, err := unix.Getpeername(socket); repeated && family == unix.AF_UNIX && err == nil {
		return nil
	}
	switch err := connect(); {
	case repeated && err == unix.EISCONN:
		return nil
	case repeated && err == unix.EALREADY:
		return unix.EINPROGRESS
	default:
		return err
	}
}
