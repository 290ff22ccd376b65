//go:build linux

// Package tree walks and removes folders that a sandbox wrote, and may still be
// changing. It follows no symlink, opens nothing but folders, and holds one
// descriptor at any depth.
package tree

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
)

// ErrMoved says that a folder was moved while a Cursor was in it.
var ErrMoved = errors.New("a folder was moved meanwhile")

const folderOnly = unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC

// Cursor is an open folder, and the way back to where it started.
type Cursor struct {
	FD    int
	Stat  unix.Stat_t // from before the Cursor changed the folder
	above []unix.Stat_t
}

// Open opens the folder name in parent, and adds u+rwx to its mode if need be.
func Open(parent int, name string) (*Cursor, error) {
	c := new(Cursor)
	var err error
	if c.FD, err = unix.Openat(parent, name, unix.O_RDONLY|folderOnly, 0); err == nil {
		if err = c.unlock(); err != nil {
			c.Close()
			return nil, err
		}
		return c, nil
	} else if err != unix.EACCES {
		return nil, err
	}
	if c.FD, err = unix.Openat(parent, name, unix.O_PATH|folderOnly, 0); err != nil {
		return nil, err
	}
	defer hostfs.Close(c.FD)
	if err = c.unlock(); err != nil {
		return nil, err
	}
	if c.FD, err = unix.Openat(c.FD, ".", unix.O_RDONLY|folderOnly, 0); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Cursor) unlock() error {
	if err := unix.Fstat(c.FD, &c.Stat); err != nil || c.Mode()&unix.S_IRWXU == unix.S_IRWXU {
		return err
	}
	// By name, chmod would follow a symlink that was swapped in; fchmod refuses O_PATH.
	return unix.Chmod(hostfs.OfFD(c.FD), c.Mode()|unix.S_IRWXU)
}

// Mode is the mode that the folder was found with, less its type.
func (c *Cursor) Mode() uint32 { return c.Stat.Mode &^ unix.S_IFMT }

// Close closes the folder. c may be nil.
func (c *Cursor) Close() {
	if c != nil {
		hostfs.Close(c.FD)
	}
}

// Enter moves into child, a folder that was opened in c's, and takes it over.
func (c *Cursor) Enter(child *Cursor) {
	c.Close()
	c.FD, c.Stat, c.above = child.FD, child.Stat, append(c.above, c.Stat)
}

// Leave undoes Enter, and returns the folder that it left, still open.
func (c *Cursor) Leave() (*Cursor, error) {
	fd, err := unix.Openat(c.FD, "..", unix.O_RDONLY|folderOnly, 0)
	if err != nil {
		return nil, err
	}
	// From a folder that was moved up, ".." would in the end lead out of the tree.
	var found unix.Stat_t
	last := len(c.above) - 1
	if unix.Fstat(fd, &found) != nil || found.Dev != c.above[last].Dev || found.Ino != c.above[last].Ino {
		hostfs.Close(fd)
		return nil, ErrMoved
	}
	left := &Cursor{FD: c.FD, Stat: c.Stat}
	c.FD, c.Stat, c.above = fd, c.above[last], c.above[:last]
	return left, nil
}

// Names lists the folder. It works once after Open or Enter.
func (c *Cursor) Names() (names []string, _ error) {
	var buffer [4096]byte
	for {
		n, err := unix.ReadDirent(c.FD, buffer[:])
		if err != nil || n == 0 {
			return names, err
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
}
