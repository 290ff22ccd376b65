//go:build linux

package process

import (
	"os"
	"os/signal"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/sigaction"
)

// Nudge interrupts a thread of this process that is blocked in a system call.
// The Go runtime catches it and does nothing.
const Nudge = unix.Signal(40)

// Deafen makes PID 1 ignore signals from inside: the Go runtime would die of
// `kill 1`. Commands do not inherit that, because the runtime still takes these
// signals for caught, and resets such ones in each child. Those that came in
// ignored stay so, as they would on the host.
func Deafen() {
	for sig := unix.Signal(1); sig <= sigaction.Last; sig++ {
		switch action := sigaction.Get(sig); {
		case !action.Caught(), sig == unix.SIGURG: // The runtime preempts with SIGURG.
		case sig == unix.SIGCHLD: // Ignoring it would throw the children's statuses away.
			sigaction.Set(sig, sigaction.Action{})
		case sig == Nudge:
			sigaction.Set(sig, action.Interrupting())
		default:
			sigaction.Set(sig, sigaction.Ignore())
		}
	}
}

// CatchSignals returns the signals that would otherwise end this process.
// Unlike ignoring them, catching them is not inherited.
func CatchSignals() <-chan os.Signal {
	caught := make(chan os.Signal, 16)
	for _, sig := range []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGWINCH} {
		if !signal.Ignored(sig) {
			signal.Notify(caught, sig)
		}
	}
	return caught
}
