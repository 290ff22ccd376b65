//go:build linux

package layer

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/outer/internal/state/tree"
)

// foldWait bounds End's wait for another run's fold, whose process may be stopped.
const foldWait = 30 * time.Second

// Folders are what one root's overlays are mounted from: canonical host paths, all existing.
type Folders struct{ Kept, Upper, Work string }

// Run is one sandbox's use of a Store.
type Run struct {
	store, kept, runs, own folder
	number                 string // the name of own
	folders                map[string]Folders
}

// Begin folds what dead runs left, and prepares an empty upper folder for each root.
func (s Store) Begin(ctx context.Context, roots []string) (*Run, error) {
	r := &Run{folders: make(map[string]Folders, len(roots))}
	if err := r.begin(ctx, s, roots); err != nil {
		r.release()
		return nil, err
	}
	return r, nil
}

func (r *Run) begin(ctx context.Context, s Store, roots []string) error {
	boot, err := bootID()
	if err != nil {
		return err
	}
	if err := r.open(ctx, s); err != nil {
		return err
	}
	// With this lock, no run starts on half a fold.
	if err := r.runs.lock(ctx); err != nil {
		return err
	}
	live, err := r.foldDeadRuns(ctx, boot)
	if err != nil {
		return err
	}
	if err := r.claim(live); err != nil {
		return err
	}
	for _, root := range roots {
		if r.folders[root], err = r.prepare(ctx, root); err != nil {
			return err
		}
	}
	if err := unix.Symlinkat(boot, r.runs.FD, r.number+markSuffix); err != nil {
		return r.runs.failed(r.number+markSuffix, err)
	}
	return failed(r.runs.path, unix.Flock(r.runs.FD, unix.LOCK_UN))
}

func (r *Run) open(ctx context.Context, s Store) error {
	fd, err := state.Hold(ctx, s.Dir)
	if err != nil {
		return failed(s.Dir, err)
	}
	r.store = folder{&tree.Cursor{FD: fd}, s.Dir}
	// Other users may be able to enter the state, and a layer can hold set-ID programs.
	if err := unix.Fchmod(fd, private); err != nil {
		return failed(s.Dir, err)
	}
	if err := r.store.record(s.Workspace); err != nil {
		return err
	}
	if r.kept, err = r.store.make(keptName, private); err != nil {
		return err
	}
	r.runs, err = r.store.make(runsName, private)
	return err
}

// claim takes the first run folder that is free.
func (r *Run) claim(live []string) (err error) {
	for n := 0; ; n++ {
		if r.number = strconv.Itoa(n); slices.Contains(live, r.number) {
			continue
		}
		if r.own, err = r.runs.make(r.number, private); err != nil {
			return err
		}
		if held, err := r.own.tryLock(); held || err != nil {
			return err
		}
		r.own.Close()
	}
}

// Folders returns the folders of a root that was given to Begin.
func (r *Run) Folders(root string) Folders { return r.folders[root] }

// HasWritten reports whether this run has changed anything in a folder below a root.
func (r *Run) HasWritten(root, dir string) bool {
	_, err := os.Lstat(r.folders[root].Upper + dir[len(root):])
	return err == nil
}

// End folds this run's writes into the kept layers, and releases the store.
// Call it once every process inside is dead. What it fails to fold, the next
// Begin does. r may be nil, or have ended.
func (r *Run) End() error {
	if r == nil || r.own.Cursor == nil {
		return nil
	}
	defer r.release()
	var written []string
	for root := range r.folders {
		if name := state.Digest(root); !isEmpty(r.own, name+"/"+upperName) {
			written = append(written, name)
		}
	}
	if len(written) > 0 {
		ctx, cancel := context.WithTimeout(context.Background(), foldWait)
		defer cancel()
		if err := r.runs.lock(ctx); err != nil {
			return fmt.Errorf("the next run will keep this one's private writes, since %s is busy: %w", r.runs.path, err)
		}
		if err := r.foldRoots(context.Background(), r.own, written); err != nil {
			return err
		}
	}
	return r.runs.failed(r.number+markSuffix, tree.UnlessGone(unix.Unlinkat(r.runs.FD, r.number+markSuffix, 0)))
}

// release unlocks before it closes: a child between fork and exec shares the locks.
func (r *Run) release() {
	for _, f := range [...]*folder{&r.own, &r.runs, &r.store} {
		if f.Cursor != nil {
			_ = unix.Flock(f.FD, unix.LOCK_UN)
		}
		f.Close()
		f.Cursor = nil
	}
	r.kept.Close()
}
