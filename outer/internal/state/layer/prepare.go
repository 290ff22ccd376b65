//go:build linux

package layer

import (
	"context"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/outer/internal/state/tree"
)

// prepare makes one root's folders fit to be mounted.
func (r *Run) prepare(ctx context.Context, root string) (f Folders, _ error) {
	// An overlay's root shows the mode of its upper folder.
	mode := uint32(private)
	var onHost unix.Stat_t
	if unix.Stat(root, &onHost) == nil {
		mode |= onHost.Mode &^ unix.S_IFMT
	}
	name := state.Digest(root)
	kept, err := r.kept.make(name, mode)
	if err != nil {
		return f, err
	}
	kept.Close()
	own, err := r.own.make(name, private)
	if err != nil {
		return f, err
	}
	defer own.Close()
	f.Kept = kept.path
	if f.Upper, err = own.makeUpper(ctx, mode); err != nil {
		return f, err
	}
	f.Work, err = own.makeWork(ctx)
	return f, err
}

// makeUpper discards what it finds: only a crash of the host leaves writes without a mark.
func (f folder) makeUpper(ctx context.Context, mode uint32) (string, error) {
	upper, err := f.make(upperName, mode)
	if err != nil {
		return "", err
	}
	defer upper.Close()
	names, err := upper.Names()
	err = failed(upper.path, err)
	for i := 0; i < len(names) && err == nil; i++ {
		err = upper.remove(ctx, names[i])
	}
	return upper.path, err
}

// makeWork removes the kernel's own folder, in which a volatile mount bars the next one.
func (f folder) makeWork(ctx context.Context) (string, error) {
	work, err := f.make(workName, private)
	if err != nil {
		return "", err
	}
	defer work.Close()
	if removeChain(work.FD, "work", "incompat", "volatile", "dirty") == nil {
		return work.path, nil
	}
	return work.path, work.remove(ctx, "work")
}

// removeChain removes nested folders of mode 0 that hold only one file, the
// last name. It takes half the system calls of tree.Remove.
func removeChain(parent int, names ...string) error {
	if len(names) == 1 {
		return unix.Unlinkat(parent, names[0], 0)
	}
	fd, err := unix.Openat(parent, names[0], unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer hostfs.Close(fd)
	if err := unix.Chmod(hostfs.OfFD(fd), private); err != nil {
		return err
	}
	if err := removeChain(fd, names[1:]...); err != nil {
		return err
	}
	return unix.Unlinkat(parent, names[0], unix.AT_REMOVEDIR)
}

// isEmpty reports whether a folder below f is known to be empty. It changes nothing.
func isEmpty(f folder, name string) bool {
	fd, err := unix.Openat(f.FD, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	c := tree.Cursor{FD: fd}
	defer c.Close()
	names, err := c.Names()
	return err == nil && len(names) == 0
}
