//go:build linux

package guard

import (
	"slices"
	"time"

	"github.com/airlock/airlock/shared/control"
)

// Heartbeat brings the guards and PID 1 up to date, before or after this process is suspended.
func (m *Monitor) Heartbeat() {
	m.watchAll()
	m.check(allGuards, false)
	m.sendState()
}

// sendState shows PID 1 that this process is running, and tells it what has changed harmlessly.
func (m *Monitor) sendState() {
	m.sending.Lock()
	defer m.sending.Unlock()
	m.mu.Lock()
	active, message := m.active, new(control.Checked)
	if active {
		if states := m.set.stores.states(); !slices.Equal(states, m.sentStores) {
			message.Stores, m.sentStores = states, states
		}
		if gone := m.set.gone(); !slices.Equal(gone, m.sentGone) {
			message.Gone, m.sentGone = &gone, gone
		}
	}
	m.mu.Unlock()
	if active {
		_ = m.conn.Send(message) // It fails only if the sandbox has ended.
	}
}

// newPulse returns a function that keeps PID 1 from taking a long check, which
// holds up sendState, for a suspension. PID 1 still takes over from one that is stuck.
func (m *Monitor) newPulse() func() {
	last := time.Now()
	return func() {
		if time.Since(last) >= control.CheckInterval {
			last = time.Now()
			go func() { _ = m.conn.Send(&control.Checked{}) }() // It fails only if the sandbox has ended.
		}
	}
}
