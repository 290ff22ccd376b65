//go:build linux

// Package mounts proves that bubblewrap built what it was told to.
package mounts

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/denylist"
	"github.com/airlock/airlock/shared/fault"
)

// VerifyBinds checks that each destination is the object that its descriptor
// pins. Bubblewrap turns a descriptor back into a name before it mounts, and
// never checks where the mount ended up.
func VerifyBinds(binds []control.Bind) error {
	for _, bind := range binds {
		var pinned, mounted unix.Stat_t
		if err := unix.Fstat(bind.FD, &pinned); err != nil {
			return mismatch(bind.Dest, "its descriptor is unusable: "+err.Error())
		}
		if err := unix.Lstat(bind.Dest, &mounted); err != nil {
			return mismatch(bind.Dest, err.Error())
		}
		if pinned.Dev != mounted.Dev || pinned.Ino != mounted.Ino {
			return mismatch(bind.Dest, "it is not the pinned object")
		}
		if bind.ReadOnly {
			if err := VerifyReadOnly(bind.Dest); err != nil {
				return err
			}
		}
	}
	return nil
}

// VerifyReadOnly checks that each path is on a read-only mount.
func VerifyReadOnly(paths ...string) error {
	for _, path := range paths {
		var fs unix.Statfs_t
		if unix.Statfs(path, &fs) != nil || fs.Flags&unix.ST_RDONLY == 0 {
			return mismatch(path, "it is not read-only")
		}
	}
	return nil
}

// VerifyAnchors checks that each folder is a mount point, which nothing inside
// can rename. Those mounts are covered by later ones, so stat cannot see them.
func VerifyAnchors(anchors []string) error {
	for _, dir := range anchors {
		// rmdir tells a mount point (EBUSY) from any other folder. It cannot
		// succeed, since an anchor holds the protected path that it is for.
		switch err := unix.Rmdir(dir); {
		case err == unix.EBUSY:
		case (err == unix.EACCES || err == unix.EPERM) && listed(dir): // The parent's mode was judged first.
		default:
			return mismatch(dir, "the folder is not held in place")
		}
	}
	return nil
}

// VerifyLinks checks that each symlink is a mount of its own. Its folder is
// writable, so that shows in its being read-only.
func VerifyLinks(links []string) error {
	for _, link := range links {
		fd, err := unix.Open(link, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err != nil {
			return mismatch(link, err.Error())
		}
		var fs unix.Statfs_t
		err = unix.Fstatfs(fd, &fs)
		if control.CloseFDs(fd); err != nil || fs.Flags&unix.ST_RDONLY == 0 {
			return mismatch(link, "the symlink is not held in place")
		}
	}
	return nil
}

func listed(dir string) bool {
	table, _ := Table()
	return slices.ContainsFunc(table, func(m Entry) bool { return m.Point == dir })
}

// VerifyMasked checks that no path on the deny list is still a socket.
func VerifyMasked(paths []string) error {
	for _, path := range paths {
		var st unix.Stat_t
		switch err := unix.Stat(path, &st); {
		case err == unix.ENOENT, err == unix.ENOTDIR, err == unix.EACCES:
		case err != nil:
			return denylist.Invalid("cannot check %s: %v", path, err)
		case st.Mode&unix.S_IFMT == unix.S_IFSOCK:
			return denylist.Invalid("%s is still a socket", path)
		}
	}
	return nil
}

func mismatch(dest, why string) error {
	return fault.New(fault.MountMismatch, "the mount at %s cannot be trusted: %s", dest, why)
}
