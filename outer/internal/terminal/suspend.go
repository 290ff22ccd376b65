//go:build linux

package terminal

import (
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/sigaction"
)

// Suspend stops this process with sig, as if it did not catch it, and returns
// once it is continued. With wholeJob, its process group stops too.
func Suspend(sig unix.Signal, wholeJob bool) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer sigaction.Set(sig, sigaction.Get(sig))
	if wholeJob {
		sigaction.Set(sig, sigaction.Ignore())
		_ = unix.Kill(0, sig) // This process is in the group, so it cannot fail.
	}
	// Sent to this thread, it acts before the call returns.
	sigaction.Set(sig, sigaction.Action{})
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), sig)
}
