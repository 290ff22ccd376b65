//go:build linux

// Package guard notices when the host takes a protection away from a sandbox,
// and puts it back where it can.
//
// A guard is a mount that takes access away from a path. When the host replaces
// the object under it, the kernel drops that mount in every sandbox. And a
// credential store that was empty at the start has no guard at all.
//
// A Set looks for such changes, and a Monitor decides when to look.
// What to do about a protection that stays lost is up to the caller.
package guard

import (
	"path"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// guard is a mount that takes access away, and what is known of its host path.
type guard struct {
	control.Guard
	index int    // in the Set, and in PID 1's list
	path  string // on the host
	mount *plan.Mount
	root  *plan.Mount // the nearest mount above it that cannot be made again
	// takesPlaceholder says that no command may create the path either.
	takesPlaceholder bool
	placeholder      plan.Placeholder
	closesSubmodule  bool // it stands in for the guard on a submodule's .git
	retired          bool // a grant has replaced it

	covered    hostfs.Entry
	pin        int       // of a read-only object that was covered during the run, or -1
	restoredAt time.Time // zero once the new object is above suspicion
	absentAt   time.Time // zero while the path exists
	gone       bool      // it is absent, and that is harmless
	inOldView  bool      // its folder has been covered, and a command may still be in the mount beneath
	reserving  bool      // a placeholder has just been asked for
	hostWrites bool      // a process of the host has the new object open for writing
	failures   int       // of the mounter, in a row
	failedAt   time.Time // the first of those
	events
}

// Set is the guards of one sandbox, and the credential stores that have none.
type Set struct {
	adding sync.RWMutex // for readers of the covering that do not go through the Monitor
	covering

	restorer   Restorer
	ended      bool // no command is left, so nothing needs a mount
	watcher    watcher
	watchesAll bool
	strays     strays
	log        changeLog

	// The next check looks at these: the changed ones at once, the others after a while.
	changed, waiting map[*guard]bool
	nextPolled       int
}

// covering is the part of a Set that a grant replaces.
type covering struct {
	survey *survey.Survey
	pins   hostfs.Pins
	stores storeList

	guards      []*guard             // parents first
	paths       map[string]bool      // theirs
	reserved    []*guard             // those with takesPlaceholder
	mountPoints []hostfs.Entry       // of the guards, and of the masks whose loss is harmless
	anchored    map[string]hostfs.ID // by host path
}

// NewSet records what each guard is about to be mounted on. The Set must be closed.
func NewSet(surveyed *survey.Survey, pins hostfs.Pins) (*Set, error) {
	s := &Set{changed: map[*guard]bool{}, waiting: map[*guard]bool{}}
	s.covering = covering{
		survey: surveyed, pins: pins, stores: storeList{plan: surveyed.Plan, surveyed: surveyed.Stores},
		paths: map[string]bool{}, anchored: map[string]hostfs.ID{},
	}
	if surveyed.Plan.Delegated {
		s.watcher.mask = unix.IN_MOVED_FROM
	}
	restorable := findRestorable(surveyed.Plan)
	for _, m := range surveyed.Plan.Mounts {
		if !m.Protects() && !s.masksByName(m) {
			continue
		}
		if err := s.add(m, restorable); err != nil {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

// isExtra reports whether a mount in a guard can be left out when that is made again, which is then read-only throughout.
func isExtra(m *plan.Mount) bool {
	return m.BehindGate() || m.Effect == plan.Imply && m.Access == plan.Write
}

// masksByName reports whether m is a layer, whose masks would not cover another folder in its place.
func (s *Set) masksByName(m *plan.Mount) bool {
	point, onHost := m.HostMountPoint()
	return m.Layer() == m && onHost && point == m.Dest && s.survey.Layers.MasksIn(m.Dest)
}

// findRestorable returns the guards that the mounter can make again, with all that is mounted in them.
func findRestorable(p *plan.Plan) map[*plan.Mount]bool {
	found := map[*plan.Mount]bool{}
	for _, m := range slices.Backward(p.Mounts) {
		found[m] = p.Delegated && m.Protects() && m.Kind == plan.Bind && !m.IsLink &&
			!slices.ContainsFunc(m.Children, func(child *plan.Mount) bool { return !found[child] && !isExtra(child) })
	}
	return found
}

func (s *Set) add(m *plan.Mount, restorable map[*plan.Mount]bool) error {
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
	g := &guard{
		Guard: control.Guard{Dest: m.Dest, Hidden: m.Access != plan.Read || m.IsLayer(), InWritable: m.Parent.Access == plan.Write, Restorable: restorable[m], Gated: m.Gate != plan.NoGate},
		index: len(s.guards), path: point, mount: m, root: m.Parent, covered: entry, pin: -1,
	}
	for restorable[g.root] {
		g.root = g.root.Parent
	}
	s.guards, s.paths[point] = append(s.guards, g), true
	if g.needsEvents() {
		s.watcher.add(g)
	}
	if g.Restorable {
		s.recordAnchors(g)
		if kind, ok := s.survey.Reserved[point]; ok && m.IsDir == (kind != plan.CommentFile) {
			s.reserved, g.takesPlaceholder, g.placeholder = append(s.reserved, g), true, kind
		}
	}
	return nil
}

// needsEvents reports whether a look at the path is not enough: a command can
// rename a new secret away, and make its replacement look like a removal.
func (g *guard) needsEvents() bool { return g.Hidden && g.InWritable }

// folders lists the host folders that lead from g's root to g, the deepest first.
func (g *guard) folders() (folders []string) {
	for dir := path.Dir(g.path); len(dir) > len(g.root.Source); dir = path.Dir(dir) {
		folders = append(folders, dir)
	}
	return folders
}

// Close releases the Set's descriptors.
func (s *Set) Close() {
	if s == nil {
		return
	}
	s.watcher.close()
	for _, g := range s.guards {
		g.setPin(-1)
	}
}

func (g *guard) setPin(fd int) {
	if g.pin >= 0 {
		hostfs.Close(g.pin)
	}
	g.pin = fd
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
	s.adding.RLock()
	defer s.adding.RUnlock()
	for _, g := range s.guards {
		if g.InWritable || s.survey.Trust.Writable(g.path) {
			paths = append(paths, g.path)
		}
	}
	return paths
}

// Covers reports whether a host path lies under a guard.
func (s *Set) Covers(hostPath string) bool {
	s.adding.RLock()
	defer s.adding.RUnlock()
	for !s.paths[hostPath] {
		parent := path.Dir(hostPath)
		if parent == hostPath {
			return false
		}
		hostPath = parent
	}
	return true
}
