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

// Deafen makes PID 1 immune to signals from inside. The kernel drops those for
// which PID 1 has no handler, but the Go runtime installs one for nearly all,
// and would die of `kill 1`. Signals that came in ignored stay so, for commands
// to inherit as they would on the host.
func Deafen() {
	for sig := unix.Signal(1); sig <= sigaction.Last; sig++ {
		switch action := sigaction.Get(sig); {
		case !action.Caught(), sig == unix.SIGURG: // The runtime preempts with SIGURG.
		case sig == Nudge:
			sigaction.Set(sig, action.Interrupting())
		default:
			sigaction.Set(sig, sigaction.Action{})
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
