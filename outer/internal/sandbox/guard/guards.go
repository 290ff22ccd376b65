//go:build linux

// Package guard notices when the host takes a protection away from a sandbox.
//
// A guard is a mount that takes access away from a path. When the host replaces
// the object under it, the kernel drops that mount in every sandbox. And a
// credential store that was empty at the start has no guard at all.
//
// A Set looks for such losses, and a Monitor decides when to look.
// What to do about one is up to the caller.
package guard

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// guard is a mount that takes access away, and the host object that it covers.
type guard struct {
	hostfs.Entry
	control.Guard
}

// Set is the guards of one sandbox, and the credential stores that have none.
type Set struct {
	survey *survey.Survey
	pins   hostfs.Pins
	stores storeList

	guards      []guard
	mountPoints []hostfs.Entry // of the guards, and of the masks whose loss is harmless
	creations   creations
}

// NewSet records what each guard is about to be mounted on. The Set must be closed.
func NewSet(surveyed *survey.Survey, pins hostfs.Pins) (*Set, error) {
	s := &Set{survey: surveyed, pins: pins, stores: storeList{plan: surveyed.Plan, surveyed: surveyed.Stores}}
	for _, m := range s.survey.Plan.Mounts {
		if !m.Protects() {
			continue
		}
		if err := s.add(m); err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

func (s *Set) add(m *plan.Mount) error {
	point, _ := m.HostMountPoint()
	entry, err := hostfs.Lstat(point)
	if err != nil {
		return fault.New(fault.SetupFailed, "cannot look at %s, which is to be protected: %v", point, err).WithHint("check the permissions of its parents")
	} else if !entry.Exists {
		return errChanged(point) // Bubblewrap would create it again.
	}
	s.mountPoints = append(s.mountPoints, entry)
	// Landlock or seccomp blocks a socket too, and its server may well restart.
	// The loss of a volatile store's mask causes only a warning.
	if entry.IsSocket() || m.Access == plan.Hide && s.survey.Stores.IsVolatile(point) {
		return nil
	}
	g := guard{entry, control.Guard{Dest: m.Dest, Hidden: m.Access != plan.Read, InWritable: m.Parent.Access == plan.Write}}
	if g.Hidden && g.InWritable {
		s.creations.watch(point, m.Parent.Source)
	}
	s.guards = append(s.guards, g)
	return nil
}

// Close releases the inotify descriptor, if there is one.
func (s *Set) Close() {
	if s != nil {
		s.creations.close()
	}
}

// Inside lists the guards as PID 1 sees them.
func (s *Set) Inside() (guards []control.Guard) {
	for _, g := range s.guards {
		guards = append(guards, g.Guard)
	}
	return guards
}

// InWritable lists the guarded host paths that lie in writable grants.
func (s *Set) InWritable() (paths []string) {
	for _, g := range s.guards {
		if g.InWritable || s.survey.Trust.Writable(g.Path) {
			paths = append(paths, g.Path)
		}
	}
	return paths
}

// Covers reports whether a host path lies under a guard.
func (s *Set) Covers(hostPath string) bool {
	return slices.ContainsFunc(s.guards, func(g guard) bool { return plan.Within(hostPath, g.Path) })
}

// Loss is a protection that no longer holds. If neither field is set,
// PID 1 found it while this process was suspended.
type Loss struct {
	Path  string                // of a guard that the kernel has dropped
	Store *survey.UnmaskedStore // that now holds a secret
}

// findLoss returns the first loss, or nil. It only looks.
func (s *Set) findLoss() *Loss {
	for _, g := range s.guards {
		if !s.intact(g) {
			return &Loss{Path: g.Path}
		}
	}
	if filled := s.stores.findFilled(); filled != nil {
		return &Loss{Store: filled}
	}
	return nil
}

// intact reports whether g's mount is still in place, or is no longer needed.
func (s *Set) intact(g guard) bool {
	now, err := hostfs.Lstat(g.Path)
	same, absent := err == nil && now.ID == g.ID, err == nil && !now.Exists
	switch {
	case g.Hidden && g.InWritable:
		// A command can rename a replacement away, and make it look like a removal.
		// The events are read last, so that they cover all that led to this state.
		s.creations.read()
		return !s.creations.created[g.Path] && (same || !now.Exists && !s.creations.missed)
	case g.Hidden: // Once a secret is gone there is nothing to hide, until another takes its name.
		return same || absent
	case same && g.IsDir():
		return true
	case same, err == unix.EACCES:
		// The descriptor shows through a folder that a command has closed. It also tells
		// a file that was removed and linked back: the mount went with the old entry.
		fd, pinned := s.pins[g.Path]
		if !pinned {
			return same
		}
		name, err := os.Readlink(hostfs.OfFD(fd))
		return err == nil && (name == g.Path || same && name != g.Path+" (deleted)") // Its case may differ.
	default:
		return false
	}
}
