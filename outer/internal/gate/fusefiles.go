//go:build linux

package gate

import (
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gate/fuse"
	"github.com/airlock/airlock/outer/internal/gate/rules"
)

// The kernel's requests about open files.

func (fs *filesystem) Open(id fuse.NodeID, flags int) (opened fuse.Opened, err error) {
	n, key := fs.node(id)
	if flags&unix.O_ACCMODE == unix.O_RDONLY && flags&unix.O_TRUNC == 0 {
		return fs.openForReading(n, key)
	}
	n.changed.Store(true) // Its pages may come to hold a write that is refused.
	err = fs.changeAt(key, func() error {
		o, _, err := n.named(key)
		if err != nil {
			return err
		}
		o.close()
		f, err := key.share.openForWriting(key.name, flags&^(unix.O_CREAT|unix.O_EXCL), o.Mode&0o777)
		if err == nil {
			opened = fuse.Opened{Handle: fs.addFile(n, f), Flags: writingFlags(f, flags)}
		}
		return err
	})
	return opened, err
}

func (fs *filesystem) openForReading(n *node, key nodeKey) (opened fuse.Opened, _ error) {
	o, err := fs.reach(n, key)
	if err != nil {
		return opened, err
	}
	defer o.close()
	fd, isCopy, err := key.share.openForReading(key.name, &o)
	if err != nil {
		return opened, err
	} else if isCopy || o.version() != n.first || o.Ctim != n.ctime {
		n.changed.Store(true)
	}
	opened = fuse.Opened{Handle: fs.addFile(n, &file{share: key.share, name: key.name, fd: fd}), Flags: fuse.NoFlush}
	if !key.share.IsWorktree && (!n.changed.Load() || isPack(key.name)) {
		opened.Flags |= fuse.KeepCache
	}
	return opened, nil
}

// isPack reports whether a file is a pack or its index, whose times change but never their content.
func isPack(name string) bool {
	return path.Base(name)[0] != '.' && slices.Contains([]string{".pack", ".idx"}, path.Ext(name))
}

func writingFlags(f *file, flags int) (answer fuse.OpenFlags) {
	if flags&unix.O_ACCMODE == unix.O_WRONLY { // Each write then comes whole, and leaves nothing in the page cache.
		answer |= fuse.DirectIO
	}
	if f.kind != rules.Checked && f.kind != rules.Immutable {
		answer |= fuse.NoFlush
	}
	return answer
}

// isCopy reports whether a node is open as the copy of a checked file.
func (n *node) isCopy(key nodeKey) bool {
	key.share.gate.mu.Lock()
	defer key.share.gate.mu.Unlock()
	return slices.ContainsFunc(n.open, func(f *file) bool { return f.kind == rules.Checked })
}

func (fs *filesystem) Create(folder fuse.NodeID, name string, flags int, mode uint32) (entry fuse.Entry, opened fuse.Opened, err error) {
	key := fs.child(folder, name)
	err = fs.changeAt(key, func() error {
		f, err := key.share.openForWriting(key.name, flags|unix.O_CREAT, mode&0o777)
		if err != nil {
			return err
		}
		o, err := describe(dup(f.fd))
		if err != nil {
			f.close()
			return err
		}
		var n *node
		n, entry = fs.enter(key, &o)
		n.changed.Store(true)
		opened = fuse.Opened{Handle: fs.addFile(n, f), Flags: writingFlags(f, flags)}
		return nil
	})
	return entry, opened, err
}

func (fs *filesystem) resize(key nodeKey, in *fuse.Change) error {
	var f *file
	if in.Has(fuse.FieldHandle) {
		f = fs.file(in.Handle)
	} else if err := fs.changeAt(key, func() (err error) {
		f, err = key.share.openForWriting(key.name, unix.O_WRONLY, 0o666)
		return err
	}); err != nil {
		return err
	} else {
		defer f.close()
	}
	return f.share.denied(f.name, f.truncate(int64(in.Size)))
}

func (fs *filesystem) Read(handle fuse.Handle, into []byte, offset int64) (int, error) {
	return unix.Pread(fs.file(handle).fd, into, offset)
}

func (fs *filesystem) Write(handle fuse.Handle, data []byte, offset int64) error {
	f := fs.file(handle)
	return f.share.denied(f.name, f.write(data, offset))
}

func (fs *filesystem) Flush(handle fuse.Handle) error {
	f := fs.file(handle)
	return f.share.denied(f.name, f.flush())
}

func (fs *filesystem) Fsync(handle fuse.Handle) error { return unix.Fsync(fs.file(handle).fd) }

func (fs *filesystem) Release(handle fuse.Handle) { fs.release(handle) }

func (fs *filesystem) OpenDir(id fuse.NodeID) (opened fuse.Opened, err error) {
	err = fs.withNamed(id, func(key nodeKey, _ *object, p *pending) error {
		entries, err := key.share.list(key.name, p != nil)
		if n, _ := fs.node(id); err == nil {
			opened.Handle = fs.addFile(n, &file{fd: -1, entries: entries})
		}
		return err
	})
	return opened, err
}

func (fs *filesystem) ReadDir(handle fuse.Handle) []fuse.DirEntry { return fs.file(handle).entries }
