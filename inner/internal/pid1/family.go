//go:build linux

package pid1

import (
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
)

// family is a command and its descendants.
type family interface {
	// signal signals every member, and reports whether there was one.
	signal(unix.Signal) bool
}

// terminate sends TERM, and KILL to those who outlast the grace.
func terminate(f family) {
	f.signal(unix.SIGTERM)
	f.signal(unix.SIGCONT) // One that is stopped cannot act on TERM.
	repeatWhileAlive(f, 0)
	kill(f)
}

// kill repeats itself, since members may fork as they are being found.
func kill(f family) { repeatWhileAlive(f, unix.SIGKILL) }

func repeatWhileAlive(f family, sig unix.Signal) {
	for deadline := time.Now().Add(control.Grace); f.signal(sig) && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
}

// everyone is the family of a sandbox's only command.
type everyone struct{}

func (everyone) signal(sig unix.Signal) bool { return unix.Kill(-1, sig) == nil }

// tag marks one command's descendants among others, through setsid and double
// forks, where there are no cgroups to be had. It is kept in the soft
// RLIMIT_LOCKS, which is inherited and which Linux has long ceased to enforce.
// It is bookkeeping, not a boundary: commands in one sandbox are not kept apart.
type tag uint64

const noTag tag = 0

var tagsUsed atomic.Uint64

func newTag() tag {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_LOCKS, &limit) // A zero limit makes wear fail.
	return tag(min(limit.Max, 1<<40) - tagsUsed.Add(1))
}

// wear puts the tag on this process, for the next child to inherit.
func (t tag) wear() error {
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
	proc, err := os.Open("/proc")
	if err != nil {
		return false
	}
	defer func() { _ = proc.Close() }()
	// In the kernel's order parents come first, so a script cannot go on to its next step.
	names, _ := proc.Readdirnames(-1)
	for _, name := range names {
		if pid, _ := strconv.Atoi(name); pid > 1 && tagOf(pid) == t && unix.Kill(pid, sig) == nil {
			found = true
		}
	}
	return found
}

// group is as much of a family as can be found without /proc.
type group int

func (g group) signal(sig unix.Signal) bool { return unix.Kill(-int(g), sig) == nil }
