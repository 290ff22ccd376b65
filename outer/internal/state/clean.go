//go:build linux

package state

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
)

// lockRetry is how often Hold looks whether Clean has finished.
const lockRetry = 10 * time.Millisecond

// Hold creates a folder of the state if need be, and keeps Clean away from it
// until the returned descriptor is closed.
func Hold(ctx context.Context, dir string) (int, error) {
	err := errors.New("it keeps changing")
	for repairs := 0; repairs < 100; {
		fd, failure := lock(dir, unix.LOCK_SH)
		switch failure {
		case nil:
			return fd, nil
		case unix.EWOULDBLOCK:
			select {
			case <-ctx.Done():
				return -1, ctx.Err()
			case <-time.After(lockRetry):
				continue
			}
		case unix.EACCES: // A sandbox can change its own cache's mode.
			failure = os.Chmod(dir, 0o700)
		case unix.ENOENT:
			failure = os.MkdirAll(dir, 0o700)
		}
		if repairs++; failure != nil {
			err = cmp.Or(errors.Unwrap(failure), failure)
			break
		}
	}
	return -1, &fs.PathError{Op: "cannot use", Path: dir, Err: err}
}

// HoldMasks keeps Clean away from the masks, whose removal would undo mounts.
func (d Dir) HoldMasks(ctx context.Context) (int, error) { return Hold(ctx, d.masks()) }

// lock opens and locks a folder, without waiting.
func lock(dir string, how int) (int, error) {
	fd, err := hostfs.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return -1, err
	}
	err = unix.Flock(fd, how|unix.LOCK_NB)
	if err == nil && !hostfs.StillNames(dir, fd) {
		err = unix.ENOENT
	}
	if err != nil {
		hostfs.Close(fd)
		return -1, err
	}
	return fd, nil
}

// Clean removes the caches, masks and memos that no running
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
	return inUse, errors.Join(err, failure, RemoveAll(d.Bwrap()), RemoveAll(d.Git()))
}

func removeUnheld(dir string) (busy bool, err error) {
	fd, err := lock(dir, unix.LOCK_EX)
	switch err {
	case unix.EWOULDBLOCK:
		return true, nil
	case nil:
		defer hostfs.Close(fd)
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
