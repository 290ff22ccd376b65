//go:build linux

package layer

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/shared/fault"
)

const bootIDFile = "/proc/sys/kernel/random/boot_id"

func bootID() (string, error) {
	var id [36]byte
	fd, err := unix.Open(bootIDFile, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		defer hostfs.Close(fd)
		_, err = unix.Read(fd, id[:])
	}
	if err != nil {
		return "", fault.New(fault.FeatureUnavailable, "%s cannot be read: %v", bootIDFile, err)
	}
	return string(id[:]), nil
}

// readLink returns "" for anything but a symlink.
func readLink(parent int, name string) string {
	var target [unix.PathMax]byte
	n, _ := unix.Readlinkat(parent, name, target[:])
	return string(target[:max(n, 0)])
}

// foldDeadRuns completes the runs that did not end, and returns the numbers of the live ones.
func (r *Run) foldDeadRuns(ctx context.Context, boot string) (live []string, _ error) {
	names, err := r.runs.Names()
	if err != nil {
		return nil, failed(r.runs.path, err)
	}
	slices.Sort(names)
	for _, name := range names {
		number, isMark := strings.CutSuffix(name, markSuffix)
		if _, err := strconv.Atoi(number); !isMark || err != nil {
			continue
		}
		if dead, err := r.foldIfDead(ctx, number, boot); err != nil {
			return nil, err
		} else if !dead {
			live = append(live, number)
		}
	}
	return live, nil
}

func (r *Run) foldIfDead(ctx context.Context, number, boot string) (dead bool, _ error) {
	run, err := r.runs.make(number, private)
	if err != nil {
		return false, err
	}
	defer run.Close()
	if dead, err = run.tryLock(); !dead {
		return false, err
	}
	// Mounts are volatile, so what an earlier boot left may be torn.
	if readLink(r.runs.FD, number+markSuffix) == boot {
		roots, err := run.Names()
		if err = cmp.Or(failed(run.path, err), r.foldRoots(ctx, run, roots)); err != nil {
			return true, err
		}
	}
	// The folder is not used again, since the last processes of a killed run may still write in it.
	if err := retry(func() error { return r.runs.remove(ctx, number) }); err != nil {
		return true, err
	}
	return true, r.runs.remove(ctx, number+markSuffix)
}

// foldRoots folds a run's upper folders, given by the digests of their roots.
func (r *Run) foldRoots(ctx context.Context, run folder, roots []string) error {
	for _, root := range roots {
		if err := retry(func() error { return r.foldRoot(ctx, run, root) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) foldRoot(ctx context.Context, run folder, root string) error {
	own, err := run.make(root, private)
	if err != nil {
		return err
	}
	defer own.Close()
	upper, err := own.make(upperName, private)
	if err != nil {
		return err
	}
	defer upper.Close()
	kept, err := r.kept.make(root, anyMode)
	if err != nil {
		return err
	}
	defer kept.Close()
	return failed(kept.path, fold(ctx, upper.Cursor, kept.Cursor))
}
