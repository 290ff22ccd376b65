//go:build linux

package state

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/state/tree"
)

// Cleaned says what Clean did.
type Cleaned struct {
	Bytes          int64 // freed on disk
	Layers, Caches int   // removed
	InUse          int   // layers and caches that it had to leave
}

// Clean removes the layers, caches, masks and memos that no running sandbox holds.
func (d Dir) Clean() (Cleaned, error) {
	var c cleaning
	c.Layers = c.removeEach(d.Layers())
	c.Caches = c.removeEach(d.Caches())
	c.removeUnheld(d.Masks())
	for _, dir := range [...]string{d.trash(), d.Bwrap(), d.Git(), d.Registries()} {
		c.remove(dir)
	}
	return c.Cleaned, c.err
}

// cleaning goes on after a failure, and collects them all.
type cleaning struct {
	Cleaned
	err error
}

func (c *cleaning) removeEach(dir string) (count int) {
	folder, err := tree.Open(unix.AT_FDCWD, dir)
	if err == unix.ENOTDIR || err == unix.ELOOP {
		c.remove(dir)
		return 0
	}
	var names []string
	if err == nil {
		defer folder.Close()
		names, err = folder.Names()
	}
	if tree.UnlessGone(err) != nil {
		c.err = errors.Join(c.err, &fs.PathError{Op: "cannot list", Path: dir, Err: err})
	}
	for _, name := range names {
		if removed, busy := c.removeUnheld(path.Join(dir, name)); busy {
			c.InUse++
		} else if removed {
			count++
		}
	}
	return count
}

func (c *cleaning) removeUnheld(dir string) (removed, busy bool) {
	fd, err := lock(dir, unix.LOCK_EX)
	if err == unix.EACCES && os.Chmod(dir, 0o700) == nil { // A sandbox can change its own cache's mode.
		fd, err = lock(dir, unix.LOCK_EX)
	}
	switch err {
	case unix.EWOULDBLOCK:
		return false, true
	case unix.ENOENT: // A run may be making it anew.
		return false, false
	case nil:
		defer hostfs.Close(fd)
	}
	return c.remove(dir), false
}

func (c *cleaning) remove(dir string) (ok bool) {
	freed, err := tree.Remove(context.Background(), unix.AT_FDCWD, dir)
	if c.Bytes += freed; err != nil {
		c.err = errors.Join(c.err, &fs.PathError{Op: "cannot remove", Path: dir, Err: err})
	}
	return err == nil
}

// RemoveAll removes a tree even where its folders are read-only, as Go's module
// cache is. The tree may be a sandbox's work, so no link leads out of it.
func RemoveAll(dir string) error {
	var c cleaning
	c.remove(dir)
	return c.err
}
