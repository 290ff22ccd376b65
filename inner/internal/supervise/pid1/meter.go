//go:build linux

package pid1

import (
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/process"
	"github.com/airlock/airlock/shared/control"
)

// meter tells which limits the sandbox reached while one command ran.
type meter struct {
	limits limits
	before map[string]uint64

	// The kernel counts no refusal under RLIMIT_NPROC, so the tasks are counted now and then.
	maxTasks int // with PID 1's threads, and without the leader's
	leader   int
	wasFull  atomic.Bool

	number int64 // the command's, in the order of their starts
	shared bool  // another was running at its start
	ended  chan struct{}
}

// commandsStarted and commandsRunning count the meters.
var commandsStarted, commandsRunning atomic.Int64

// newMeter returns nil if there are no limits. It must be closed.
func (l limits) newMeter() *meter {
	if l.commands == (process.Limits{}) {
		return nil
	}
	m := &meter{limits: l, before: map[string]uint64{}, number: commandsStarted.Add(1), shared: commandsRunning.Add(1) > 1, ended: make(chan struct{})}
	if l.commands.Tasks > 1 { // Any command fills a limit of one.
		m.maxTasks = l.commands.Tasks + process.Threads()
	}
	for name := range l.events {
		m.before[name] = l.timesReached(name)
	}
	return m
}

func (m *meter) close() {
	if m != nil {
		commandsRunning.Add(-1)
		close(m.ended)
	}
}

// follow counts the tasks for a command that has started, if no cgroup does. leader is zero without a terminal.
func (m *meter) follow(leader int) {
	if m == nil || m.maxTasks == 0 {
		return
	}
	m.leader = leader
	go func() {
		for process.CountTasks(m.leader) < m.maxTasks {
			select {
			case <-m.ended:
				return
			case <-time.After(250 * time.Millisecond):
			}
		}
		m.wasFull.Store(true)
	}()
}

// reached names the limits. The counters are the whole sandbox's, so a
// command that ran beside another is told only if it has failed.
func (m *meter) reached(exited control.Exited) (names []string) {
	if m == nil || exited.Status() == 0 && (m.shared || commandsStarted.Load() > m.number) {
		return nil
	}
	for _, name := range []string{control.LimitMemory, control.LimitPids} {
		if before, counted := m.before[name]; counted && m.limits.timesReached(name) > before {
			names = append(names, name)
		}
	}
	gone := 1 // the command itself
	if m.leader != 0 && exited.Status() != 0 {
		gone += min(4, m.limits.commands.Tasks/7) // Threads that its leader made late came out of its share.
	}
	if m.maxTasks > 0 && (m.wasFull.Load() || process.CountTasks(m.leader)+gone >= m.maxTasks) {
		names = append(names, control.LimitPids)
	}
	return names
}

// timesReached reads a controller's counter. That for memory leaves out reclaim, which fails nothing.
func (l limits) timesReached(controller string) uint64 {
	key := "max "
	if controller == control.LimitMemory {
		key = "oom "
	}
	text := make([]byte, 512)
	n, _ := unix.Pread(l.events[controller], text, 0)
	for line := range strings.Lines(string(text[:max(n, 0)])) {
		if value, found := strings.CutPrefix(line, key); found {
			count, _ := strconv.ParseUint(strings.TrimSpace(value), 10, 64)
			return count
		}
	}
	return 0
}
