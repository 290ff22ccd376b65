//go:build linux

package guard

import (
	"slices"
	"sync"
	"time"

	"github.com/airlock/airlock/outer/internal/bwrap"
	"github.com/airlock/airlock/shared/control"
)

// Monitor checks a Set for as long as commands may run. It polls, which a short
// run does not pay for, and which works on any filesystem.
// Its methods do nothing before Start, and only Warnings does after Finish.
type Monitor struct {
	conn    *control.Conn
	process *bwrap.Process
	onLoss  func(Loss)

	mu     sync.Mutex
	set    *Set
	active bool
	warned []string

	sending sync.Mutex
	sent    []control.Store // what PID 1 knows of the stores
}

// Start begins the checks. Each that finds a loss calls onLoss, and holds up
// the others until that returns.
func (m *Monitor) Start(set *Set, conn *control.Conn, process *bwrap.Process, onLoss func(Loss)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.set, m.conn, m.process, m.onLoss, m.active = set, conn, process, onLoss, true
	_ = conn.Send(&control.Checked{}, set.creations.inotify...) // It fails only if the sandbox has ended.
	go m.repeat(m.Check)
	go m.repeat(m.Heartbeat) // Apart, since a PID 1 that does not read must not hold up the checks.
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

// Check looks for a loss now.
func (m *Monitor) Check() { m.check(false) }

// Finish makes the last check. It must follow the end of every process inside,
// since one may have used a lost protection and exited between two checks.
func (m *Monitor) Finish() { m.check(true) }

func (m *Monitor) check(last bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.active {
		return
	}
	m.active = !last
	if loss := m.set.findLoss(); loss != nil {
		m.onLoss(*loss)
	} else if last && m.process.ExitStatus() == control.ExitUnchecked {
		m.onLoss(Loss{})
	}
}

// Heartbeat shows PID 1 that this process is running, and gives it what it
// needs to watch the stores while this process is suspended.
func (m *Monitor) Heartbeat() {
	m.sending.Lock()
	defer m.sending.Unlock()
	m.mu.Lock()
	active, message := m.active, new(control.Checked)
	if active {
		if states := m.set.stores.states(); !slices.Equal(states, m.sent) {
			message.Stores, m.sent = states, states
		}
	}
	m.mu.Unlock()
	if active {
		_ = m.conn.Send(message) // It fails only if the sandbox has ended.
	}
}

// Warnings names the volatile stores that the host has uncovered, each only once.
func (m *Monitor) Warnings() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.set == nil {
		return nil
	}
	fresh := slices.DeleteFunc(m.set.survey.Stores.VolatileWarnings(), func(warning string) bool { return slices.Contains(m.warned, warning) })
	m.warned = append(m.warned, fresh...)
	return fresh
}
