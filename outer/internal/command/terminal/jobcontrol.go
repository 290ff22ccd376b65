//go:build linux

package terminal

import (
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/sigaction"
)

// Signals are the two things that only the owner of this process's signal
// handlers can do. This package never installs, changes or resets a handler,
// and makes do without those that are nil.
type Signals struct {
	// Notify sends WINCH and CONT to the channel until stop is called.
	// Without it the terminal is polled.
	Notify func(chan<- os.Signal) (stop func())
	// Uncatch gives a signal its default action until restore is called.
	// Without it, STOP stands in for a signal that this process catches.
	Uncatch func(unix.Signal) (restore func())
}

// Stop stops this process with sig, and returns once it is continued.
// With wholeJob, its process group stops too.
func (s Signals) Stop(sig unix.Signal, wholeJob bool) {
	if s.Uncatch != nil {
		defer s.Uncatch(sig)()
	} else if sigaction.Get(sig).Caught() {
		stopUncatchably(wholeJob)
		return
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	// Pending on this thread, the signal acts before the mask is back. And if the
	// job is continued sooner than that, the kernel discards it.
	var only, mask unix.Sigset_t
	only.Val[0] = 1 << (sig - 1)
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &only, &mask) // None of these can fail.
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), sig)
	if wholeJob {
		_ = unix.Kill(0, sig)
	}
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &mask, nil)
}

func stopUncatchably(wholeJob bool) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	switch session, _ := unix.Getsid(0); {
	case session == unix.Getpgrp():
		// No shell would continue this group, and the kernel would discard a TSTP for it.
	case wholeJob:
		_ = unix.Kill(0, unix.SIGSTOP) // Neither can fail.
	default:
		_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), unix.SIGSTOP)
	}
}

// followChanges keeps up with the window's size, and with a stop from outside,
// after which the shell has put its own modes back.
func (t *Terminal) followChanges() {
	var ticks <-chan time.Time
	if t.signals.Notify != nil {
		defer t.signals.Notify(t.changes)() // Here, since catching a signal takes a while.
	} else {
		ticks = time.Tick(pollInterval)
	}
	for continued := true; ; { // A CONT may have come before it was caught.
		t.mu.Lock()
		t.resize()
		if continued && t.listener != nil && t.inForeground && !t.listener.modesIntact() {
			t.listen()
		}
		t.mu.Unlock()
		select {
		case sig := <-t.changes:
			continued = sig == unix.SIGCONT
		case <-ticks: // In a pipeline, other modes may well be another program's.
			continued = !t.piped && t.foreground()
		case <-t.restored:
			return
		}
	}
}

// Stopped stops this process as the command has, and then says how to continue that. Resumed must follow.
func (t *Terminal) Stopped(sig unix.Signal) *control.Resume {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.release()
	if t.inForeground || sig != unix.SIGTTIN && sig != unix.SIGTTOU {
		t.signals.Stop(unix.SIGTSTP, t.typed(unix.SIGTSTP))
	} else {
		t.waitForForeground(sig)
	}
	if t.inForeground = t.wantsInput && t.foreground(); t.inForeground {
		t.makeRaw()
	}
	t.size = unix.Winsize{} // The command may have changed its own.
	t.resize()
	return &control.Resume{Foreground: t.inForeground}
}

// Resumed takes input again. Any sooner, a Ctrl-C or Ctrl-Z would miss the command.
func (t *Terminal) Resumed() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.listen()
}

// waitForForeground answers a command that wants its terminal.
func (t *Terminal) waitForForeground(sig unix.Signal) {
	// A shell continues a job only if all of it has stopped, and the command may
	// not stop others. So where there may be others, it just tries again.
	if alone := !t.piped && unix.Getpgrp() == unix.Getpid(); alone && !t.foreground() {
		t.signals.Stop(sig, false)
	}
	if !t.foreground() {
		time.Sleep(pollInterval)
	} else if !t.wantsInput {
		t.wantsInput = true
		t.copyModes()
	}
}

// Interrupted passes the Ctrl-C of which the command died on to the caller's
// job, such as a script, which the raw terminal has kept from getting it.
func (t *Terminal) Interrupted() {
	if t.typed(unix.SIGINT) {
		_ = unix.Kill(0, unix.SIGINT) // This process is in the group, so it cannot fail.
	}
}

// typed reports, once, that the key for sig was the last one typed. Only a real
// key may reach the rest of the caller's job: never a command's own doing.
func (t *Terminal) typed(sig unix.Signal) bool {
	group, err := unix.IoctlGetUint32(t.in, unix.TIOCGPGRP)
	return t.key.CompareAndSwap(int32(sig), 0) && err == nil && int(group) == unix.Getpgrp()
}
