//go:build linux

package pid1

import (
	"sync"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/confine/filter"
	"github.com/airlock/airlock/inner/internal/supervise/broker"
	"github.com/airlock/airlock/inner/internal/supervise/notify"
	"github.com/airlock/airlock/inner/internal/supervise/rename"
	"github.com/airlock/airlock/inner/internal/supervise/watch"
	"github.com/airlock/airlock/shared/control"
)

// Syscalls answers the system calls that seccomp passes to PID 1: it is the
// confine.Supervisor. Its parts share the one listener that the kernel allows.
// Each pointer is nil unless that part is in use.
type Syscalls struct {
	redirector broker.Redirector
	listener   *notify.Listener
	broker     *broker.Broker
	watcher    *watch.Watcher
	renamer    *rename.Renamer
}

func (*Syscalls) CanListen() error { return notify.CanInspectCallers() }

func (s *Syscalls) OpenBroker(allowSockets []string) (err error) {
	s.broker, err = broker.New(allowSockets)
	return err
}

func (s *Syscalls) Listen(listener filter.Listener) error {
	s.listener = notify.NewListener(listener)
	return s.listener.CanValidate()
}

func (s *Syscalls) answer(call *notify.Call) {
	connects := call.Number == unix.SYS_CONNECT
	if connects && s.redirector.Connect(call) {
		return // The outer stage has seen it, so the watcher need not.
	}
	if s.watcher != nil && (!connects || !s.redirector.Serves(call)) {
		s.watcher.Observe(call)
	}
	// The answer depends on the call's number alone, never on what was observed.
	switch {
	case call.Number == unix.SYS_SOCKET:
		call.Return(unix.EPERM)
	case connects && s.broker != nil:
		s.broker.Connect(call)
	case call.Number == unix.SYS_LISTEN && s.broker != nil:
		s.broker.Listen(call)
	case s.renamer != nil && rename.Is(call):
		s.renamer.Answer(call)
	default:
		call.Continue()
	}
}

// maxAttempts bounds the distinct attempts that are kept for one command.
const maxAttempts = 20_000

// attemptLog counts what the watcher reports about each running command.
type attemptLog struct {
	tagged bool // else there is one command, with noTag

	mu     sync.Mutex
	counts map[tag]map[control.Attempt]int
}

func (l *attemptLog) open(owner tag) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts[owner] = map[control.Attempt]int{}
}

func (l *attemptLog) record(thread int, op control.Op, target string) {
	owner, attempt := noTag, control.Attempt{Op: op, Target: target}
	if l.tagged {
		owner = tagOf(thread)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	counts, running := l.counts[owner]
	if !running {
		return
	}
	if counts[attempt] == 0 && len(counts) >= maxAttempts {
		attempt = control.Attempt{Op: control.OpOverflow}
	}
	counts[attempt]++
}

func (l *attemptLog) close(owner tag) map[control.Attempt]int {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer delete(l.counts, owner)
	return l.counts[owner]
}
