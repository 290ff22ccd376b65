//go:build linux

package sandbox

import (
	"slices"
	"time"

	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// checkGuards stops the sandbox if a protection is lost, and returns why it
// was stopped, now or earlier. The caller holds mu.
func (s *Sandbox) checkGuards() error {
	if s.failure != nil || !s.watching {
		return s.failure
	}
	if s.failure = s.findLoss(); s.failure != nil {
		s.conn.Close() // PID 1 exits at once, with no grace for anyone.
		time.AfterFunc(control.Grace, s.process.Kill)
	}
	return s.failure
}

// lastCheck follows the end of every process inside, since one of them may have
// used a lost protection and exited between two checks.
func (s *Sandbox) lastCheck() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.checkGuards() == nil && s.watching && s.process.ExitStatus() == control.ExitUnchecked {
		s.failure = fault.New(fault.ProtectionLost, "a protected path or a credential store changed while airlock was suspended; the sandbox was stopped").
			WithHint("run again")
	}
	s.watching = false
}

// watch looks after the sandbox until it has ended. It polls, which a short run
// does not pay for, and which works on any filesystem.
func (s *Sandbox) watch() {
	s.mu.Lock()
	s.watching = true
	s.noteActivity()
	s.mu.Unlock()
	go s.keepTelling()
	go func() {
		ticks := time.NewTicker(control.CheckInterval)
		defer ticks.Stop()
		for {
			select {
			case <-ticks.C:
				s.mu.Lock()
				_ = s.checkGuards() // It is kept as the failure.
				s.mu.Unlock()
			case <-s.process.Done():
				s.conn.Close() // In case PID 1 has outlived a killed bubblewrap.
				if s.spec.options.StayUp {
					s.bury()
				}
				return
			}
		}
	}()
}

// keepTelling shows PID 1 that this process is running. It has a goroutine of
// its own, since a PID 1 that does not read must not hold up the checks.
func (s *Sandbox) keepTelling() {
	for {
		select {
		case <-time.After(control.CheckInterval):
			s.tellStores()
		case <-s.process.Done():
			return
		}
	}
}

// tellStores gives PID 1 what it needs to watch the stores while this process is suspended.
func (s *Sandbox) tellStores() {
	s.telling.Lock()
	defer s.telling.Unlock()
	s.mu.Lock()
	message := new(control.Checked)
	if s.watching {
		if states := s.storeStates(); !slices.Equal(states, s.told) {
			message.Stores, s.told = states, states
		}
	}
	s.mu.Unlock()
	_ = s.conn.Send(message) // It fails only if the sandbox has ended.
}

// bury closes a sandbox whose processes are gone, and notes if nobody meant that.
func (s *Sandbox) bury() {
	s.lastCheck()
	s.mu.Lock()
	if s.failure == nil && !s.stopping.Load() {
		s.failure = fault.New(fault.SandboxDead, "its first process was killed").WithHint("start the sandbox again")
	}
	s.mu.Unlock()
	s.Close()
}

func (s *Sandbox) ended() bool {
	select {
	case <-s.process.Done():
		return true
	default:
		return false
	}
}

// noteActivity starts the idle time afresh, if nothing is running. The caller holds mu.
func (s *Sandbox) noteActivity() {
	if s.idle != nil {
		s.idle.Stop()
	}
	if limit := s.spec.Survey.Policy.IdleTimeout; limit > 0 && s.spec.options.StayUp && len(s.visits) == 0 {
		s.idle = time.AfterFunc(limit, s.Stop)
	}
}
