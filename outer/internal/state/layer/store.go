//go:build linux

// Package layer keeps a workspace's private writes on disk. Each run writes to
// an upper folder of its own, which is then folded into the kept layer.
//
//	workspace               a record of the workspace, to tell when it is gone
//	kept/ROOT/              the kept layer of one root, named by its digest
//	runs/                   locked during a fold, and during Begin
//	runs/N/                 locked by the run that uses it
//	runs/N/ROOT/            upper and work
//	runs/N.unfolded         from Begin until the fold is complete: a symlink to the boot's ID
//
// Nothing is synced: a crash of the host can tear what was folded just before it.
package layer

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/outer/internal/state/tree"
	"github.com/airlock/airlock/shared/fault"
)

const (
	keptName   = "kept"
	runsName   = "runs"
	upperName  = "upper"
	workName   = "work"
	markSuffix = ".unfolded"

	private = 0o700
	anyMode = 0 // for make: whatever the folder has, with u+rwx
)

// Store holds the private writes of one workspace.
type Store struct {
	Dir       string // from state.Dir.Layer
	Workspace hostfs.Entry
}

// Kept returns the kept layer's folder for a root: ROOT/a/b is kept at Kept(root)/a/b.
func (s Store) Kept(root string) string { return s.Dir + "/" + keptName + "/" + state.Digest(root) }

// IsWhiteout reports whether an entry of a kept layer stands for something that a run has removed.
func IsWhiteout(kept hostfs.Entry) bool { return kept.Mode&unix.S_IFMT == unix.S_IFCHR }

// folder is an open folder of the store's own structure. Its path is for messages and mounts.
type folder struct {
	*tree.Cursor
	path string
}

// make opens a subfolder with exactly that mode. It creates one that is
// missing, and replaces anything else of that name, which can hold no writes.
func (f folder) make(name string, mode uint32) (folder, error) {
	c, err := tree.Open(f.FD, name)
	if isNoFolder(err) {
		if err = unix.Unlinkat(f.FD, name, 0); err == nil {
			err = unix.ENOENT
		}
	}
	if err == unix.ENOENT {
		if err = unix.Mkdirat(f.FD, name, private); err == nil || err == unix.EEXIST {
			c, err = tree.Open(f.FD, name)
		}
	}
	if err == nil && mode != anyMode && c.Mode() != mode {
		err = unix.Fchmod(c.FD, mode)
	}
	if err != nil {
		c.Close()
		return folder{}, f.failed(name, err)
	}
	return folder{c, f.path + "/" + name}, nil
}

func (f folder) remove(ctx context.Context, name string) error {
	_, err := tree.Remove(ctx, f.FD, name)
	return f.failed(name, err)
}

// tryLock reports whether the folder's lock was free, and is now held.
func (f folder) tryLock() (bool, error) {
	err := unix.Flock(f.FD, unix.LOCK_EX|unix.LOCK_NB)
	if err == unix.EWOULDBLOCK {
		return false, nil
	}
	return err == nil, failed(f.path, err)
}

// lock polls, since a blocking flock cannot be cancelled.
func (f folder) lock(ctx context.Context) error {
	for wait := 200 * time.Microsecond; ; wait = min(2*wait, 10*time.Millisecond) {
		if held, err := f.tryLock(); held || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		}
	}
}

func (f folder) failed(name string, cause error) error { return failed(f.path+"/"+name, cause) }

// failed turns a cause, unless it is nil or the end of a context, into a refusal.
func failed(path string, cause error) error {
	if cause == nil || errors.Is(cause, context.Canceled) || errors.Is(cause, context.DeadlineExceeded) {
		return cause
	}
	if named, ok := errors.AsType[*fs.PathError](cause); ok {
		path, cause = named.Path, named.Err
	}
	refusal := fault.New(fault.SetupFailed, "cannot use the layer of private writes at %s: %v", path, cause).
		WithHint("run `airlock clean`, which discards the private writes").WithCause(cause)
	return failure{refusal, cause}
}

// failure is a refusal whose cause errors.Is still finds.
type failure struct{ refusal, cause error }

func (f failure) Error() string   { return f.refusal.Error() }
func (f failure) Unwrap() []error { return []error{f.refusal, f.cause} }
