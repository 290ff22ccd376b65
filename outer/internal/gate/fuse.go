//go:build linux

package gate

import (
	"errors"
	"os"
	"path"
	"strconv"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/plan"
)

// filesystem turns the kernel's requests about names into calls on a share. It decides nothing.
// It has no hard links, devices, sockets or extended attributes.
type filesystem struct {
	fuse.RawFileSystem
	*Gate
	owner fuse.Owner // The sandbox knows no other.
}

func newFilesystem(g *Gate) *filesystem {
	return &filesystem{fuse.NewDefaultRawFileSystem(), g, fuse.Owner{Uid: uint32(os.Geteuid()), Gid: uint32(os.Getegid())}}
}

type cancel = <-chan struct{}

// trusted is how long the kernel keeps a folder's name, and an open file's attributes.
// It asks again for any other name, and so sees the host's changes at once.
const trusted = time.Second

func status(err error) fuse.Status {
	if err == nil {
		return fuse.OK
	} else if errno, ok := errors.AsType[unix.Errno](err); ok {
		return fuse.Status(errno)
	}
	return fuse.EIO
}

func (fs *filesystem) setAttributes(out *fuse.Attr, key nodeKey, o *object) {
	*out = fuse.Attr{
		Ino: o.Ino, Size: uint64(o.Size), Blocks: uint64(o.Blocks), Blksize: 64 << 10, Mode: o.Mode, Nlink: 1,
		Atime: uint64(o.Atim.Sec), Atimensec: uint32(o.Atim.Nsec),
		Mtime: uint64(o.Mtim.Sec), Mtimensec: uint32(o.Mtim.Nsec),
		Ctime: uint64(o.Ctim.Sec), Ctimensec: uint32(o.Ctim.Nsec),
		Owner: fs.owner,
	}
	if key.share == nil {
		return
	} else if steps, isList := key.share.shownSteps(key.name, o); isList {
		out.Size = uint64(len(steps))
	}
}

// child returns the name of an entry of a folder.
func (fs *filesystem) child(folder uint64, name string) nodeKey {
	_, key := fs.node(folder)
	return nodeKey{key.share, path.Join(key.name, name)}
}

// enter answers with the node for o, whose descriptor it takes over.
func (fs *filesystem) enter(key nodeKey, o *object, out *fuse.EntryOut) *node {
	if fs.setAttributes(&out.Attr, key, o); o.kind() == unix.S_IFDIR {
		out.SetEntryTimeout(trusted)
	} else {
		out.SetAttrTimeout(trusted)
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	n := fs.nodes.lookedUp(key, o)
	out.NodeId = n.id
	return n
}

func (fs *filesystem) Lookup(_ cancel, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	key := fs.child(in.NodeId, name)
	if key.share == nil {
		key = nodeKey{fs.shareNamed(name), "."}
	}
	if key.share == nil || key.share.isHidden(key.name) {
		return fuse.ENOENT
	} else if access, _ := key.share.Access(key.name); access > plan.Read {
		return fuse.EACCES
	}
	o, p, err := key.share.find(key.name)
	if p != nil && err == nil && key.share.dropIfUnlocked(key.name) {
		o.close()
		o, _, err = key.share.find(key.name)
	}
	if err == nil {
		fs.enter(key, &o, out)
	}
	return status(err)
}

func (fs *filesystem) shareNamed(name string) *share {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if number, err := strconv.Atoi(name); err == nil && number >= 0 && number < len(fs.shares) {
		return fs.shares[number]
	}
	return nil
}

func (fs *filesystem) Forget(id, lookups uint64) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.nodes.forget(id, lookups)
}

func (fs *filesystem) GetAttr(_ cancel, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	n, key := fs.node(in.NodeId)
	if key.share == nil {
		fs.setAttributes(&out.Attr, key, &object{Stat_t: unix.Stat_t{Ino: n.id, Mode: unix.S_IFDIR}})
		return fuse.OK
	}
	o, err := fs.reach(n, key)
	if err == nil {
		defer o.close()
		if fs.setAttributes(&out.Attr, key, &o); n.kind != unix.S_IFDIR {
			out.SetTimeout(trusted)
		}
	}
	return status(err)
}

// changeAt runs a change to one name, and reports a refusal.
func (fs *filesystem) changeAt(key nodeKey, act func() error) fuse.Status {
	if key.share == nil {
		return fuse.EROFS
	}
	return status(key.share.denied(key.name, fs.change(act)))
}

func (fs *filesystem) SetAttr(c cancel, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	n, key := fs.node(in.NodeId)
	if in.Valid&fuse.FATTR_UID != 0 && in.Uid != fs.owner.Uid || in.Valid&fuse.FATTR_GID != 0 && in.Gid != fs.owner.Gid {
		return fuse.EPERM
	}
	result := fuse.OK
	if size, ok := in.GetSize(); ok { // That sets the times by itself.
		result = fs.resize(in, key, int64(size))
	} else if in.Valid&(fuse.FATTR_MODE|fuse.FATTR_ATIME|fuse.FATTR_MTIME) != 0 {
		result = fs.changeAt(key, func() error { return setModeAndTimes(n, key, in) })
	}
	if result != fuse.OK {
		return result
	}
	return fs.GetAttr(c, &fuse.GetAttrIn{InHeader: in.InHeader}, out)
}

func setModeAndTimes(n *node, key nodeKey, in *fuse.SetAttrIn) error {
	o, _, err := n.named(key)
	if err == unix.ESTALE && n.isCopy(key) {
		o, _, err = key.share.find(key.name) // Each write to a checked file has replaced it.
	}
	if err != nil {
		return err
	}
	defer o.close()
	if mode, ok := in.GetMode(); ok {
		err = key.share.chmod(key.name, &o, mode)
	}
	if err != nil || in.Valid&(fuse.FATTR_ATIME|fuse.FATTR_MTIME) == 0 {
		return err
	}
	at := func(given, now uint32, seconds uint64, nanoseconds uint32) unix.Timespec {
		if in.Valid&now != 0 {
			return unix.Timespec{Nsec: unix.UTIME_NOW}
		} else if in.Valid&given == 0 {
			return unix.Timespec{Nsec: unix.UTIME_OMIT}
		}
		return unix.Timespec{Sec: int64(seconds), Nsec: int64(nanoseconds)}
	}
	return key.share.touch(key.name, &o, []unix.Timespec{
		at(fuse.FATTR_ATIME, fuse.FATTR_ATIME_NOW, in.Atime, in.Atimensec), at(fuse.FATTR_MTIME, fuse.FATTR_MTIME_NOW, in.Mtime, in.Mtimensec),
	})
}

// makeAt is changeAt for a new name.
func (fs *filesystem) makeAt(c cancel, in *fuse.InHeader, name string, out *fuse.EntryOut, act func(*share, string) error) fuse.Status {
	key := fs.child(in.NodeId, name)
	if result := fs.changeAt(key, func() error { return act(key.share, key.name) }); result != fuse.OK {
		return result
	}
	return fs.Lookup(c, in, name, out)
}

func (fs *filesystem) Mkdir(c cancel, in *fuse.MkdirIn, name string, out *fuse.EntryOut) fuse.Status {
	return fs.makeAt(c, &in.InHeader, name, out, func(s *share, name string) error { return s.mkdir(name, in.Mode&0o7777) })
}

func (fs *filesystem) Symlink(c cancel, in *fuse.InHeader, target, name string, out *fuse.EntryOut) fuse.Status {
	return fs.makeAt(c, in, name, out, func(s *share, name string) error { return s.symlink(target, name) })
}

// Link fails as on a filesystem without hard links, where git renames instead.
func (*filesystem) Link(cancel, *fuse.LinkIn, string, *fuse.EntryOut) fuse.Status { return fuse.EPERM }

func (*filesystem) Mknod(cancel, *fuse.MknodIn, string, *fuse.EntryOut) fuse.Status {
	return fuse.EPERM
}

func (fs *filesystem) Unlink(_ cancel, in *fuse.InHeader, name string) fuse.Status {
	key := fs.child(in.NodeId, name)
	result := fs.changeAt(key, func() error { return key.share.remove(key.name) })
	if result == fuse.OK {
		key.share.explainAbandoned(key.name, in.Pid)
	}
	return result
}

func (fs *filesystem) Rmdir(_ cancel, in *fuse.InHeader, name string) fuse.Status {
	key := fs.child(in.NodeId, name)
	return fs.changeAt(key, func() error { return key.share.rmdir(key.name) })
}

func (fs *filesystem) Rename(_ cancel, in *fuse.RenameIn, oldName, newName string) fuse.Status {
	from, to := fs.child(in.NodeId, oldName), fs.child(in.Newdir, newName)
	if in.Flags&^unix.RENAME_NOREPLACE != 0 || from.share != to.share { // The kernel has seen to that flag.
		return fuse.EINVAL
	}
	return fs.changeAt(from, func() error {
		refused, err := from.share.rename(from.name, to.name)
		if err != nil {
			return from.share.denied(refused, err)
		}
		fs.mu.Lock()
		defer fs.mu.Unlock()
		fs.nodes.rename(from, to)
		return nil
	})
}

// withNamed runs act on a node's object.
func (fs *filesystem) withNamed(id uint64, act func(nodeKey, *object, *pending) error) fuse.Status {
	n, key := fs.node(id)
	if key.share == nil {
		return fuse.EACCES
	}
	o, p, err := n.named(key)
	if err != nil {
		return status(err)
	}
	defer o.close()
	return status(act(key, &o, p))
}

func (fs *filesystem) Readlink(_ cancel, in *fuse.InHeader) (target []byte, result fuse.Status) {
	result = fs.withNamed(in.NodeId, func(_ nodeKey, o *object, p *pending) error {
		if p != nil {
			target = []byte(p.target)
			return nil
		}
		target = make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(o.fd, "", target)
		target = target[:max(n, 0)]
		return err
	})
	return target, result
}

func (fs *filesystem) Access(_ cancel, in *fuse.AccessIn) fuse.Status {
	n, key := fs.node(in.NodeId)
	if key.share == nil {
		return fuse.EACCES
	}
	o, err := fs.reach(n, key)
	if err != nil {
		return status(err)
	}
	defer o.close()
	return status(key.share.access(key.name, &o, in.Mask))
}

func (fs *filesystem) StatFs(_ cancel, in *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	_, key := fs.node(in.NodeId)
	if key.share == nil {
		return fuse.OK
	}
	var st syscall.Statfs_t
	err := syscall.Fstatfs(key.share.root, &st)
	out.FromStatfsT(&st)
	return status(err)
}
