//go:build linux

package main

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/command/terminal"
	"github.com/airlock/airlock/shared/sigaction"
)

// spawnWait is how long a signal waits for a command that may have begun.
const spawnWait = time.Second

// jobControl lets a command's terminal use this process's signals, which package outer leaves alone.
var jobControl = terminal.Signals{Notify: notifyOfTerminal, Uncatch: uncatch}

func notifyOfTerminal(changes chan<- os.Signal) (stop func()) {
	signal.Notify(changes, unix.SIGWINCH, unix.SIGCONT)
	return func() { signal.Stop(changes) }
}

func uncatch(sig unix.Signal) (restore func()) {
	before := sigaction.Get(sig)
	sigaction.Set(sig, sigaction.Action{})
	return func() { sigaction.Set(sig, before) }
}

// catch delivers the given signals, and makes this process survive a closed stdout:
// that is for the command to handle, and the sandbox still has to be cleaned up.
func catch(signals ...unix.Signal) <-chan os.Signal {
	caught := make(chan os.Signal, 16)
	for _, sig := range signals {
		// As under nohup, or for TSTP in a shell's $(...), of which os/signal does not know. The command then inherits that.
		if !sigaction.Get(sig).Ignored() {
			signal.Notify(caught, sig)
		}
	}
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	return caught
}

// forwarder passes this process's signals on to a command.
type forwarder struct {
	target   chan *outer.Cmd // gets the command once it has started
	catching chan struct{}   // is closed once it gets them
	spawned  atomic.Bool     // the command may have begun
	fatal    atomic.Int32    // the signal that ended the start
}

// forwardSignals starts catching signals. The context ends if one comes and no
// command is there to take it.
func forwardSignals() (context.Context, *forwarder) {
	ctx, f := forwardSignalsSoon()
	<-f.catching
	return ctx, f
}

// forwardSignalsSoon lets the start go on until it has something to clean up: the runtime takes a while over each signal.
func forwardSignalsSoon() (context.Context, *forwarder) {
	ctx, cancel := context.WithCancel(context.Background())
	f := &forwarder{target: make(chan *outer.Cmd, 1), catching: make(chan struct{})}
	go func() {
		caught := catch(unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGTSTP)
		close(f.catching)
		f.forward(caught, cancel)
	}()
	await := func() { <-f.catching }
	beforeSpawn := func() {
		await() // A caller may signal as soon as the command prints.
		f.spawned.Store(true)
	}
	return job.WithHooks(ctx, job.Hooks{BeforeChanges: await, BeforeSpawn: beforeSpawn, Signals: jobControl}), f
}

func (f *forwarder) forward(caught <-chan os.Signal, cancel func()) {
	for first := range caught {
		var wait time.Duration
		if f.spawned.Load() {
			wait = spawnWait
		}
		select {
		case cmd := <-f.target:
			for sig := first; ; sig = <-caught {
				_ = cmd.Signal(sig) // It may have just ended.
			}
		case <-time.After(wait):
		}
		if first == unix.SIGTSTP {
			jobControl.Stop(unix.SIGTSTP, false)
			continue
		}
		f.fatal.Store(int32(first.(unix.Signal)))
		cancel()
		return
	}
}

// status is what a shell would show for the signal that ended the start.
func (f *forwarder) status() int { return 128 + int(f.fatal.Load()) }

// dieOfInterrupt ends this process by SIGINT if it is a shell's job on a
// terminal. The shell shows 130 either way, but leaves a loop only after this.
func dieOfInterrupt() {
	if session, _ := unix.Getsid(0); session != os.Getpid() && (terminal.Is(0) || terminal.Is(1) || terminal.Is(2)) {
		uncatch(unix.SIGINT)
		_ = unix.Kill(os.Getpid(), unix.SIGINT) // If it fails, the exit status stands in.
	}
}
