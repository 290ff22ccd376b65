//go:build linux

package guard

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/sandbox/mounter"
	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

const (
	// placeholderDelay lets the host finish: git removes a file, and then creates it with O_EXCL.
	placeholderDelay = 3 * control.CheckInterval
	// maxFailures allows for a change on the host whose event comes late.
	maxFailures = 3
)

// Restorer is what it takes to put a guard back. A sandbox without the mounter needs none.
type Restorer struct {
	Mounter      *mounter.Client
	Source       func(*plan.Mount) string // returns the mask that a mount shows
	Placeholders *placeholder.Set
}

func (g *guard) lost(format string, args ...any) *Loss {
	return &Loss{Path: g.path, Reason: fmt.Sprintf(format, args...)}
}

// restore makes sure that whatever is at g's path is covered.
func (s *Set) restore(g *guard) *Loss {
	now, err := hostfs.Lstat(g.path)
	switch {
	case g.appeared:
	case !g.gone && s.stillMounted(g, now, err):
		g.missed = false
		return s.checkNewObject(g)
	case g.gone && !g.missed && err == nil && !now.Exists:
		return s.reserve(g)
	}
	if s.rootMoved(g) && (!g.Hidden || g.appeared || now.Exists) {
		return &Loss{Path: g.path}
	}
	s.readEvents()
	wasBlind := g.blind()
	if s.watcher.renew(g); g.needsEvents() && (wasBlind || g.unwatched) {
		return g.lost("inotify could not follow what became of it")
	}
	g.missed = false

	seen := g.count
	fd, err := hostfs.Open(g.path, unix.O_PATH)
	switch err {
	case nil:
		return s.coverAgain(g, fd, seen)
	case unix.ENOENT, unix.ENOTDIR:
		if s.readEvents(); g.count != seen {
			return nil // The event has queued another check.
		}
		s.log.recordAbsent(g)
		g.setPin(-1)
		g.gone, g.appeared, g.created, g.absentAt = true, false, false, time.Time{}
		return s.reserve(g)
	case unix.ELOOP:
		return g.lost("a symlink took its place, or that of a folder above it")
	default:
		return g.lost("it cannot be opened: %v", err)
	}
}

// coverAgain covers the object open as fd, which it takes over. seen is the count of events before that was opened.
func (s *Set) coverAgain(g *guard, fd, seen int) *Loss {
	now, err := hostfs.Fstat(fd)
	if g.setPin(fd); g.Hidden {
		defer g.setPin(-1) // There may be more masks than descriptors.
	}
	if now.Path = g.path; err != nil || now.Mode&unix.S_IFMT != g.covered.Mode&unix.S_IFMT {
		return g.lost("another type of file took its place")
	} else if g.inOldView {
		return g.lost("it came back where a command that is in its folder could write it")
	}
	g.appeared, g.created = true, false
	err = s.mount(g)
	isPlaceholder := g.takesPlaceholder && placeholder.Is(now)
	s.log.recordPresent(g, now, isPlaceholder && g.reserving) // Otherwise a command could have made it.
	g.covered = now

	if s.readEvents(); g.count != seen || !hostfs.StillNames(g.path, fd) {
		s.changed[g] = true // The host has saved again, so the mount may be on either object.
		return nil
	}
	if err != nil {
		return s.retry(g, err)
	}
	if isPlaceholder && !s.ended {
		_ = s.hold(g) // It may be another run's. If that removes it, this one makes its own.
	}
	g.gone, g.appeared, g.reserving, g.hostWrites, g.failures, g.restoredAt = false, false, false, false, 0, time.Now()
	return s.checkNewObject(g)
}

func (s *Set) retry(g *guard, err error) *Loss {
	if g.failures++; g.failures == 1 {
		g.failedAt = time.Now()
	}
	switch refused := mounter.Refused(err); {
	case refused && g.failures < maxFailures:
		s.changed[g] = true
	case !refused && time.Since(g.failedAt) < patience: // The mounter has gone, most likely with the sandbox.
		s.waiting[g] = true
	default:
		return g.lost("its protection could not be put back: %s", fault.From(err).Message)
	}
	return nil
}

// mount has the mounter anchor the new folders on the way to g, and cover it.
func (s *Set) mount(g *guard) error {
	if s.ended {
		return nil
	}
	order := control.Protect{Covers: []control.Cover{s.cover(g)}}
	folders := map[string]hostfs.ID{}
	for _, dir := range g.anchors() {
		if now, err := hostfs.Lstat(dir); err != nil || now.ID != s.anchored[dir] {
			dest := plan.Rebase(dir, g.root.Source, g.root.Dest)
			order.Anchors, folders[dir] = append(order.Anchors, control.Anchors{Root: dest, Folders: []string{dest}}), now.ID
		}
	}
	if err := s.restorer.Mounter.Protect(order); err != nil {
		return err
	}
	maps.Copy(s.anchored, folders)
	return nil
}

func (s *Set) cover(g *guard) control.Cover {
	if g.Hidden {
		return control.Cover{Dest: g.Dest, Mask: path.Base(s.restorer.Source(g.mount))}
	}
	return control.Cover{Dest: g.Dest}
}

// anchors lists the host folders that a command could carry g away with.
func (g *guard) anchors() []string {
	if !g.InWritable {
		return nil
	}
	return g.folders()
}

func (s *Set) recordAnchors(g *guard) {
	for _, dir := range g.anchors() {
		if _, known := s.anchored[dir]; known {
			return
		}
		if entry, err := hostfs.Lstat(dir); err == nil { // Otherwise it is anchored once more than needed.
			s.anchored[dir] = entry.ID
		}
	}
}

// reserve puts a placeholder at a path that has stayed absent, if a new run would.
func (s *Set) reserve(g *guard) *Loss {
	if s.closeSubmodule(g); !g.takesPlaceholder || s.ended {
		return nil
	}
	if folder, err := hostfs.Lstat(path.Dir(g.path)); err != nil || !folder.IsDir() || s.rootMoved(g) {
		g.absentAt = time.Time{}
		return nil
	}
	if s.waiting[g] = true; g.absentFor() < placeholderDelay {
		return nil
	}
	if err := s.hold(g); err != nil && !errors.Is(err, unix.ENOENT) {
		return g.lost("no placeholder could take its place: %v", err)
	}
	g.reserving, s.changed[g] = true, true
	return nil
}

func (s *Set) hold(g *guard) error {
	return s.restorer.Placeholders.Add(placeholder.Spec{Path: g.path, Kind: g.placeholder})
}
