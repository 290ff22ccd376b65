//go:build linux

package terminal

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/sigaction"
)

// Stopped mirrors a stop of the command, and says how to continue it. Resumed must follow.
func (t *Terminal) Stopped(sig unix.Signal) *control.Resume {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.release()
	if t.granted || sig != unix.SIGTTIN && sig != unix.SIGTTOU {
		Suspend(unix.SIGTSTP, t.typed(unix.SIGTSTP))
	} else {
		t.waitForTurn(sig)
	}
	if t.granted = t.wanted && t.foreground(); t.granted {
		t.makeRaw()
	}
	t.resize()
	return &control.Resume{Foreground: t.granted}
}

// Resumed takes input again. Any sooner, a Ctrl-C or Ctrl-Z would miss the command.
func (t *Terminal) Resumed() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.listen()
}

// waitForTurn answers a command that wants its terminal.
func (t *Terminal) waitForTurn(sig unix.Signal) {
	// A shell continues a job only if all of it has stopped, and the command may
	// not stop others. So where there may be others, it just tries again.
	if alone := !t.piped && unix.Getpgrp() == unix.Getpid(); alone && !t.foreground() {
		Suspend(sig, false)
	}
	if !t.foreground() {
		time.Sleep(glance)
	} else if !t.wanted {
		t.wanted = true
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

// Suspend stops this process with sig, as if it did not catch it, and returns
// once it is continued. With wholeJob, its process group stops too.
func Suspend(sig unix.Signal, wholeJob bool) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer sigaction.Set(sig, sigaction.Get(sig))
	sigaction.Set(sig, sigaction.Action{})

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
