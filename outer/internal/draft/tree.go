//go:build linux

package draft

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
)

// Stat describes what is at a name. The zero value says that nothing is.
type Stat struct {
	Mode  uint32 `json:"mode,omitempty"` // with the type bits
	Inode uint64 `json:"inode,omitempty"`
	Size  int64  `json:"size,omitempty"`
	// Modified and Changed are the mtime and the ctime, in nanoseconds.
	Modified int64 `json:"mtime,omitempty"`
	Changed  int64 `json:"ctime,omitempty"`
}

// StatAt describes an entry of an open folder, or for "" the open object. A whiteout counts as nothing.
func StatAt(dir int, name string) (Stat, error) {
	var st unix.Stat_t
	err := unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH)
	if err == unix.ENOENT || err == nil && st.Mode&unix.S_IFMT == unix.S_IFCHR && st.Rdev == 0 {
		return Stat{}, nil
	}
	return Stat{Mode: st.Mode, Inode: st.Ino, Size: st.Size, Modified: st.Mtim.Nano(), Changed: st.Ctim.Nano()}, err
}

// Type returns the type bits, and Perm the rest.
func (s Stat) Type() uint32 { return s.Mode & unix.S_IFMT }
func (s Stat) Perm() uint32 { return s.Mode &^ unix.S_IFMT }

func (s Stat) Exists() bool    { return s.Mode != 0 }
func (s Stat) IsDir() bool     { return s.Type() == unix.S_IFDIR }
func (s Stat) IsLink() bool    { return s.Type() == unix.S_IFLNK }
func (s Stat) IsRegular() bool { return s.Type() == unix.S_IFREG }

// HasContent is true of a file, and of a symlink, whose content is its target.
func (s Stat) HasContent() bool { return s.IsRegular() || s.IsLink() }

// IsSpecial is true of a socket or a device, which cannot be copied.
func (s Stat) IsSpecial() bool {
	return s.Exists() && !s.HasContent() && !s.IsDir() && s.Type() != unix.S_IFIFO
}

// Tree is an open folder that a sandbox may have written. Its names are
// relative, and "." is the folder itself. It follows no symlink, and enters no other mount.
type Tree struct {
	Path string // canonical
	fd   int
	// keepsModes says that a closed folder or file is an error. Otherwise it is opened to its owner for a moment.
	keepsModes bool
}

// OpenTree opens a canonical path. The Tree must be closed.
func OpenTree(canonical string) (*Tree, error) {
	fd, err := hostfs.Open(canonical, unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return nil, &fs.PathError{Op: "cannot open", Path: canonical, Err: err}
	}
	return &Tree{Path: canonical, fd: fd}, nil
}

// Close may be called on nil.
func (t *Tree) Close() {
	if t != nil {
		hostfs.Close(t.fd)
	}
}

// Abs returns the host's path for a name.
func (t *Tree) Abs(name string) string { return path.Join(t.Path, name) }

func (t *Tree) failed(name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: "cannot read", Path: t.Abs(name), Err: err}
}

func openBeneath(dir int, name string, flags int) (int, error) {
	how := unix.OpenHow{Flags: uint64(flags | unix.O_NOFOLLOW | unix.O_CLOEXEC), Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_NO_XDEV}
	for {
		if fd, err := unix.Openat2(dir, name, &how); err != unix.EINTR {
			return fd, err
		}
	}
}

// Open is open(2) for reading. Under O_PATH it opens a symlink itself.
func (t *Tree) Open(name string, flags int) (int, error) {
	fd, err := openBeneath(t.fd, name, flags)
	if err != unix.EACCES || t.keepsModes || name == "." {
		return fd, err
	}
	parent, err := t.Open(path.Dir(name), unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return -1, err
	}
	defer hostfs.Close(parent)
	err = withPermission(parent, unix.S_IXUSR, func() (err error) {
		fd, err = openBeneath(parent, path.Base(name), unix.O_PATH|flags&unix.O_DIRECTORY)
		return err
	})
	if err != nil || flags&unix.O_PATH != 0 {
		return fd, err
	}
	held := fd
	defer hostfs.Close(held)
	err = withPermission(held, unix.S_IRUSR, func() (err error) {
		fd, err = unix.Open(hostfs.OfFD(held), flags|unix.O_CLOEXEC, 0)
		return err
	})
	return fd, err
}

// withPermission gives an open object's owner a right for as long as act takes.
func withPermission(fd int, right uint32, act func() error) error {
	st, err := StatAt(fd, "")
	if err != nil || st.Mode&right != 0 {
		return cmp.Or(err, act())
	} else if unix.Chmod(hostfs.OfFD(fd), st.Perm()|right) != nil {
		return act()
	}
	return cmp.Or(act(), unix.Chmod(hostfs.OfFD(fd), st.Perm()))
}

// Lstat describes a name. One that leads through a file or a symlink is absent.
func (t *Tree) Lstat(name string) (Stat, error) {
	st, _, err := t.lookup(name)
	return st, err
}

// lookup also says whether there is an entry, which may be a whiteout.
func (t *Tree) lookup(name string) (_ Stat, found bool, _ error) {
	fd, err := t.Open(name, unix.O_PATH)
	if err == unix.ENOENT || err == unix.ENOTDIR || err == unix.ELOOP {
		return Stat{}, false, nil
	} else if err != nil {
		return Stat{}, false, t.failed(name, err)
	}
	defer hostfs.Close(fd)
	st, err := StatAt(fd, "")
	return st, true, t.failed(name, err)
}

// List returns the entries of a folder, sorted.
func (t *Tree) List(name string) ([]string, error) {
	fd, err := t.Open(name, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, t.failed(name, err)
	}
	dir := os.NewFile(uintptr(fd), t.Abs(name))
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	slices.Sort(names)
	return names, err
}

// Content opens a file, or the target of a symlink.
func (t *Tree) Content(name string) (io.ReadCloser, error) {
	fd, err := t.Open(name, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY)
	if err == unix.ELOOP {
		return t.target(name)
	} else if err != nil {
		return nil, t.failed(name, err)
	}
	if st, err := StatAt(fd, ""); err != nil || !st.IsRegular() || unix.SetNonblock(fd, false) != nil {
		hostfs.Close(fd)
		return nil, t.failed(name, cmp.Or[error](err, unix.EINVAL))
	}
	return os.NewFile(uintptr(fd), t.Abs(name)), nil
}

func (t *Tree) target(name string) (io.ReadCloser, error) {
	fd, err := t.Open(name, unix.O_PATH)
	if err != nil {
		return nil, t.failed(name, err)
	}
	defer hostfs.Close(fd)
	target := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(fd, "", target)
	return io.NopCloser(strings.NewReader(string(target[:max(n, 0)]))), t.failed(name, err)
}

// Read returns all of Content, unless that is longer than limit.
func (t *Tree) Read(name string, limit int64) ([]byte, error) {
	content, err := t.Content(name)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	data, err := io.ReadAll(io.LimitReader(content, limit+1))
	if int64(len(data)) > limit {
		return nil, t.failed(name, unix.EFBIG)
	}
	return data, err
}

// hasMark reports whether the overlay has set one of its attributes on a file or folder.
func (t *Tree) hasMark(name, mark string) (bool, error) {
	fd, err := t.Open(name, unix.O_PATH)
	if err != nil {
		return false, t.failed(name, err)
	}
	defer hostfs.Close(fd)
	get := func() error {
		_, err := unix.Getxattr(hostfs.OfFD(fd), "user.overlay."+mark, nil)
		return err
	}
	if err = get(); err == unix.EACCES && !t.keepsModes {
		err = withPermission(fd, unix.S_IRUSR, get)
	}
	if err == unix.ENODATA {
		return false, nil
	}
	return err == nil, t.failed(name, err)
}
