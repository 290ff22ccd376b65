//go:build linux

// Package placeholder makes the empty folders on which mounts over absent
// paths sit, and removes them again.
//
// A placeholder is told from a user's folder by its mode, which mkdir sets in
// the same step. Each run that relies on one holds a shared lock on it, and
// whoever gets the exclusive lock is the last one out. A run writes down its
// placeholders before it makes them, so the next run can finish after a SIGKILL.
package placeholder

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostpath"
)

// mark is a mode that nobody has a use for: sticky, yet closed to others.
const mark = unix.S_IFDIR | unix.S_ISVTX | 0o700

// Is reports whether entry is a placeholder. The mark alone does not tell: a
// sandbox can put it on a real folder, to have that taken for absent.
func Is(entry hostpath.Entry) bool { return marked(entry) && !Filled(entry.Path) }

func marked(entry hostpath.Entry) bool { return entry.Mode&^unix.S_ISGID == mark && entry.Mine() }

// Set is the placeholders that one run holds.
type Set struct {
	journal *journal
	held    []held
}

type held struct {
	path string
	fd   int
	made bool
}

// Hold makes or shares a placeholder at each canonical path, parents first.
// A real file or folder that has appeared there meanwhile is left as it is.
// The Set must be released even after an error.
func Hold(journals string, paths []string) (*Set, error) {
	s := &Set{}
	if len(paths) == 0 {
		return s, nil
	}
	var err error
	if s.journal, err = writeJournal(journals, paths); err != nil {
		return s, err
	}
	for _, p := range paths {
		if err := s.hold(p); err != nil {
			return s, &fs.PathError{Op: "cannot make a placeholder at", Path: p, Err: err}
		}
	}
	return s, nil
}

func (s *Set) hold(p string) error {
	// The lock is exclusive only for the moment in which another run removes it.
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		err := inParent(p, func(dir int, name string) error { return unix.Mkdirat(dir, name, mark&^unix.S_IFMT) })
		if err != nil && err != unix.EEXIST {
			return err
		}
		made := err == nil
		fd, err := hostpath.Open(p, unix.O_RDONLY|unix.O_DIRECTORY)
		if err == unix.ENOENT {
			continue
		} else if err != nil {
			return err
		}
		if unix.Flock(fd, unix.LOCK_SH|unix.LOCK_NB) != unix.EWOULDBLOCK && hostpath.StillNames(p, fd) {
			s.held = append(s.held, held{p, fd, made})
			return nil
		}
		hostpath.Close(fd)
	}
	return errors.New("another process keeps it locked")
}

// Release lets go of the placeholders, once the sandbox is gone.
func (s *Set) Release() {
	if s == nil || s.journal == nil {
		return
	}
	Reclaim(path.Dir(s.journal.path)) // A dead run's placeholder may lie inside one of these.
	for _, h := range slices.Backward(s.held) {
		_ = unix.Flock(h.fd, unix.LOCK_UN)
		h.removeIfLast()
	}
	s.journal.discard()
	s.journal = nil
}

func (h held) removeIfLast() {
	defer hostpath.Close(h.fd)
	// Some filesystems keep no modes; there only its maker knows a placeholder.
	entry, _ := hostpath.Fstat(h.fd)
	ours := marked(entry) || h.made && entry.Mode&0o077 == 0o077
	if !ours || unix.Flock(h.fd, unix.LOCK_EX|unix.LOCK_NB) == unix.EWOULDBLOCK || !hostpath.StillNames(h.path, h.fd) {
		return
	}
	err := inParent(h.path, func(dir int, name string) error { return unix.Unlinkat(dir, name, unix.AT_REMOVEDIR) })
	if err == unix.ENOTEMPTY && Filled(h.path) {
		// It is the user's now, even if they empty it again.
		parent, _ := hostpath.Lstat(path.Dir(h.path))
		_ = unix.Fchmod(h.fd, 0o700|parent.Mode&0o2055)
	}
}

// Filled reports whether a folder holds anything but placeholders, or may.
func Filled(dir string) bool {
	const enough = 64
	entries, err := hostpath.ReadDir(dir, enough)
	if err != nil {
		return !errors.Is(err, unix.ENOENT) // Another run may just have removed it.
	}
	return len(entries) == enough || slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		entry, err := hostpath.Lstat(path.Join(dir, e.Name()))
		return err != nil || entry.Exists && !Is(entry)
	})
}

func inParent(p string, act func(dir int, name string) error) error {
	dir, err := hostpath.Open(path.Dir(p), unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer hostpath.Close(dir)
	return act(dir, path.Base(p))
}
