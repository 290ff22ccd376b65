//go:build linux

// Package placeholder makes the folders and files on which mounts over absent
// paths sit, and removes them again.
//
// Each run that relies on one holds a shared lock on it, and whoever gets the
// exclusive lock is the last one out. A run writes down its placeholders before
// it makes them, so the next run can finish after a SIGKILL.
package placeholder

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
)

// Spec is a placeholder that a run needs.
type Spec struct {
	Path string // canonical
	Kind plan.Placeholder
	// Parent says that it only leads to another, and is itself writable inside.
	Parent bool
}

func (s Spec) String() string { return s.Path }

// Set is the placeholders that one run holds.
type Set struct {
	journals string
	journal  *journal
	held     []held
	links    []int // the locks on symlinks
}

type held struct {
	path string
	fd   int
	made bool
}

// Hold makes or shares each placeholder; parents must come first. A real file
// or folder that has appeared meanwhile is left as it is. The Set must be
// released even after an error.
func Hold(journals string, specs []Spec) (*Set, error) {
	s := &Set{journals: journals}
	if len(specs) == 0 {
		return s, nil
	}
	var paths []string
	for _, spec := range specs {
		if spec.Kind != plan.DanglingLink {
			paths = append(paths, spec.Path)
		}
	}
	err := s.record(paths...)
	if err != nil {
		return s, err
	}
	for _, spec := range specs {
		if spec.Kind == plan.DanglingLink {
			err = s.holdLink(journals, spec.Path)
		} else {
			err = s.hold(spec, 10*time.Second)
		}
		if err != nil {
			return s, &fs.PathError{Op: "cannot make a placeholder at", Path: spec.Path, Err: err}
		}
	}
	return s, nil
}

// Add makes or shares one more file or folder, while the sandbox runs.
func (s *Set) Add(spec Spec) error {
	if i := slices.IndexFunc(s.held, func(h held) bool { return h.path == spec.Path }); i < 0 {
		if err := s.record(spec.Path); err != nil {
			return err
		}
	} else if hostfs.StillNames(spec.Path, s.held[i].fd) {
		return nil
	} else {
		hostfs.Close(s.held[i].fd)
		s.held = slices.Delete(s.held, i, i+1)
	}
	return s.hold(spec, 100*time.Millisecond) // A command may have locked it, to hold up the checks.
}

// record adds to the journal. On a full disk the run goes on without: a placeholder
// that a SIGKILL then leaves is still removed by the next run that needs it.
func (s *Set) record(paths ...string) (err error) {
	if s.journal == nil {
		s.journal, err = newJournal(s.journals)
	}
	if err == nil {
		err = s.journal.add(paths)
	}
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		return nil
	}
	return err
}

func (s *Set) hold(spec Spec, limit time.Duration) error {
	// The lock is exclusive only for the moment in which another run removes it.
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		err := inParent(spec.Path, spec.create)
		if err != nil && err != unix.EEXIST {
			return err
		}
		made := err == nil
		fd, err := open(spec.Path)
		if err == unix.ENOENT {
			continue
		} else if err != nil {
			return err
		}
		if unix.Flock(fd, unix.LOCK_SH|unix.LOCK_NB) != unix.EWOULDBLOCK && hostfs.StillNames(spec.Path, fd) {
			if s.held = append(s.held, held{spec.Path, fd, made}); made {
				spec.label(fd)
			}
			return nil
		}
		hostfs.Close(fd)
	}
	return errors.New("another process keeps it locked")
}

func open(name string) (int, error) {
	return hostfs.Open(name, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY)
}

// Release lets go of the placeholders, once the sandbox is gone.
func (s *Set) Release() {
	if s == nil {
		return
	}
	for _, fd := range s.links {
		hostfs.Close(fd)
	}
	if s.journal != nil {
		Reclaim(s.journals) // A dead run's placeholder may lie inside one of these.
		defer s.journal.discard()
	}
	for _, h := range slices.Backward(s.held) {
		_ = unix.Flock(h.fd, unix.LOCK_UN)
		h.removeIfLast()
	}
	*s = Set{}
}

func (h held) removeIfLast() {
	defer hostfs.Close(h.fd)
	entry, err := hostfs.Fstat(h.fd)
	entry.Path = h.path
	if err != nil || unix.Flock(h.fd, unix.LOCK_EX|unix.LOCK_NB) == unix.EWOULDBLOCK || !hostfs.StillNames(h.path, h.fd) {
		return
	}
	if !entry.IsDir() {
		if Is(entry) {
			_ = inParent(h.path, func(dir int, name string) error { return unix.Unlinkat(dir, name, 0) }) // If it stays, it is harmless.
		}
		return
	}
	if labelled := isLabelled(h.path); labelled {
		_ = unix.Unlinkat(h.fd, labelName, 0) // If it stays, so does the folder.
	} else if !h.made && !hasMode(entry) {
		return
	}
	err = inParent(h.path, func(dir int, name string) error { return unix.Unlinkat(dir, name, unix.AT_REMOVEDIR) })
	if err != unix.ENOTEMPTY || !hasMode(entry) || !Filled(h.path) {
		return
	}
	// It is the user's now, even if they empty it again.
	if parent, err := hostfs.Lstat(path.Dir(h.path)); err == nil {
		_ = unix.Fchmod(h.fd, 0o700|parent.Mode&0o2055)
	}
}

func inParent(p string, act func(dir int, name string) error) error {
	dir, err := hostfs.Open(path.Dir(p), unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer hostfs.Close(dir)
	return act(dir, path.Base(p))
}
