//go:build linux

package journal

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/draft"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/shared/fault"
)

// StagingPrefix starts the name of a staging folder in the workspace.
const StagingPrefix = ".airlock-apply-"

// transaction is a journal that is being carried out.
type transaction struct {
	Journal
	book *Book
	dir  string
	// For each root: the folder itself, and the one with its slots.
	hosts []*draft.Tree
	slots []int
	kept  *draft.Draft // the one that an undo gives the work back to, or nil
}

func (b *Book) newTransaction() *transaction { return &transaction{book: b, dir: pendingIn(b.store)} }

func (t *transaction) close() {
	for _, host := range t.hosts {
		host.Close()
	}
	for _, fd := range t.slots {
		hostfs.Close(fd)
	}
}

// Apply makes the edits of a draft, and returns those that were needed. ctx can end it until the host is first changed.
func (b *Book) Apply(ctx context.Context, name string, edits []Edit, bases []draft.EarlierBase) ([]Edit, error) {
	t := b.newTransaction()
	t.Draft, t.Bases = name, bases
	return t.run(ctx, edits)
}

func (t *transaction) run(ctx context.Context, edits []Edit) (_ []Edit, err error) {
	defer t.close()
	t.Time = time.Now().UTC()
	if err = t.openRoots(edits); err == nil && t.Undoes != "" {
		edits, err = t.withFolders(edits)
	}
	if err == nil {
		edits, err = t.arrange(edits)
	}
	if err != nil || len(edits) == 0 {
		return nil, err
	}
	if err := t.stage(ctx, edits); err != nil {
		return nil, errors.Join(fmt.Errorf("%w; nothing was changed", err), t.drop())
	}
	if _, err := t.swap(false); err != nil {
		if failure := t.swapBack(); failure != nil {
			return nil, unfinished(errors.Join(err, failure))
		}
		return nil, errors.Join(err, t.drop())
	}
	if err := os.Rename(t.dir+swapping, t.dir+finished); err != nil {
		return nil, unfinished(err)
	} else if err := t.finish(); err != nil {
		return nil, unfinished(err)
	}
	return edits, nil
}

func unfinished(err error) error {
	return fault.New(fault.SetupFailed, "the change to the workspace is not finished, and the next airlock command there will complete it: %v", err).WithCause(err)
}

func (t *transaction) openRoots(edits []Edit) error {
	for _, e := range edits {
		if t.rootOf(e.Root) >= 0 {
			continue
		}
		host, err := draft.OpenTree(e.Root)
		if err != nil {
			return err
		}
		st, err := host.Lstat(".")
		if t.hosts, t.Roots = append(t.hosts, host), append(t.Roots, root{Path: draft.Name(e.Root), Inode: st.Inode}); err != nil {
			return err
		}
	}
	return nil
}

// makeSlots makes the staging folders. In the store they are out of every sandbox's reach.
func (t *transaction) makeSlots() error {
	for i, host := range t.hosts {
		if err := os.MkdirAll(slotsIn(t.dir, i), 0o700); err != nil {
			return err
		} else if !canRename(host, slotsIn(t.dir, i)) {
			t.Roots[i].Staging = StagingPrefix + rand.Text()
		}
	}
	if err := draft.Save(t.dir+staging, &t.Journal, false); err != nil {
		return err
	}
	for i, r := range t.Roots {
		if r.Staging != "" {
			if err := os.Mkdir(t.slotsPath(i), 0o700); err != nil {
				return err
			}
		}
		fd, err := hostfs.Open(t.slotsPath(i), unix.O_PATH|unix.O_DIRECTORY)
		if t.slots = append(t.slots, fd); err == nil && r.Staging != "" {
			err = writeFile(fd, ".gitignore", func(file *os.File) error { _, err := file.WriteString("*\n"); return err })
		}
		if err != nil {
			return &fs.PathError{Op: "cannot use", Path: t.slotsPath(i), Err: err}
		}
	}
	return nil
}

func (t *transaction) slotsPath(root int) string {
	if r := t.Roots[root]; r.Staging != "" {
		return string(r.Path) + "/" + r.Staging
	}
	return slotsIn(t.dir, root)
}

// canRename tries it with a file that has no name: subvolumes, quotas and encryption each divide a mount.
func canRename(host *draft.Tree, slots string) bool {
	fd, err := unix.Open(host.Path, unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return false
	}
	defer hostfs.Close(fd)
	return unix.Linkat(unix.AT_FDCWD, hostfs.OfFD(fd), unix.AT_FDCWD, slots+"/probe", unix.AT_SYMLINK_FOLLOW) == nil && os.Remove(slots+"/probe") == nil
}

// drop ends a transaction that has changed nothing.
func (t *transaction) drop() error {
	if err := os.Remove(t.dir + swapping); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := t.removeStaging(); err != nil {
		return err
	}
	return state.RemoveAll(t.dir)
}

func (t *transaction) removeStaging() (err error) {
	for i, r := range t.Roots {
		if r.Staging != "" {
			err = cmp.Or(err, state.RemoveAll(t.slotsPath(i)))
		}
	}
	return err
}

// complete goes on from where a killed command stopped. It returns the paths that it had to leave.
func (t *transaction) complete(swapping bool) (skipped []string, err error) {
	if t.Undoes != "" && t.Bases != nil {
		if t.kept, err = t.book.keptDraft(&t.Journal); err != nil {
			return nil, err
		}
		defer t.kept.Close()
	}
	if swapping {
		t.reopenRoots()
		if skipped, err = t.swap(true); err == nil {
			err = draft.Save(t.dir+finished, &t.Journal, false)
		}
	}
	if err != nil {
		return nil, err
	}
	return skipped, t.finish()
}

func (t *transaction) reopenRoots() {
	for i, r := range t.Roots {
		host := r.reopen()
		fd, err := hostfs.Open(t.slotsPath(i), unix.O_PATH|unix.O_DIRECTORY)
		if err != nil { // The user has removed it.
			host.Close()
			host = nil
		}
		t.hosts, t.slots = append(t.hosts, host), append(t.slots, fd)
	}
}

// reopen returns nil for a root that has gone, or is another folder now.
func (r root) reopen() *draft.Tree {
	host, err := draft.OpenTree(string(r.Path))
	if err != nil {
		return nil
	} else if st, err := host.Lstat("."); err != nil || st.Inode != r.Inode {
		host.Close()
		return nil
	}
	return host
}

// finish moves what was replaced into the history. An undo drops that, with the entry that it has taken back.
func (t *transaction) finish() error {
	switch err := cmp.Or(t.removeStaging(), t.unapply()); {
	case err != nil:
		return err
	case t.Undoes == "":
		return t.book.addEntry(t.dir)
	case !slices.ContainsFunc(t.Steps, func(s step) bool { return s.Skipped }):
		if err := t.book.removeEntry(t.Undoes); err != nil {
			return err
		}
	}
	return t.book.store.Remove(t.dir)
}
