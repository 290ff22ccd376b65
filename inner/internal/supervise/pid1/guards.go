//go:build linux

package pid1

import (
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/mountinfo"
)

// silenceLimit is how long the outer stage may go without a check before it
// counts as suspended.
const silenceLimit = 5 * control.CheckInterval

// guardMonitor checks the guards while the outer stage is suspended. A command
// can bring that about by stopping itself, but it cannot stop PID 1.
// Stopping the other processes would not do: a timer can send them SIGCONT.
type guardMonitor struct {
	guards       []guard
	stores       []control.Store
	inotify      []int // at most one
	checks       chan control.Packet
	replacements chan []control.Guard // after a grant
	// usage returns what changes whenever a command runs, or nil if that cannot be told.
	usage func() []cpuTime
}

// guard is a protecting mount, and the object that it showed at the start.
type guard struct {
	control.Guard
	shown unix.Stat_t
	gone  bool // the outer stage has seen it absent, and found that harmless
}

func newGuardMonitor(guards []control.Guard, usage func() []cpuTime) *guardMonitor {
	// A check may come just before a replacement, and must be taken first: its indexes are the old ones.
	w := &guardMonitor{checks: make(chan control.Packet), replacements: make(chan []control.Guard), usage: usage}
	w.setGuards(guards)
	return w
}

func (w *guardMonitor) setGuards(guards []control.Guard) {
	w.guards = make([]guard, len(guards))
	for i, g := range guards {
		w.guards[i].Guard = g
		_ = unix.Lstat(g.Dest, &w.guards[i].shown) // After a failure, whatever is found there counts as a change.
	}
}

// run ends the sandbox on a change that the outer stage is not running to see.
// A guard that it can restore may wait for it, for as long as no command runs.
func (w *guardMonitor) run() {
	overdue := time.NewTimer(silenceLimit)
	var atLoss []cpuTime
	for {
		select {
		case packet := <-w.checks:
			var checked control.Checked
			if packet.Decode(&checked) != nil {
				os.Exit(control.ExitUnchecked)
			}
			if w.inotify = append(w.inotify, packet.FDs...); len(checked.Stores) > 0 {
				w.stores = checked.Stores
			}
			if checked.Gone != nil {
				w.setGone(*checked.Gone)
			}
			atLoss = nil
			overdue.Reset(silenceLimit)
		case guards := <-w.replacements:
			w.setGuards(guards)
			w.stores = nil // The next check brings those that are left.
		case <-overdue.C:
			start := time.Now()
			lost, forGood := w.findLoss()
			if lost && atLoss == nil {
				atLoss = w.usage()
			}
			if forGood || lost && atLoss == nil || atLoss != nil && !slices.Equal(atLoss, w.usage()) {
				os.Exit(control.ExitUnchecked)
			}
			overdue.Reset(max(control.CheckInterval, 10*time.Since(start))) // There may be thousands.
		}
	}
}

func (w *guardMonitor) findLoss() (lost, forGood bool) {
	for _, g := range w.guards {
		if w.guardChanged(g) {
			lost, forGood = true, forGood || !g.Restorable
		}
	}
	return lost, forGood || slices.ContainsFunc(w.stores, storeChanged)
}

func (w *guardMonitor) setGone(sorted []int) {
	for i := range w.guards {
		_, w.guards[i].gone = slices.BinarySearch(sorted, i)
	}
}

func (w *guardMonitor) guardChanged(g guard) bool {
	var known unix.Statx_t
	if g.Gated && unix.Statx(unix.AT_FDCWD, g.Dest, unix.AT_SYMLINK_NOFOLLOW|unix.AT_STATX_DONT_SYNC, 0, &known) == nil &&
		unix.Mkdev(known.Dev_major, known.Dev_minor) == g.shown.Dev {
		return false
	}
	var now unix.Stat_t
	switch err := unix.Lstat(g.Dest, &now); err {
	case nil:
		// A restored mask is the same object as before. What is read-only is the host's new one.
		other := now.Dev != g.shown.Dev || now.Ino != g.shown.Ino
		return other && (g.Hidden || !g.Restorable) || !g.Hidden && mountinfo.IsWritable(g.Dest)
	case unix.ENOENT, unix.ENOTDIR:
		if g.Hidden {
			return !g.gone && g.InWritable && w.mayHaveNewEntries()
		}
		return !g.gone && !g.Restorable
	case unix.EACCES: // Then no command can reach it, unless a command changed a parent's mode.
		return g.InWritable || g.shown.Ino != 0
	default:
		return true
	}
}

func (w *guardMonitor) mayHaveNewEntries() bool {
	if len(w.inotify) == 0 {
		return true
	}
	unread, err := unix.IoctlGetUint32(w.inotify[0], unix.TIOCINQ)
	return err != nil || unread > 0
}

func storeChanged(store control.Store) bool {
	var now unix.Stat_t
	switch err := unix.Stat(store.Dest, &now); err {
	case nil:
		return int64(now.Ino) != store.Inode || now.Ctim.Nano() != store.Changed
	case unix.ENOENT, unix.ENOTDIR, unix.EACCES, unix.ELOOP: // No command can read it either.
		return false
	default:
		return true
	}
}
