//go:build linux

package pid1

import (
	"runtime"

	"github.com/airlock/airlock/inner/internal/confine/filter"
	"github.com/airlock/airlock/inner/internal/supervise/notify"
	"github.com/airlock/airlock/shared/control"
)

// Confiner is the confinement that is in force.
type Confiner interface {
	// VerifyGrant checks a grant's mounts.
	VerifyGrant(control.Widen) error
	// Widen confines one more thread, which may also write to these.
	Widen([]string) (*filter.Listener, error)
	// PartsSignals reports whether the commands of one thread cannot signal those of another.
	PartsSignals() bool
}

// widen takes note of a grant whose mounts are in place, and answers.
func (s *Server) widen(packet control.Packet, guards *guardMonitor) error {
	var grant control.Widen
	if err := packet.Decode(&grant); err != nil {
		return err
	}
	var answer control.Widened
	err := s.Confiner.VerifyGrant(grant)
	if err == nil && len(grant.Writable) > 0 {
		answer.Apart, err = s.Confiner.PartsSignals(), s.newConfinedThread(grant.Writable)
	}
	if err != nil {
		return s.outer.Fail(err)
	}
	guards.replacements <- grant.Guards
	if watcher := s.Syscalls.watcher; watcher != nil {
		watcher.AddMounts(grant)
	}
	return s.outer.Send(&answer)
}

// newConfinedThread has commands start from a thread that may write to more. The one before it stays, idle.
func (s *Server) newConfinedThread(writable []string) error {
	confined, work := make(chan error), make(chan func())
	go func() {
		runtime.LockOSThread() // For good: after a failure the thread ends.
		listener, err := s.Confiner.Widen(writable)
		if err == nil && listener != nil {
			go notify.NewListener(*listener).Serve(s.Syscalls.answer)
		}
		for confined <- err; err == nil; {
			(<-work)()
		}
	}()
	err := <-confined
	if err == nil {
		s.latest.Store(&work)
	}
	return err
}
