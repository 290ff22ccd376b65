//go:build linux

package mounter

import (
	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
)

// hold mounts a symlink on itself. The kernel neither removes nor renames a
// mount point, and bubblewrap's recursive binds carry the mount along.
func hold(link string) error {
	err := onLink(link, func(name string, _ uintptr) error { return unix.Mount(name, name, "", unix.MS_BIND, "") })
	if err != nil {
		return err
	}
	// With every flag that bubblewrap may want, or it would remount by name and follow the link.
	return onLink(link, func(name string, locked uintptr) error {
		return unix.Mount("", name, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV|locked, "")
	})
}

// onLink calls act with a name that ends on the link itself, not its target,
// and with the flag that a remount in a user namespace must keep.
func onLink(link string, act func(name string, locked uintptr) error) error {
	fd, err := unix.Open(link, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer control.CloseFDs(fd)
	var fs unix.Statfs_t
	if err := unix.Fstatfs(fd, &fs); err != nil {
		return err
	}
	return act(nameOf(fd), uintptr(fs.Flags&unix.ST_NOEXEC))
}
