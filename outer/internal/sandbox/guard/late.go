//go:build linux

package guard

import (
	"errors"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/shared/control"
)

// The guards that are added during a run. They are read-only, and PID 1 does not know of them.

// addLate adds one that is yet to be covered.
func (s *Set) addLate(hostPath, dest string, root *plan.Mount, kind uint32) *guard {
	g := &guard{
		Guard: control.Guard{Dest: dest, InWritable: true, Restorable: true},
		index: len(s.guards), path: hostPath, root: root, covered: hostfs.Entry{Mode: kind}, pin: -1,
	}
	s.adding.Lock()
	defer s.adding.Unlock()
	if s.guards, s.paths[hostPath] = append(s.guards, g), true; kind == unix.S_IFDIR {
		s.reserved, g.takesPlaceholder, g.placeholder = append(s.reserved, g), true, plan.EmptyFolder
	}
	s.watcher.add(g)
	return g
}

// closeSubmodule guards the whole folder of a submodule whose .git has stayed
// absent, as a new run would: git would enter any repository that came there.
func (s *Set) closeSubmodule(pointer *guard) {
	dir := path.Dir(pointer.path)
	if !s.isSubmodulePointer(pointer) || s.paths[dir] || s.ended || s.rootMoved(pointer) {
		return
	}
	if s.waiting[pointer] = true; pointer.absentFor() < placeholderDelay {
		return
	}
	folder, err := hostfs.Lstat(dir)
	pointer.inOldView = err != nil || folder.Exists && folder.ID == s.anchored[dir]
	g := s.addLate(dir, path.Dir(pointer.Dest), pointer.root, unix.S_IFDIR)
	g.closesSubmodule, g.gone, g.missed, s.changed[g] = true, true, true, true
}

func (s *Set) isSubmodulePointer(g *guard) bool {
	dir, name := path.Split(g.path)
	return name == ".git" && g.InWritable && len(g.folders()) > 0 && (s.survey.Git.Submodules[path.Clean(dir)] || g.mount == nil)
}

var errInUse = errors.New("a command still has a hold on it")

// Add guards a submodule's folder or its .git, under each name that is writable, unless it has a guard.
func (m *Monitor) Add(hostPath string, isDir bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.active {
		return errors.New("the sandbox has ended")
	}
	s, kind := m.set, uint32(unix.S_IFREG)
	if isDir {
		kind = unix.S_IFDIR
	}
	if watched := s.watcher.file != nil; !watched {
		defer m.followEvents()
	}
	for _, dest := range s.survey.Plan.WritableAt(hostPath) {
		i := slices.IndexFunc(s.guards, func(g *guard) bool { return g.Dest == dest })
		if i < 0 {
			i = s.addLate(hostPath, dest, s.survey.Plan.MountAt(dest), kind).index
		}
		if err := s.coverNow(s.guards[i]); err != nil {
			return err
		}
	}
	return nil
}

// coverNow fails unless nothing is left by which a command could change g's object.
func (s *Set) coverNow(g *guard) error {
	s.readEvents()
	fd, err := hostfs.Open(g.path, unix.O_PATH)
	if err != nil {
		return err
	}
	g.setPin(fd)
	now, err := hostfs.Fstat(fd)
	if err != nil {
		return err
	}
	if now.ID != g.covered.ID || g.appeared || g.gone {
		if err := s.mount(g); err != nil {
			return err
		}
	}
	var st unix.Stat_t
	g.covered, g.events, g.gone, g.restoredAt = now, events{count: g.count, unwatched: g.unwatched}, false, time.Time{}
	if !hostfs.StillNames(g.path, fd) || unix.Fstat(fd, &st) != nil || now.IsRegular() && (st.Nlink > 1 || isOpenForWriting(g.path)) {
		return errInUse
	}
	return nil
}
