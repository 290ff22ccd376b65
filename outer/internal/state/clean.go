//go:build linux

package state

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostpath"
)

// Hold creates a folder of the state if need be, and keeps Clean away from it
// until the returned descriptor is closed.
func Hold(dir string) (int, error) {
	var err error
	for range 100 {
		var fd int
		if fd, err = lock(dir, unix.LOCK_SH); err == nil {
			return fd, nil
		} else if err == unix.EACCES { // A sandbox can change its own cache's mode.
			err = os.Chmod(dir, 0o700)
		} else if err == unix.ENOENT {
			err = os.MkdirAll(dir, 0o700)
		}
		if err != nil {
			break
		}
	}
	return -1, &fs.PathError{Op: "cannot use", Path: dir, Err: errors.Join(err, fs.ErrInvalid)}
}

// HoldMasks keeps Clean away from the masks, whose removal would undo mounts.
func (d Dir) HoldMasks() (int, error) { return Hold(d.masks()) }

func lock(dir string, how int) (int, error) {
	fd, err := hostpath.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return -1, err
	}
	for err = unix.EINTR; err == unix.EINTR; {
		err = unix.Flock(fd, how)
	}
	if err == nil && !hostpath.StillNames(dir, fd) {
		err = unix.ENOENT
	}
	if err != nil {
		hostpath.Close(fd)
		return -1, err
	}
	return fd, nil
}

// Clean removes the caches, masks and remembered features that no running
// sandbox holds, and returns how many caches it had to leave.
func (d Dir) Clean() (inUse int, err error) {
	caches, _ := os.ReadDir(d.caches())
	for _, cache := range caches {
		busy, failure := removeUnheld(path.Join(d.caches(), cache.Name()))
		if err = errors.Join(err, failure); busy {
			inUse++
		}
	}
	_, failure := removeUnheld(d.masks())
	return inUse, errors.Join(err, failure, RemoveAll(d.Bwrap()))
}

func removeUnheld(dir string) (busy bool, err error) {
	fd, err := lock(dir, unix.LOCK_EX|unix.LOCK_NB)
	switch err {
	case unix.EWOULDBLOCK:
		return true, nil
	case nil:
		defer hostpath.Close(fd)
	}
	return false, RemoveAll(dir)
}

// RemoveAll removes a tree even where its folders are read-only, as Go's module
// cache is. The tree may be a sandbox's work, so no link leads out of it.
func RemoveAll(dir string) error {
	if dir == "" || os.RemoveAll(dir) == nil {
		return nil
	}
	if err := os.Chmod(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	unlockFolders(root)
	return os.RemoveAll(dir)
}

// unlockFolders does what it can; the removal that follows reports the rest.
func unlockFolders(root *os.Root) {
	defer func() { _ = root.Close() }()
	entries, _ := fs.ReadDir(root.FS(), ".")
	for _, entry := range entries {
		if entry.IsDir() && root.Chmod(entry.Name(), 0o700) == nil {
			if folder, err := root.OpenRoot(entry.Name()); err == nil {
				unlockFolders(folder)
			}
		}
	}
}
