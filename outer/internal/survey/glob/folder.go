//go:build linux

package glob

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// entry is a name in a folder.
type entry struct {
	parent *folder // nil for the root
	name   string
}

func (e entry) path() string {
	if e.parent == nil {
		return "/"
	}
	return strings.TrimSuffix(e.parent.path, "/") + "/" + e.name
}

// folder is an entry that the walk has entered.
type folder struct {
	entry
	path     string
	fd       int
	listable bool
	entries  int // how many it holds; zero if it was not listed
}

// openFolder opens e through its parent's descriptor and never through a link,
// so that swapping a folder for a link cannot lead the walk elsewhere.
func openFolder(e entry) (*folder, error) {
	at, name := unix.AT_FDCWD, "/"
	if e.parent != nil {
		at, name = e.parent.fd, e.name
	}
	f := &folder{entry: e, path: e.path()}
	open := func(mode int) error {
		return ignoringEINTR(func() (err error) {
			f.fd, err = unix.Openat(at, name, mode|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
			return err
		})
	}
	err := open(unix.O_RDONLY)
	if f.listable = !denied(err); !f.listable {
		err = open(unix.O_PATH)
	}
	return f, err
}

// typeOf tells folders and symlinks from other entries, without following a link.
func (f *folder) typeOf(name string) (fs.FileMode, error) {
	var stat unix.Stat_t
	err := ignoringEINTR(func() error { return unix.Fstatat(f.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) })
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		return fs.ModeDir, err
	case unix.S_IFLNK:
		return fs.ModeSymlink, err
	default:
		return 0, err
	}
}

// ownedByOther reports whether f is sure to be another user's, whose mode a sandbox cannot change.
func (f *folder) ownedByOther() bool {
	var stat unix.Stat_t
	if err := unix.Fstat(f.fd, &stat); err != nil {
		return denied(err) // FUSE refuses even this to all but the mount's owner.
	}
	return int(stat.Uid) != os.Geteuid()
}

// ignoringEINTR repeats a call that a signal interrupts, as happens on FUSE and CIFS.
func ignoringEINTR(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func denied(err error) bool { return errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM) }

// vanished reports whether an entry is gone, or is no longer a folder.
func vanished(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}
