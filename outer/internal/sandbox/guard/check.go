//go:build linux

package guard

import (
	"maps"
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/survey"
)

const (
	// patience is how long the host may take to finish what it has begun, such as a save.
	patience = time.Second
	// maxPolled bounds the guards of one poll, where inotify does the real work.
	maxPolled = 256
)

// Loss is a protection that no longer holds. If no field is set,
// PID 1 found it while this process was suspended.
type Loss struct {
	Path   string                // of a guard that the kernel has dropped
	Reason string                // why the mounter did not put it back, if it is one that it can
	Store  *survey.UnmaskedStore // that now holds a secret
}

// toPoll returns the guards whose turn it is.
func (s *Set) toPoll() []*guard {
	if !s.survey.Plan.Delegated || len(s.guards) <= maxPolled {
		return s.guards
	}
	turn := s.guards[s.nextPolled:min(s.nextPolled+maxPolled, len(s.guards))]
	s.nextPolled = (s.nextPolled + len(turn)) % len(s.guards)
	return slices.Concat(turn, s.reserved) // A removal raises no event.
}

// check looks at the guards given and at those with news, restores what it can,
// and returns the first loss, or nil. It calls progress for each.
func (s *Set) check(guards []*guard, progress func()) *Loss {
	s.readEvents()
	due := slices.Concat(guards, slices.Collect(maps.Keys(s.changed)), slices.Collect(maps.Keys(s.waiting)))
	slices.SortFunc(due, func(a, b *guard) int { return a.index - b.index })
	for _, g := range slices.Compact(due) {
		progress()
		delete(s.changed, g)
		delete(s.waiting, g)
		if g.retired {
			continue
		} else if g.Restorable {
			if loss := s.restore(g); loss != nil {
				return loss
			}
		} else if !s.intact(g) {
			return &Loss{Path: g.path}
		}
	}
	return s.checkStrays()
}

// unsettled reports whether a later check may yet find a loss in what has happened so far.
func (s *Set) unsettled() bool { return len(s.changed)+len(s.waiting)+s.strays.count() > 0 }

// intact reports whether the mount of a guard that cannot be restored is still in place, or no longer needed.
func (s *Set) intact(g *guard) bool {
	now, err := hostfs.Lstat(g.path)
	absent := err == nil && !now.Exists
	switch same := err == nil && now.ID == g.covered.ID; {
	case g.needsEvents():
		s.readEvents() // Last, so that they cover all that led to this state.
		return !g.appeared && (same || !now.Exists && !g.blind())
	case g.Hidden: // Once a secret is gone there is nothing to hide, until another takes its name.
		return same || absent
	case absent:
		return s.goesWithFolder(g)
	default:
		g.gone, g.absentAt = false, time.Time{}
		return s.stillMounted(g, now, err)
	}
}

// goesWithFolder reports whether the folder of an absent path is gone too, or may be about to.
// No command can have removed that, since it was anchored.
func (s *Set) goesWithFolder(g *guard) bool {
	if g.gone {
		return true
	} else if len(g.folders()) == 0 || s.rootMoved(g) || s.isSubmodulePointer(g) {
		return false
	}
	if folder, err := hostfs.Lstat(path.Dir(g.path)); err == nil && !folder.Exists {
		g.gone = true
		return true
	}
	s.waiting[g] = true
	return g.absentFor() < patience
}

func (g *guard) absentFor() time.Duration {
	if g.absentAt.IsZero() {
		g.absentAt = time.Now()
	}
	return time.Since(g.absentAt)
}

// rootMoved reports whether g's host path has ceased to name what the sandbox sees.
func (s *Set) rootMoved(g *guard) bool {
	fd, pinned := s.pins[g.root.Source]
	return pinned && !hostfs.StillNames(g.root.Source, fd)
}

// stillMounted judges by the result of an Lstat whether g's mount is in place.
func (s *Set) stillMounted(g *guard, now hostfs.Entry, err error) bool {
	same := err == nil && now.ID == g.covered.ID
	switch {
	case g.Hidden:
		return same || err == unix.EACCES && g.InWritable && !g.blind()
	case same && now.IsDir():
		return true
	case same, err == unix.EACCES:
		// The descriptor shows through a folder that a command has closed. It also tells
		// a file that was removed and linked back: the mount went with the old entry.
		fd, pinned := s.pins[g.path]
		if g.pin >= 0 {
			fd = g.pin
		} else if !pinned {
			return same
		}
		name, err := os.Readlink(hostfs.OfFD(fd))
		return err == nil && (name == g.path || same && name != g.path+" (deleted)") // Its case may differ.
	default:
		return false
	}
}

// gone returns the indexes of the guards that are harmlessly absent.
func (s *Set) gone() (indexes []int) {
	for _, g := range s.guards {
		if g.gone {
			indexes = append(indexes, g.index)
		}
	}
	return indexes
}
