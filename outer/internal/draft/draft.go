//go:build linux

// Package draft keeps the writes that commands have made to a workspace, apart from it.
//
// A draft is the upper folder of an overlay on the workspace, and of one on each
// git folder that lies elsewhere. Beside each it keeps the base: what the host had at
// a path when the draft first covered it. Comparing the three gives the changes and the conflicts.
//
//	draft     the store, the base and the changes
//	review    what is withheld, what the host would run, and apply and undo
//	journal   changes the host's files, wholly or not at all
//	patch     prints changes for git apply
package draft

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/shared/fault"
)

// Info is a draft's own file.
type Info struct {
	Header
	// Roots are the host's folders that it covers, the workspace first.
	Roots   []Name    `json:"roots"`
	Created time.Time `json:"created"`
	Used    time.Time `json:"used"`
	// Reserved are host paths that a run was not to create.
	Reserved []Name `json:"reserved,omitempty"`
	// Since, unless it is zero, is the time from which a run may have covered paths that have no base yet.
	Since int64 `json:"since,omitempty"`
}

// Draft is one draft. It must be closed.
type Draft struct {
	Info
	Name  string
	Parts []*Part // one for each root that is open

	store Store
	dir   string
	lock  int // or -1
}

// Access says what a draft is opened for.
type Access int

// The kinds of access.
const (
	Look   Access = iota // while a sandbox may be using it
	Settle               // alone
	Run                  // alone, and it need not exist
)

func (s Store) named(name string) *Draft {
	return &Draft{Name: name, store: s, dir: s.drafts() + "/" + name, lock: -1}
}

// Blank returns what a draft is before its first run.
func (s Store) Blank(name string) *Draft {
	d := s.named(name)
	d.Roots = []Name{Name(s.Workspace)}
	return d
}

func (d *Draft) file() string { return d.dir + "/draft.json" }

// Store returns the one that holds the draft.
func (d *Draft) Store() Store { return d.store }

// Open opens a draft, whose name must be valid.
func (s Store) Open(name string, access Access) (*Draft, error) {
	d := s.Blank(name)
	var err error
	if access != Look {
		err = d.take(access == Run)
	}
	if err == nil {
		err = d.load()
	}
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && access == Run && d.lock >= 0:
		return d, nil
	case missing:
		err = s.missing(name)
	}
	for i := 0; i < len(d.Roots) && err == nil; i++ {
		err = d.openPart(i)
	}
	if err != nil {
		d.release()
		return nil, err
	}
	return d, nil
}

func (d *Draft) load() error {
	err := Load(d.file(), &d.Info)
	if err == nil && (len(d.Roots) == 0 || d.Created.IsZero()) {
		return damaged(d.file())
	}
	return err
}

func (s Store) missing(name string) error {
	return fault.New(fault.DraftMissing, "%s has no draft named %s", s.Workspace, name).
		WithHint("`airlock draft list --all` shows every draft with its workspace, which --workspace chooses")
}

// take locks the draft. The lock is on the open file, and so can be asked about without being taken.
func (d *Draft) take(create bool) error {
	for {
		if create {
			if err := os.MkdirAll(d.dir, 0o700); err != nil {
				return err
			}
		}
		fd, err := hostfs.Open(d.dir+"/lock", unix.O_RDWR|unix.O_CREAT)
		if err == unix.ENOENT && create { // It has just been discarded.
			continue
		} else if err != nil {
			return &fs.PathError{Op: "cannot lock", Path: d.dir, Err: err}
		}
		err = unix.FcntlFlock(uintptr(fd), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
		if err == nil && hostfs.StillNames(d.dir+"/lock", fd) {
			d.lock = fd
			return nil
		}
		if hostfs.Close(fd); err == unix.EAGAIN {
			return fault.New(fault.DraftBusy, "the draft %s is in use", d.Name).
				WithHint("wait for its command, or stop its sandbox; commands share a draft through `airlock start --draft %s SANDBOX` and `airlock exec`", d.Name)
		} else if err != nil {
			return &fs.PathError{Op: "cannot lock", Path: d.dir, Err: err}
		}
	}
}

// Busy reports whether another is using the draft.
func (d *Draft) Busy() bool {
	fd, err := hostfs.Open(d.dir+"/lock", unix.O_RDONLY)
	if err != nil {
		return false
	}
	defer hostfs.Close(fd)
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	return unix.FcntlFlock(uintptr(fd), unix.F_OFD_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK
}

// Discard removes a draft that nobody is using. It reads none of it, so that a damaged one can go too.
func (s Store) Discard(name string) error {
	d := s.named(name)
	if err := d.take(false); errors.Is(err, fs.ErrNotExist) {
		return s.missing(name)
	} else if err != nil {
		return err
	}
	defer d.release()
	return d.Remove()
}

// Remove removes an open draft.
func (d *Draft) Remove() error { return d.store.Remove(d.dir) }

func (d *Draft) partDir(i int) string { return d.dir + "/" + strconv.Itoa(i) }

// Close may be called on nil. A draft in which nothing has begun is not kept.
func (d *Draft) Close() {
	if d == nil {
		return
	}
	if d.lock >= 0 && d.Created.IsZero() {
		_ = state.RemoveAll(d.dir) // Without its file it counts as missing.
	}
	d.release()
}

func (d *Draft) release() {
	for _, part := range d.Parts {
		part.close()
	}
	if d.lock >= 0 { // A child that has just been forked would hold it past the close.
		_ = unix.FcntlFlock(uintptr(d.lock), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK})
		hostfs.Close(d.lock)
	}
	d.Parts, d.lock = nil, -1
}
