//go:build linux

// Package hostfs looks at host paths that a sandbox may have tampered with.
//
// Lookup finds the canonical name and says which symlinks led there, so that
// the caller can decide whether to trust them. Open then takes that name and follows none.
package hostfs

import (
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/symlink"
)

// Entry is what a name led to.
type Entry struct {
	Path   string   // canonical; from the first missing part on, as it was written
	Links  []string // the canonical names of the symlinks that were followed
	Exists bool
	Mode   uint32 // with the type bits
	Owner  uint32
	Group  uint32
	ID     ID
	Size   int64
	// Modified and Changed are the mtime and the ctime, in nanoseconds. No sandbox can set the latter.
	Modified, Changed int64
}

// ID tells an object from a later one with its name, and even its inode number.
type ID struct {
	Device, Inode uint64
	Birth         int64 // zero where the filesystem keeps none
}

// IsDir reports whether the entry is an existing folder.
func (e Entry) IsDir() bool { return e.Mode&unix.S_IFMT == unix.S_IFDIR }

// IsLink reports whether the entry is a symlink, which Lookup never ends on.
func (e Entry) IsLink() bool { return e.Mode&unix.S_IFMT == unix.S_IFLNK }

// IsSocket reports whether the entry is an existing socket.
func (e Entry) IsSocket() bool { return e.Mode&unix.S_IFMT == unix.S_IFSOCK }

// IsDevice reports whether the entry is an existing device node.
func (e Entry) IsDevice() bool {
	return e.Mode&unix.S_IFMT == unix.S_IFCHR || e.Mode&unix.S_IFMT == unix.S_IFBLK
}

// IsRegular reports whether the entry is an existing ordinary file.
func (e Entry) IsRegular() bool { return e.Mode&unix.S_IFMT == unix.S_IFREG }

// Mine reports whether this process's user owns the entry, and so can change its mode.
func (e Entry) Mine() bool { return e.Exists && int(e.Owner) == os.Geteuid() }

// ModeLetsIn reports whether this process's user could enter the folder without a capability.
func (e Entry) ModeLetsIn() bool {
	if e.Mine() {
		return e.Mode&unix.S_IXUSR != 0
	}
	if groups, _ := os.Getgroups(); slices.Contains(append(groups, os.Getegid()), int(e.Group)) {
		return e.Mode&unix.S_IXGRP != 0
	}
	return e.Mode&unix.S_IXOTH != 0
}

// Lookup resolves an absolute name. That it is missing is not an error.
func Lookup(name string) (Entry, error) {
	// Most names have no symlink in them, and then one call settles it.
	fd, err := openWithoutLinks(name, unix.O_PATH)
	switch {
	case err == nil:
		defer Close(fd)
		return describe(fd, "", path.Clean(name))
	case err == unix.ENOENT && !strings.Contains(name, "/.."):
		return Entry{Path: path.Clean(name)}, nil
	default:
		return walk(name)
	}
}

func walk(name string) (Entry, error) {
	walked, err := symlink.Walk(name, true, readlink)
	entry := Entry{Path: walked.Path()}
	switch err {
	case nil:
		entry, err = Lstat(entry.Path)
	case unix.ELOOP:
		entry.Path = walked.Reached
	}
	entry.Links = walked.Links
	return entry, err
}

// readlink lets a walk go on past what is missing, since ".." may lead back out of it.
func readlink(dir, name string) (string, error) {
	target, err := os.Readlink(path.Join(dir, name))
	switch err := errors.Unwrap(err); err {
	case unix.EINVAL, unix.ENOENT, unix.ENOTDIR:
		return "", nil
	default:
		return target, err
	}
}

// Lstat describes a name without following a symlink in its last place.
func Lstat(name string) (Entry, error) {
	entry, err := describe(unix.AT_FDCWD, name, name)
	if err == unix.ENOENT || err == unix.ENOTDIR {
		err = nil
	}
	return entry, err
}

// Fstat describes an open file.
func Fstat(fd int) (Entry, error) { return describe(fd, "", "") }

func describe(dir int, name, canonical string) (Entry, error) {
	const want = unix.STATX_TYPE | unix.STATX_MODE | unix.STATX_UID | unix.STATX_GID | unix.STATX_INO | unix.STATX_BTIME |
		unix.STATX_SIZE | unix.STATX_MTIME | unix.STATX_CTIME
	var st unix.Statx_t
	if err := unix.Statx(dir, name, unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW, want, &st); err != nil {
		return Entry{Path: canonical}, err
	}
	id := ID{Device: unix.Mkdev(st.Dev_major, st.Dev_minor), Inode: st.Ino}
	if st.Mask&unix.STATX_BTIME != 0 {
		id.Birth = nanoseconds(st.Btime)
	}
	return Entry{
		Path: canonical, Exists: true, Mode: uint32(st.Mode), Owner: st.Uid, Group: st.Gid, ID: id,
		Size: int64(st.Size), Modified: nanoseconds(st.Mtime), Changed: nanoseconds(st.Ctime),
	}, nil
}

func nanoseconds(t unix.StatxTimestamp) int64 { return t.Sec*1e9 + int64(t.Nsec) }

// StillNames reports whether name leads to the open file. Whoever locks a file
// that its last holder may have removed has to ask.
func StillNames(name string, fd int) bool {
	named, err := Lstat(name)
	open, openErr := Fstat(fd)
	return err == nil && openErr == nil && named.Exists && named.ID == open.ID
}

// SameFile reports whether two descriptors are open on one object.
func SameFile(fd, other int) bool {
	first, err := Fstat(fd)
	second, otherErr := Fstat(other)
	return err == nil && otherErr == nil && first.ID == second.ID
}
