//go:build linux

package terminal

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
)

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
