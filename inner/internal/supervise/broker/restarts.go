//go:build linux

package broker

import (
	"sync"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/supervise/notify"
)

// restarts handles restarted calls before Linux 5.19. There any signal cancels a
// call even while the broker carries it out, and the caller then repeats it.
type restarts struct {
	mu       sync.Mutex
	byThread map[int]*threadState
}

// threadState keeps a thread's connect from starting before its cancelled one has ended.
type threadState struct {
	sync.Mutex
	last socketID
}

func (r *restarts) stateOf(thread int) *threadState {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byThread[thread] == nil {
		if r.byThread == nil || len(r.byThread) > 4096 {
			r.byThread = map[int]*threadState{}
		}
		r.byThread[thread] = &threadState{}
	}
	return r.byThread[thread]
}

// once runs connect, and gives a thread's repeated call the result of its first.
func (r *restarts) once(call *notify.Call, socket, family int, connect func() error) error {
	if call.WaitKillable() {
		return connect()
	}
	t := r.stateOf(call.Thread())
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
