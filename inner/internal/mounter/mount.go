//go:build linux

package mounter

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
)

// The kernel's calls for mounts. A mount is made and set up while it is
// detached, so no process ever sees it with other flags.

// open names an object. A symlink anywhere on the way is an error.
func open(dir int, name string) (int, error) { return openWith(dir, name, 0) }

// openWith can, with O_NOFOLLOW, name a symlink itself.
func openWith(dir int, name string, flags uint64) (int, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC | flags, Resolve: unix.RESOLVE_NO_SYMLINKS}
	for {
		fd, err := unix.Openat2(dir, name, &how)
		if err == nil {
			return fd, nil
		} else if err != unix.EINTR {
			return -1, &os.PathError{Op: "open", Path: name, Err: err}
		}
	}
}

func nameOf(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// newMount makes a filesystem, with options as KEY or KEY=VALUE.
func newMount(kind string, options ...string) (mount int, err error) {
	context, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, os.NewSyscallError("fsopen "+kind, err)
	}
	defer control.CloseFDs(context)
	for i := 0; i < len(options) && err == nil; i++ {
		if key, value, valued := strings.Cut(options[i], "="); valued {
			err = unix.FsconfigSetString(context, key, value)
		} else {
			err = unix.FsconfigSetFlag(context, key)
		}
	}
	if err == nil {
		err = unix.FsconfigCreate(context)
	}
	if err == nil {
		mount, err = unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV)
	}
	return mount, os.NewSyscallError("mount "+kind, err)
}

// reconfigure changes nothing about a filesystem, but makes it drop its unused dentries.
func reconfigure(mount int, readOnly bool) error {
	context, err := unix.Fspick(mount, "", unix.FSPICK_CLOEXEC|unix.FSPICK_EMPTY_PATH)
	if err != nil {
		return os.NewSyscallError("fspick", err)
	}
	defer control.CloseFDs(context)
	if readOnly {
		err = unix.FsconfigSetFlag(context, "ro")
	}
	if err == nil {
		err = unix.FsconfigReconfigure(context)
	}
	return os.NewSyscallError("fsconfig", err)
}

// clone makes a detached bind of an object, with the mounts below it.
func clone(object int) (int, error) {
	mount, err := unix.OpenTree(object, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
	return mount, os.NewSyscallError("open_tree", err)
}

// cloneAt is clone for a name.
func cloneAt(dir int, name string) (int, error) { return cloneWith(dir, name, 0) }

func cloneWith(dir int, name string, flags uint64) (int, error) {
	object, err := openWith(dir, name, flags)
	if err != nil {
		return -1, err
	}
	defer control.CloseFDs(object)
	return clone(object)
}

func isFolder(fd int) bool {
	var st unix.Stat_t
	return unix.Fstat(fd, &st) == nil && st.Mode&unix.S_IFMT == unix.S_IFDIR
}

// limit gives a mount, and those below it, the flags that bubblewrap gives a bind.
func limit(mount int, readOnly bool) error {
	attr := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV}
	if readOnly {
		attr.Attr_set |= unix.MOUNT_ATTR_RDONLY
	}
	return os.NewSyscallError("mount_setattr", unix.MountSetattr(mount, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &attr))
}

// restrict makes a mount read-only, and those below it.
func restrict(mount int) error { return limit(mount, true) }

// permitWrites undoes the first of that, for one mount.
func permitWrites(mount int) error {
	attr := unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY}
	return os.NewSyscallError("mount_setattr", unix.MountSetattr(mount, "", unix.AT_EMPTY_PATH, &attr))
}

// keepNoExec gives an overlay that flag of the filesystem beneath it.
func keepNoExec(mount int, host *unix.Statfs_t) error {
	attr := unix.MountAttr{Attr_set: uint64(host.Flags & unix.ST_NOEXEC)} // The same bit as MOUNT_ATTR_NOEXEC.
	return os.NewSyscallError("mount_setattr", unix.MountSetattr(mount, "", unix.AT_EMPTY_PATH, &attr))
}

// attach puts a mount, detached or not, on a name.
func attach(mount, dir int, name string) error { return attachWith(mount, dir, name, 0) }

func attachWith(mount, dir int, name string, flags uint64) error {
	point, err := openWith(dir, name, flags)
	if err != nil {
		return err
	}
	defer control.CloseFDs(point)
	return move(mount, point)
}

func move(mount, point int) error {
	return os.NewSyscallError("move_mount", unix.MoveMount(mount, "", point, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH))
}

// bindOnItself changes the flags of one folder or file.
func bindOnItself(dir int, name string, adjust func(mount int) error) error {
	object, err := open(dir, name)
	if err != nil {
		return err
	}
	defer control.CloseFDs(object)
	mount, err := clone(object)
	if err != nil {
		return err
	}
	defer control.CloseFDs(mount)
	if err := adjust(mount); err != nil {
		return err
	}
	return move(mount, object)
}
