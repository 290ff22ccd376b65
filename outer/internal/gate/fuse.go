//go:build linux

package gate

import (
	"os"
	"path"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gate/fuse"
	"github.com/airlock/airlock/outer/internal/plan"
)

// filesystem turns the kernel's requests about names into calls on a share. It decides nothing.
type filesystem struct {
	*Gate
	uid, gid uint32 // The sandbox knows no other owner.
}

func newFilesystem(g *Gate) *filesystem {
	return &filesystem{g, uint32(os.Geteuid()), uint32(os.Getegid())}
}

// trustedSeconds is how long the kernel keeps a folder's name, and an open file's attributes.
// It asks again for any other name, and so sees the host's changes at once.
const trustedSeconds = 1

func (fs *filesystem) attributes(key nodeKey, o *object) fuse.Attr {
	attr := fuse.Attr{
		Ino: o.Ino, Size: uint64(o.Size), Blocks: uint64(o.Blocks), BlockSize: 64 << 10, Mode: o.Mode, Nlink: 1,
		Atime: uint64(o.Atim.Sec), AtimeNsec: uint32(o.Atim.Nsec),
		Mtime: uint64(o.Mtim.Sec), MtimeNsec: uint32(o.Mtim.Nsec),
		Ctime: uint64(o.Ctim.Sec), CtimeNsec: uint32(o.Ctim.Nsec),
		UID: fs.uid, GID: fs.gid,
	}
	if key.share != nil {
		if steps, isList := key.share.shownSteps(key.name, o); isList {
			attr.Size = uint64(len(steps))
		}
	}
	return attr
}

// child returns the name of an entry of a folder.
func (fs *filesystem) child(folder fuse.NodeID, name string) nodeKey {
	_, key := fs.node(folder)
	return nodeKey{key.share, path.Join(key.name, name)}
}

// enter returns the node for o, whose descriptor it takes over.
func (fs *filesystem) enter(key nodeKey, o *object) (*node, fuse.Entry) {
	entry := fuse.Entry{Attr: fs.attributes(key, o)}
	if o.kind() == unix.S_IFDIR {
		entry.NameSeconds = trustedSeconds
	} else {
		entry.AttrSeconds = trustedSeconds
	}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	n := fs.nodes.lookedUp(key, o)
	entry.Node = n.id
	return n, entry
}

func (fs *filesystem) Lookup(folder fuse.NodeID, name string) (entry fuse.Entry, _ error) {
	key := fs.child(folder, name)
	if key.share == nil {
		key = nodeKey{fs.shareNamed(name), "."}
	}
	if key.share == nil || key.share.isHidden(key.name) {
		return entry, unix.ENOENT
	} else if access, _ := key.share.Access(key.name); access > plan.Read {
		return entry, unix.EACCES
	}
	o, p, err := key.share.find(key.name)
	if p != nil && err == nil && key.share.dropIfUnlocked(key.name) {
		o.close()
		o, _, err = key.share.find(key.name)
	}
	if err == nil {
		_, entry = fs.enter(key, &o)
	}
	return entry, err
}

func (fs *filesystem) shareNamed(name string) *share {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if number, err := strconv.Atoi(name); err == nil && number >= 0 && number < len(fs.shares) {
		return fs.shares[number]
	}
	return nil
}

func (fs *filesystem) Forget(id fuse.NodeID, lookups uint64) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.nodes.forget(id, lookups)
}

func (fs *filesystem) GetAttr(id fuse.NodeID) (out fuse.TimedAttr, _ error) {
	n, key := fs.node(id)
	if key.share == nil {
		out.Attr = fs.attributes(key, &object{Stat_t: unix.Stat_t{Ino: uint64(id), Mode: unix.S_IFDIR}})
		return out, nil
	}
	o, err := fs.reach(n, key)
	if err == nil {
		defer o.close()
		if out.Attr = fs.attributes(key, &o); n.kind != unix.S_IFDIR {
			out.Seconds = trustedSeconds
		}
	}
	return out, err
}

// changeAt runs a change to one name, and reports a refusal.
func (fs *filesystem) changeAt(key nodeKey, act func() error) error {
	if key.share == nil {
		return unix.EROFS
	}
	return key.share.denied(key.name, fs.change(act))
}

func (fs *filesystem) SetAttr(id fuse.NodeID, in *fuse.Change) (_ fuse.TimedAttr, err error) {
	switch n, key := fs.node(id); {
	case in.Has(fuse.FieldUID) && in.UID != fs.uid, in.Has(fuse.FieldGID) && in.GID != fs.gid:
		err = unix.EPERM
	case in.Has(fuse.FieldSize): // That sets the times by itself.
		err = fs.resize(key, in)
	case in.Has(fuse.FieldMode | fuse.FieldAtime | fuse.FieldMtime):
		err = fs.changeAt(key, func() error { return setModeAndTimes(n, key, in) })
	}
	if err != nil {
		return fuse.TimedAttr{}, err
	}
	return fs.GetAttr(id)
}

func setModeAndTimes(n *node, key nodeKey, in *fuse.Change) error {
	o, _, err := n.named(key)
	if err == unix.ESTALE && n.isCopy(key) {
		o, _, err = key.share.find(key.name) // Each write to a checked file has replaced it.
	}
	if err != nil {
		return err
	}
	defer o.close()
	if in.Has(fuse.FieldMode) {
		err = key.share.chmod(key.name, &o, in.Mode&0o7777)
	}
	if err != nil || !in.Has(fuse.FieldAtime|fuse.FieldMtime) {
		return err
	}
	at := func(given, now fuse.Fields, seconds uint64, nanoseconds uint32) unix.Timespec {
		if in.Has(now) {
			return unix.Timespec{Nsec: unix.UTIME_NOW}
		} else if !in.Has(given) {
			return unix.Timespec{Nsec: unix.UTIME_OMIT}
		}
		return unix.Timespec{Sec: int64(seconds), Nsec: int64(nanoseconds)}
	}
	return key.share.touch(key.name, &o, []unix.Timespec{
		at(fuse.FieldAtime, fuse.FieldAtimeNow, in.Atime, in.AtimeNsec), at(fuse.FieldMtime, fuse.FieldMtimeNow, in.Mtime, in.MtimeNsec),
	})
}

// makeAt is changeAt for a new name.
func (fs *filesystem) makeAt(folder fuse.NodeID, name string, act func(*share, string) error) (fuse.Entry, error) {
	key := fs.child(folder, name)
	if err := fs.changeAt(key, func() error { return act(key.share, key.name) }); err != nil {
		return fuse.Entry{}, err
	}
	return fs.Lookup(folder, name)
}

func (fs *filesystem) Mkdir(folder fuse.NodeID, name string, mode uint32) (fuse.Entry, error) {
	return fs.makeAt(folder, name, func(s *share, name string) error { return s.mkdir(name, mode&0o7777) })
}

func (fs *filesystem) Symlink(folder fuse.NodeID, name, target string) (fuse.Entry, error) {
	return fs.makeAt(folder, name, func(s *share, name string) error { return s.symlink(target, name) })
}

func (fs *filesystem) Unlink(folder fuse.NodeID, name string, pid uint32) error {
	key := fs.child(folder, name)
	err := fs.changeAt(key, func() error { return key.share.remove(key.name) })
	if err == nil {
		key.share.explainAbandoned(key.name, pid)
	}
	return err
}

func (fs *filesystem) Rmdir(folder fuse.NodeID, name string) error {
	key := fs.child(folder, name)
	return fs.changeAt(key, func() error { return key.share.rmdir(key.name) })
}

func (fs *filesystem) Rename(folder fuse.NodeID, name string, newFolder fuse.NodeID, newName string, flags uint32) error {
	from, to := fs.child(folder, name), fs.child(newFolder, newName)
	if flags&^unix.RENAME_NOREPLACE != 0 || from.share != to.share { // The kernel has seen to that flag.
		return unix.EINVAL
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
func (fs *filesystem) withNamed(id fuse.NodeID, act func(nodeKey, *object, *pending) error) error {
	n, key := fs.node(id)
	if key.share == nil {
		return unix.EACCES
	}
	o, p, err := n.named(key)
	if err != nil {
		return err
	}
	defer o.close()
	return act(key, &o, p)
}

func (fs *filesystem) Readlink(id fuse.NodeID) (target string, err error) {
	err = fs.withNamed(id, func(_ nodeKey, o *object, p *pending) error {
		if p != nil {
			target = p.target
			return nil
		}
		buffer := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(o.fd, "", buffer)
		target = string(buffer[:max(n, 0)])
		return err
	})
	return target, err
}

func (fs *filesystem) Access(id fuse.NodeID, mask uint32) error {
	n, key := fs.node(id)
	if key.share == nil {
		return unix.EACCES
	}
	o, err := fs.reach(n, key)
	if err != nil {
		return err
	}
	defer o.close()
	return key.share.access(key.name, &o, mask)
}

func (fs *filesystem) Statfs(id fuse.NodeID) (st unix.Statfs_t, err error) {
	if _, key := fs.node(id); key.share != nil {
		err = unix.Fstatfs(key.share.root, &st)
	}
	return st, err
}
