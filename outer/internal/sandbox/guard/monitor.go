//go:build linux

package guard

import (
	"slices"
	"sync"
	"time"

	"github.com/airlock/airlock/outer/internal/bwrap"
	"github.com/airlock/airlock/shared/control"
)

const (
	// watchDelay spares the shortest runs the cost of inotify.
	watchDelay = 20 * time.Millisecond
	// eventPause bounds the wake-ups that a command causes by creating files.
	eventPause = time.Millisecond
	// settlePause is the time between two looks at a change that is under way.
	settlePause = 10 * time.Millisecond
)

// Monitor checks a Set for as long as commands may run: on inotify's events,
// and by a poll, which works on any filesystem.
// Its methods do nothing before Start, and only Warnings does after Finish.
type Monitor struct {
	conn    *control.Conn
	process *bwrap.Process
	react   Reactions

	mu     sync.Mutex
	set    *Set
	active bool
	warned []string

	finishing sync.Mutex

	sending    sync.Mutex
	sentStores []control.Store // what PID 1 knows
	sentGone   []int
}

// Reactions are called during a check, and must not wait.
type Reactions struct {
	Warn func(string) // of a change that the user should hear of before the run ends
	Stop func(Loss)
}

// Start begins the checks. The first that finds a loss is the last.
func (m *Monitor) Start(set *Set, restorer Restorer, conn *control.Conn, process *bwrap.Process, react Reactions) {
	m.mu.Lock()
	defer m.mu.Unlock()
	set.restorer, set.log.urgent = restorer, react.Warn
	m.set, m.conn, m.process, m.react, m.active = set, conn, process, react, true
	_ = conn.Send(&control.Checked{}, set.watcher.descriptors()...) // It fails only if the sandbox has ended.
	time.AfterFunc(watchDelay, m.watchAll)
	m.followEvents()
	go m.repeat(func() { m.check((*Set).toPoll, true) })
	go m.repeat(m.sendState) // Apart, since a PID 1 that does not read must not hold up the checks.
}

func (m *Monitor) repeat(step func()) {
	ticks := time.NewTicker(control.CheckInterval)
	defer ticks.Stop()
	for {
		select {
		case <-ticks.C:
			step()
		case <-m.process.Done():
			return
		}
	}
}

// watchAll has every guard watched, and then looks for what has happened before.
func (m *Monitor) watchAll() {
	m.check(func(s *Set) []*guard {
		if watched := s.watcher.file != nil; !s.watchAll() {
			return nil
		} else if !watched {
			m.followEvents()
		}
		return s.guards
	}, false)
}

// followEvents checks on each event from now on, if anything is watched. The caller holds mu.
func (m *Monitor) followEvents() {
	if file := m.set.watcher.file; file != nil {
		go func() {
			for awaitEvents(file) && m.check(noGuards, false) != inactive {
				time.Sleep(eventPause)
			}
		}()
	}
}

func allGuards(s *Set) []*guard { return s.guards }
func noGuards(*Set) []*guard    { return nil }

// status is what a check leaves behind.
type status int

const (
	inactive  status = iota
	settled          // nothing is under way
	unsettled        // time will tell
	changed          // the host has acted again during the check
)

// check looks at some guards, and again for as long as the host keeps changing them.
// The poll takes over from one that cannot keep up.
func (m *Monitor) check(pick func(*Set) []*guard, withStores bool) status {
	result := m.checkOnce(pick, withStores)
	for start := time.Now(); result == changed && time.Since(start) < control.CheckInterval; {
		result = m.checkOnce(noGuards, false)
	}
	return result
}

func (m *Monitor) checkOnce(pick func(*Set) []*guard, withStores bool) status {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.active {
		return inactive
	}
	select {
	case <-m.process.Done():
		m.set.ended = true
	default:
	}
	loss := m.set.check(pick(m.set), m.newPulse())
	if loss == nil && withStores {
		if filled := m.set.stores.findFilled(); filled != nil {
			loss = &Loss{Store: filled}
		}
	}
	switch {
	case loss != nil:
		m.active = false
		m.react.Stop(*loss)
		return inactive
	case len(m.set.changed) > 0:
		return changed
	case m.set.unsettled():
		return unsettled
	default:
		return settled
	}
}

// Check looks at everything now, and waits for the outcome of a change that is under way.
func (m *Monitor) Check() {
	result := m.check(allGuards, true)
	for start, late := time.Now(), false; result >= unsettled && !late; {
		time.Sleep(settlePause)
		late = time.Since(start) > patience
		result = m.check(noGuards, false)
	}
}

// Finish makes the last check. It must follow the end of every process inside,
// since one may have used a lost protection and exited between two checks.
func (m *Monitor) Finish() {
	m.finishing.Lock()
	defer m.finishing.Unlock()
	m.Check()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.active && m.process.ExitStatus() == control.ExitUnchecked {
		m.react.Stop(Loss{})
	}
	m.active = false
}

// Reported marks the changes that some command has been warned of.
func (m *Monitor) Reported() Mark {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.set == nil {
		return 0
	}
	return m.set.log.reported
}

// Warnings names the guards that the host has replaced after since, and
// the volatile stores that it has uncovered, each of those only once.
func (m *Monitor) Warnings(since Mark) []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.set == nil {
		return nil
	}
	fresh := slices.DeleteFunc(m.set.survey.Stores.VolatileWarnings(), func(warning string) bool { return slices.Contains(m.warned, warning) })
	m.warned = append(m.warned, fresh...)
	return append(m.set.log.warnings(since), fresh...)
}
