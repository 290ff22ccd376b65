//go:build linux

package sandbox

import (
	"cmp"
	"sync"
	"time"

	"github.com/airlock/airlock/outer/internal/hostpath"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/shared/fault"
)

// watchEvery is how often the guards are checked. A shorter run pays nothing.
// Polling, unlike inotify, has nothing to set up or tear down, and works on any filesystem.
const watchEvery = 100 * time.Millisecond

// guard is a host object with a protecting mount on it. When the host replaces
// the object, the kernel drops that mount in every sandbox.
type guard struct {
	hostpath.Entry
	hidden   bool
	writable bool // it lies in a writable grant
}

// noteGuards remembers what each protecting mount is about to sit on.
func (s *Sandbox) noteGuards() error {
	s.guards = guardsOf(s.Plan)
	return nil
}

func guardsOf(p *plan.Plan) (guards []guard) {
	for _, m := range p.Mounts {
		if !m.Protects() {
			continue
		}
		// A socket has walls of its own, and its server may well restart.
		seat, _ := m.Seat()
		if entry, _ := hostpath.Lstat(seat); !entry.IsSocket() {
			guards = append(guards, guard{entry, m.Access != plan.Read, m.Parent.Access == plan.Write})
		}
	}
	return guards
}

func (g guard) check() error {
	// Once a secret is gone there is nothing to hide, until another takes its name.
	if now, err := hostpath.Lstat(g.Path); err == nil && (now.ID == g.ID || g.hidden && !now.Exists) {
		return nil
	}
	return fault.New(fault.ProtectionLost, "the host replaced or removed %s, which ended its protection; the sandbox was stopped", g.Path).
		WithHint("run again, which protects the new one; or grant the path, if it changes often and needs no protection")
}

// checkGrants refuses once a granted path no longer leads to what was mounted.
func (s *Sandbox) checkGrants() error {
	for _, m := range s.Plan.Mounts {
		if m.Kind == plan.Host && m.Access <= plan.Read && m.Rank != plan.Layout && m.Rank != plan.Exception && !m.Protects() {
			if err := s.Pins.Recheck(m.Source, m.Access == plan.Write); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkGuards stops the sandbox if a protection is lost. The caller holds mu.
func (s *Sandbox) checkGuards() error {
	for i := 0; i < len(s.guards) && s.failure == nil; i++ {
		if lost := s.guards[i].check(); lost != nil {
			s.conn.Close() // PID 1 exits at once, with no grace for anyone.
			s.failure = cmp.Or(s.checkGrants(), lost)
		}
	}
	return s.failure
}

// checkStores stops the sandbox if a secret has appeared where it can read it. The caller holds mu.
func (s *Sandbox) checkStores(stores []survey.UnmaskedStore) {
	for i := 0; i < len(stores) && s.failure == nil; i++ {
		if store := &stores[i]; store.Filled() {
			s.conn.Close()
			s.failure = fault.New(fault.ProtectionLost, "the host put %s in %s, which had nothing to hide at the start; the sandbox was stopped", store.Exposes, store.Path).
				WithHint("run again, which protects it; or grant the path with --read")
		}
	}
}

// watch looks after the sandbox until it has ended.
func (s *Sandbox) watch() {
	s.mu.Lock()
	s.noteActivity()
	s.mu.Unlock()
	go func() {
		ticks := time.NewTicker(watchEvery)
		defer ticks.Stop()
		stores := sync.OnceValue(s.ExposedStores)
		for {
			select {
			case <-ticks.C:
				s.mu.Lock()
				if !s.ended() {
					_ = s.checkGuards() // It is kept as the failure.
					s.checkStores(stores())
				}
				s.mu.Unlock()
			case <-s.process.Done():
				if s.options.StayUp {
					s.bury()
				}
				return
			}
		}
	}()
}

// bury closes a sandbox whose processes are gone, and notes if nobody meant that.
func (s *Sandbox) bury() {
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
	if limit := s.Policy.IdleTimeout; limit > 0 && s.options.StayUp && len(s.visits) == 0 {
		s.idle = time.AfterFunc(limit, s.Stop)
	}
}
