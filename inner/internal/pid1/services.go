//go:build linux

package pid1

import (
	"sync"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/broker"
	"github.com/airlock/airlock/inner/internal/notify"
	"github.com/airlock/airlock/inner/internal/watch"
	"github.com/airlock/airlock/shared/control"
)

// Services are what PID 1 does for commands when they make a system call.
// The broker and the watcher share the one listener that the kernel allows.
type Services struct {
	Listener *notify.Listener // nil when there are none
	Broker   *broker.Broker
}

func (s Services) start(setup *control.Setup, watching bool, ledger *ledger) {
	if s.Listener == nil {
		return
	}
	var watcher *watch.Watcher
	if watching {
		watcher = watch.New(setup, func(thread int, op control.Op, target string) {
			owner := noTag
			if setup.StayUp {
				owner = tagOf(thread)
			}
			ledger.record(owner, control.Attempt{Op: op, Target: target})
		})
	}
	s.Listener.Serve(func(call *notify.Call) {
		if watcher != nil {
			watcher.Observe(call)
		}
		// The answer depends on the call's number alone, never on what was observed.
		switch {
		case call.Number == unix.SYS_SOCKET:
			call.Return(unix.EPERM)
		case call.Number == unix.SYS_CONNECT && s.Broker != nil:
			s.Broker.Connect(call)
		case call.Number == unix.SYS_LISTEN && s.Broker != nil:
			s.Broker.Listen(call)
		default:
			call.Continue()
		}
	})
}

// maxAttempts bounds the distinct attempts that are kept for one command.
const maxAttempts = 20_000

// ledger counts the attempts of each running command.
type ledger struct {
	mu     sync.Mutex
	counts map[tag]map[control.Attempt]int
}

func (l *ledger) open(owner tag) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.counts == nil {
		l.counts = map[tag]map[control.Attempt]int{}
	}
	l.counts[owner] = map[control.Attempt]int{}
}

func (l *ledger) record(owner tag, attempt control.Attempt) {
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

func (l *ledger) close(owner tag) map[control.Attempt]int {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer delete(l.counts, owner)
	return l.counts[owner]
}
