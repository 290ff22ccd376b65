//go:build linux

package guard

import (
	"maps"
	"slices"
	"time"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// Widen takes over the guards of a grant, in place of those that it replaces. It records what each is about
// to be mounted on, and then calls mount, with no check running. If that fails, the guards are as before.
//
// mount is given the guards as PID 1 is to see them, and a function that says if one's object has changed since.
func (m *Monitor) Widen(w *survey.Widening, pins hostfs.Pins, mount func(inside []control.Guard, check func() error) error) error {
	m.sending.Lock() // PID 1 knows guards by their index.
	defer m.sending.Unlock()
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.active {
		return fault.New(fault.SandboxDead, "the sandbox has ended").WithHint("start it again")
	}
	defer m.keepPulse()()
	s := m.set
	if watched := s.watcher.file != nil; !watched {
		defer m.followEvents()
	}

	before := s.covering
	err := s.replace(w, pins)
	if err == nil {
		err = mount(s.Inside(), func() error { return s.checkMountPoints(false) })
	}
	s.adding.Lock()
	defer s.adding.Unlock()
	dropped := before.guards
	if err != nil {
		dropped, s.covering = s.guards, before
	} else {
		m.sentGone, m.sentStores = nil, nil
	}
	for _, g := range dropped {
		g.retired = true
	}
	for i, g := range s.guards {
		g.index, g.retired = i, false
	}
	for _, g := range dropped {
		if g.retired {
			g.setPin(-1)
		}
	}
	return err
}

// replace gives s the covering that follows the grant, and leaves the one before it whole.
func (s *Set) replace(w *survey.Widening, pins hostfs.Pins) error {
	s.adding.Lock()
	defer s.adding.Unlock()
	replaced := func(g *guard) bool { return w.Change.Replaces(g.Dest) }
	next := covering{
		survey: w.Survey, pins: maps.Clone(s.pins), stores: storeList{plan: w.Survey.Plan, surveyed: w.Survey.Stores},
		guards: slices.DeleteFunc(slices.Clone(s.guards), replaced), reserved: slices.DeleteFunc(slices.Clone(s.reserved), replaced),
		paths: map[string]bool{}, anchored: maps.Clone(s.anchored),
	}
	maps.Copy(next.pins, pins)
	for _, g := range next.guards {
		next.paths[g.path] = true
	}
	s.covering, s.nextPolled = next, 0

	restorable := findRestorable(w.Survey.Plan)
	for i, g := range next.guards {
		// Making it again would leave out the grant that now lies in it.
		if now := w.Survey.Plan.MountAt(g.Dest); g.Restorable && g.mount != nil && now.Dest == g.Dest && !restorable[now] {
			s.guards[i] = s.fixed(g)
		}
	}
	for _, m := range w.Survey.Plan.Mounts {
		if w.Change.Replaces(m.Dest) && m.Protects() {
			if err := s.add(m, restorable); err != nil {
				return err
			}
		}
	}
	for _, g := range s.guards[len(next.guards):] {
		if g.Restorable && !g.needsEvents() && s.watchesAll {
			s.watcher.add(g)
		}
		if g.needsEvents() {
			s.watcher.renew(g) // Its folders may have been watched before, for another guard.
		}
	}
	return nil
}

// fixed returns a guard like g, whose loss stops the sandbox.
func (s *Set) fixed(g *guard) *guard {
	same := *g
	same.Restorable, same.takesPlaceholder, same.pin = false, false, -1
	s.reserved = slices.DeleteFunc(s.reserved, func(other *guard) bool { return other == g })
	if g.pin >= 0 {
		delete(s.pins, g.path) // That is of the object before.
	}
	if same.needsEvents() {
		s.watcher.add(&same)
	}
	return &same
}

// keepPulse keeps PID 1 from taking the pause in the checks for a suspension, until stop is called.
func (m *Monitor) keepPulse() (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for {
			select {
			case <-time.After(control.CheckInterval):
				_ = m.conn.Send(&control.Checked{}) // It fails only if the sandbox has ended.
			case <-stopped:
				return
			}
		}
	}()
	return func() { close(stopped) }
}
