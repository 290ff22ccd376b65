//go:build linux

package pid1

import (
	"os"
	"os/signal"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/supervise/broker"
	"github.com/airlock/airlock/shared/sigaction"
)

// ignoredSignals are those of sigaction.Inherited that the next child will ignore.
type ignoredSignals []unix.Signal

// ignoreSignals protects PID 1 from `kill 1`, of which the Go runtime would die.
// Commands do not inherit this: the runtime believes that it still catches these
// signals, and resets them in each child. It returns those that were ignored at the start.
func ignoreSignals() ignoredSignals {
	atStart := sigaction.IgnoredNow()
	for sig := unix.Signal(1); sig <= sigaction.Last; sig++ {
		switch action := sigaction.Get(sig); {
		case !action.Caught(), sig == unix.SIGURG: // The runtime preempts with SIGURG.
		case sig == unix.SIGCHLD: // Ignoring it would throw the children's statuses away.
			sigaction.Set(sig, sigaction.Action{})
		case sig == broker.InterruptSignal:
			sigaction.Set(sig, action.Interrupting())
		default:
			sigaction.Set(sig, sigaction.Ignore())
		}
	}
	return atStart
}

// change has the next child ignore what its own caller does, who need not be the one that started the sandbox.
// It changes only what the runtime believes: with a signal's default action, PID 1 could be killed during a fork.
func (now *ignoredSignals) change(wanted []unix.Signal) {
	for _, sig := range sigaction.Inherited() {
		switch ignore := slices.Contains(wanted, sig); {
		case ignore == slices.Contains(*now, sig):
		case ignore:
			signal.Ignore(sig)
		default:
			signal.Notify(make(chan os.Signal, 1), sig)
			sigaction.Set(sig, sigaction.Ignore())
		}
	}
	*now = wanted
}
