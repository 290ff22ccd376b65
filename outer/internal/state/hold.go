//go:build linux

package state

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
)

// lockRetry is how often Hold looks whether Clean has finished.
const lockRetry = 10 * time.Millisecond

// Hold creates a folder of the state if need be, and keeps Clean and Upkeep
// away from it until the returned descriptor is closed.
func Hold(ctx context.Context, dir string) (int, error) {
	err := errors.New("it keeps changing")
	for repairs := 0; repairs < 100; {
		fd, failure := lock(dir, unix.LOCK_SH)
		switch failure {
		case nil:
			_ = unix.Futimes(fd, nil) // Upkeep goes by the time of the last use.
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
func (d Dir) HoldMasks(ctx context.Context) (int, error) { return Hold(ctx, d.Masks()) }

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
