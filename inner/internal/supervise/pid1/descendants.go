//go:build linux

package pid1

import (
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/process"
	"github.com/airlock/airlock/shared/control"
)

// processSet is a command and its descendants.
type processSet interface {
	// signal signals every member, and reports whether there was one.
	signal(unix.Signal) bool
}

// terminate sends TERM, and KILL to those still alive after the grace period.
func terminate(set processSet) {
	set.signal(unix.SIGTERM)
	set.signal(unix.SIGCONT) // One that is stopped cannot act on TERM.
	signalUntilGone(set, 0)
	kill(set)
}

// kill repeats itself, since members may fork as they are being found.
func kill(set processSet) { signalUntilGone(set, unix.SIGKILL) }

func signalUntilGone(set processSet, sig unix.Signal) {
	for deadline := time.Now().Add(control.Grace); set.signal(sig) && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
}

// allProcesses is the processSet of a sandbox's only command.
type allProcesses struct{}

func (allProcesses) signal(sig unix.Signal) bool { return unix.Kill(-1, sig) == nil }

// tag marks one command's descendants among others, through setsid and double
// forks, without needing a cgroup. It is kept in the soft RLIMIT_LOCKS, which is
// inherited and which Linux no longer enforces. It is not a security boundary:
// commands in one sandbox are not kept apart.
type tag uint64

const noTag tag = 0

var tagsUsed atomic.Uint64

func newTag() tag {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_LOCKS, &limit) // A zero limit makes apply fail.
	return tag(min(limit.Max, 1<<40) - tagsUsed.Add(1))
}

// apply puts the tag on this process, for the next child to inherit.
func (t tag) apply() error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_LOCKS, &limit); err != nil {
		return err
	}
	limit.Cur = uint64(t)
	return os.NewSyscallError("setrlimit", unix.Setrlimit(unix.RLIMIT_LOCKS, &limit))
}

func tagOf(pid int) tag {
	var limit unix.Rlimit
	if unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) != nil {
		return noTag
	}
	return tag(limit.Cur)
}

func (t tag) signal(sig unix.Signal) (found bool) {
	// Parents come first, so a script cannot go on to its next step.
	for _, pid := range process.List() {
		if pid > 1 && tagOf(pid) == t && unix.Kill(pid, sig) == nil {
			found = true
		}
	}
	return found
}

// processGroup is as many of a command's descendants as can be found without /proc.
type processGroup int

func (g processGroup) signal(sig unix.Signal) bool { return unix.Kill(-int(g), sig) == nil }
