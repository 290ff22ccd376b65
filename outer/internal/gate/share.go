//go:build linux

package gate

import (
	"cmp"
	"errors"
	"io"
	"path"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gate/rules"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/survey"
)

// share is one gated folder. Its names are relative, and "." is the folder itself.
type share struct {
	rules.Folder
	gate   *Gate
	number int
	root   int
	super  string // for a submodule's folder, the common folder of its repository
	// pending is written under both of the gate's locks, and so may be read under either.
	pending map[string]*pending
	// freshIndexes has, by name, the version of each index that is known to have no stale entry.
	freshIndexes sync.Map
}

func (g *Gate) addShare(folder survey.Gated, dir int) (*share, error) {
	root, err := dup(dir)
	if err != nil {
		return nil, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	s := &share{gate: g, number: len(g.shares), root: root, super: folder.Super, pending: map[string]*pending{}}
	s.Folder = rules.Folder{Path: folder.Path, IsWorktree: folder.IsWorktree, Granted: folder.Granted, Host: host{s}}
	g.shares = append(g.shares, s)
	return s, nil
}

// shareOf returns the innermost share that a host path lies in, or nil.
func (g *Gate) shareOf(hostPath string) (found *share) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, s := range g.shares {
		if plan.Within(hostPath, s.Path) && (found == nil || len(s.Path) > len(found.Path)) {
			found = s
		}
	}
	return found
}

// owner returns the share of the git folder that s is, or belongs to, or nil.
// A repository trusts only its own data: an earlier run may have made any other.
func (s *share) owner() *share {
	if !s.IsWorktree {
		return s
	} else if owner := s.gate.shareOf(s.super); s.super != "" && owner != nil && !owner.IsWorktree {
		return owner
	}
	return nil
}

func (s *share) relative(hostPath string) string {
	return cmp.Or(strings.TrimPrefix(hostPath[len(s.Path):], "/"), ".")
}

func dup(fd int) (int, error) { return unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0) }

// open is the one way in which a name becomes a descriptor. Under O_PATH it opens a symlink itself.
func (s *share) open(name string, flags int, mode uint32) (int, error) {
	how := unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC | unix.O_NOFOLLOW), Mode: uint64(mode), Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS}
	for {
		if fd, err := unix.Openat2(s.root, name, &how); err != unix.EINTR {
			return fd, err
		}
	}
}

// inParent acts on the last part of a name.
func (s *share) inParent(name string, act func(dir int, base string) error) error {
	dir, err := s.open(path.Dir(name), unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer hostfs.Close(dir)
	return act(dir, path.Base(name))
}

func (s *share) unlink(name string, flags int) error {
	return s.inParent(name, func(dir int, base string) error { return unix.Unlinkat(dir, base, flags) })
}

// makeFolders makes a folder and those above it. The host's git removes the ones that it finds empty.
func (s *share) makeFolders(name string) error {
	mkdir := func(dir int, base string) error { return unix.Mkdirat(dir, base, 0o777) }
	err := s.inParent(name, mkdir)
	if err == unix.ENOENT && path.Dir(name) != "." {
		err = cmp.Or(s.makeFolders(path.Dir(name)), s.inParent(name, mkdir))
	}
	if err == unix.EEXIST {
		return nil
	}
	return err
}

// object is an open file, folder or symlink.
type object struct {
	fd int
	unix.Stat_t
}

func describe(fd int, err error) (object, error) {
	o := object{fd: fd}
	if err == nil {
		if err = unix.Fstat(fd, &o.Stat_t); err != nil {
			o.close()
		}
	}
	return o, err
}

func (o *object) close()       { hostfs.Close(o.fd) }
func (o *object) kind() uint32 { return o.Mode & unix.S_IFMT }
func (o *object) id() fileID   { return fileID{o.Dev, o.Ino} }

type fileID struct{ device, inode uint64 }

// version tells one index from the next. It has no ctime, which taking a lock changes.
type version struct {
	fileID
	size, modified int64
}

func (o *object) version() version { return version{o.id(), o.Size, o.Mtim.Nano()} }

// mayChangeUnnoticed reports whether a write that came now could leave the file's ctime as it is.
func (o *object) mayChangeUnnoticed() bool {
	var now unix.Timespec
	wholeSeconds := o.Ctim.Nsec == 0 // As on some filesystems.
	return wholeSeconds || unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) != nil || o.Ctim.Nano() >= now.Nano()
}

// onHost opens the host's object of that name, without reading it.
func (s *share) onHost(name string) (object, error) { return describe(s.open(name, unix.O_PATH, 0)) }

func (s *share) hostHas(name string) bool {
	o, err := s.onHost(name)
	if err == nil {
		o.close()
	}
	return err != unix.ENOENT
}

// reopen opens a regular file for its content. Another type could block, or be a device.
func (o *object) reopen(flags int) (int, error) {
	if o.kind() != unix.S_IFREG {
		return -1, unix.EINVAL
	}
	return unix.Open(hostfs.OfFD(o.fd), flags|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
}

func (o *object) read() ([]byte, error) {
	fd, err := o.reopen(unix.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer hostfs.Close(fd)
	return readAll(fd, o.Size)
}

func writeAll(fd int, data []byte, offset int64) error {
	for len(data) > 0 {
		n, err := unix.Pwrite(fd, data, offset)
		if err != nil || n == 0 {
			return cmp.Or(err, io.ErrShortWrite)
		}
		data, offset = data[n:], offset+int64(n)
	}
	return nil
}

// denied reports a refusal by the rules, and returns what the command is to get.
func (s *share) denied(name string, err error) error {
	refusal, ok := errors.AsType[*rules.Refusal](err)
	if !ok {
		return err
	}
	if folder, _, ok := strings.Cut("/"+name, "/objects/"); ok && refusal.Why == rules.ObjectsStay { // There may be thousands.
		name = folder + "/objects"
	}
	s.gate.hooks.Denied(Denial{Path: path.Join(s.Path, strings.TrimSuffix(name, ".lock")), Why: refusal.Why, Folder: s.Path})
	return unix.EROFS
}
