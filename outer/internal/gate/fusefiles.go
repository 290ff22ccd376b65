//go:build linux

package gate

import (
	"path"
	"slices"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gate/rules"
)

// The kernel's requests about open files.

func (fs *filesystem) Open(_ cancel, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	n, key := fs.node(in.NodeId)
	if flags := int(in.Flags); flags&unix.O_ACCMODE != unix.O_RDONLY || flags&unix.O_TRUNC != 0 {
		n.changed.Store(true) // Its pages may come to hold a write that is refused.
		return fs.changeAt(key, func() error {
			o, _, err := n.named(key)
			if err != nil {
				return err
			}
			o.close()
			f, err := key.share.openForWriting(key.name, flags&^(unix.O_CREAT|unix.O_EXCL), o.Mode&0o777)
			if err == nil {
				out.Fh, out.OpenFlags = fs.addFile(n, f), writingFlags(f, flags)
			}
			return err
		})
	}
	o, err := fs.reach(n, key)
	if err != nil {
		return status(err)
	}
	defer o.close()
	fd, isCopy, err := key.share.openForReading(key.name, &o)
	if err != nil {
		return status(err)
	} else if isCopy || o.version() != n.first || o.Ctim != n.ctime {
		n.changed.Store(true)
	}
	out.Fh, out.OpenFlags = fs.addFile(n, &file{share: key.share, name: key.name, fd: fd}), fuse.FOPEN_NOFLUSH
	if !key.share.IsWorktree && (!n.changed.Load() || isPack(key.name)) {
		out.OpenFlags |= fuse.FOPEN_KEEP_CACHE
	}
	return fuse.OK
}

// isPack reports whether a file is a pack or its index, whose times change but never their content.
func isPack(name string) bool {
	return path.Base(name)[0] != '.' && slices.Contains([]string{".pack", ".idx"}, path.Ext(name))
}

func writingFlags(f *file, flags int) (answer uint32) {
	if flags&unix.O_ACCMODE == unix.O_WRONLY { // Each write then comes whole, and leaves nothing in the page cache.
		answer |= fuse.FOPEN_DIRECT_IO
	}
	if f.kind != rules.Checked && f.kind != rules.Immutable {
		answer |= fuse.FOPEN_NOFLUSH
	}
	return answer
}

// isCopy reports whether a node is open as the copy of a checked file.
func (n *node) isCopy(key nodeKey) bool {
	key.share.gate.mu.Lock()
	defer key.share.gate.mu.Unlock()
	return slices.ContainsFunc(n.open, func(f *file) bool { return f.kind == rules.Checked })
}

func (fs *filesystem) Create(_ cancel, in *fuse.CreateIn, name string, out *fuse.CreateOut) fuse.Status {
	key := fs.child(in.NodeId, name)
	return fs.changeAt(key, func() error {
		f, err := key.share.openForWriting(key.name, int(in.Flags)|unix.O_CREAT, in.Mode&0o777)
		if err != nil {
			return err
		}
		o, err := describe(dup(f.fd))
		if err != nil {
			f.close()
			return err
		}
		n := fs.enter(key, &o, &out.EntryOut)
		n.changed.Store(true)
		out.Fh, out.OpenFlags = fs.addFile(n, f), writingFlags(f, int(in.Flags))
		return nil
	})
}

func (fs *filesystem) resize(in *fuse.SetAttrIn, key nodeKey, size int64) fuse.Status {
	var f *file
	if handle, ok := in.GetFh(); ok {
		f = fs.file(handle)
	} else if result := fs.changeAt(key, func() (err error) {
		f, err = key.share.openForWriting(key.name, unix.O_WRONLY, 0o666)
		return err
	}); result != fuse.OK {
		return result
	} else {
		defer f.close()
	}
	return status(f.share.denied(f.name, f.truncate(size)))
}

func (fs *filesystem) Read(_ cancel, in *fuse.ReadIn, buf []byte) (fuse.ReadResult, fuse.Status) {
	n, err := unix.Pread(fs.file(in.Fh).fd, buf[:in.Size], int64(in.Offset))
	return fuse.ReadResultData(buf[:max(n, 0)]), status(err)
}

func (fs *filesystem) Write(_ cancel, in *fuse.WriteIn, data []byte) (uint32, fuse.Status) {
	f := fs.file(in.Fh)
	if err := f.write(data, int64(in.Offset)); err != nil {
		return 0, status(f.share.denied(f.name, err))
	}
	return uint32(len(data)), fuse.OK
}

func (fs *filesystem) Flush(_ cancel, in *fuse.FlushIn) fuse.Status {
	f := fs.file(in.Fh)
	return status(f.share.denied(f.name, f.flush()))
}

func (fs *filesystem) Fsync(_ cancel, in *fuse.FsyncIn) fuse.Status {
	return status(unix.Fsync(fs.file(in.Fh).fd))
}

func (fs *filesystem) Release(_ cancel, in *fuse.ReleaseIn) { fs.release(in.Fh) }

func (fs *filesystem) OpenDir(_ cancel, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	return fs.withNamed(in.NodeId, func(key nodeKey, _ *object, p *pending) error {
		entries, err := key.share.list(key.name, p != nil)
		if n, _ := fs.node(in.NodeId); err == nil {
			out.Fh = fs.addFile(n, &file{fd: -1, entries: entries})
		}
		return err
	})
}

func (fs *filesystem) ReadDir(_ cancel, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	entries := fs.file(in.Fh).entries
	for i := in.Offset; i < uint64(len(entries)); i++ {
		entry := entries[i]
		if entry.Off = i + 1; !out.AddDirEntry(entry) {
			break
		}
	}
	return fuse.OK
}

func (fs *filesystem) ReleaseDir(in *fuse.ReleaseIn) { fs.release(in.Fh) }
