//go:build linux

package confine

import (
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/denylist"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/mountinfo"
)

// verifyMounts checks that bubblewrap and the mounter built what they were told to.
func verifyMounts(setup control.Setup) error {
	for _, bind := range setup.Binds {
		if err := verifyBind(bind); err != nil {
			return err
		}
	}
	for _, cover := range setup.Covers {
		if err := verifyObject(cover); err != nil {
			return err
		}
	}
	for _, layer := range setup.Layers {
		var mounted unix.Stat_t
		if err := unix.Lstat(layer.Dest, &mounted); err != nil || mounted.Dev != layer.Device {
			return mismatch(layer.Dest, "it is not on the filesystem that the mounter made")
		}
	}
	for _, dest := range setup.ReadOnly {
		if !isReadOnly(dest) {
			return mismatch(dest, notReadOnly)
		}
	}
	for _, dir := range setup.Anchors {
		if !isMountPoint(dir) {
			return mismatch(dir, "the folder is not held in place")
		}
	}
	for _, link := range setup.Links {
		// Its folder is writable, so it can be read-only only as a mount of its own.
		if !isReadOnly(link) {
			return mismatch(link, "the symlink is not held in place")
		}
	}
	return nil
}

// verifyBind checks that the destination is the object that the descriptor is
// open on. Bubblewrap turns a descriptor back into a name before it mounts, and
// never checks where the mount ended up.
func verifyBind(bind control.Bind) error {
	var pinned unix.Stat_t
	if err := unix.Fstat(bind.FD, &pinned); err != nil {
		return mismatch(bind.Dest, "its descriptor is unusable: "+err.Error())
	}
	return verifyObject(control.Object{Dest: bind.Dest, Device: pinned.Dev, Inode: pinned.Ino, ReadOnly: bind.ReadOnly})
}

// verifyObject is for an object that someone holds open, so that no other can have its numbers.
func verifyObject(object control.Object) error {
	var mounted unix.Stat_t
	switch err := unix.Lstat(object.Dest, &mounted); {
	case err != nil:
		return mismatch(object.Dest, err.Error())
	case object.Device != 0 && (mounted.Dev != object.Device || mounted.Ino != object.Inode): // No filesystem has the number zero.
		return mismatch(object.Dest, "it is not the pinned object")
	case object.ReadOnly && !isReadOnly(object.Dest):
		return mismatch(object.Dest, notReadOnly)
	default:
		return nil
	}
}

func isReadOnly(path string) bool {
	readOnly, err := mountinfo.IsReadOnly(path)
	return err == nil && readOnly
}

// isMountPoint also sees a mount that a later one covers, which stat cannot.
// dir must not be empty: an anchor holds the protected path that it is for.
func isMountPoint(dir string) bool {
	switch unix.Rmdir(dir) {
	case unix.EBUSY:
		return true
	case unix.EACCES, unix.EPERM: // The kernel checks the parent's mode first.
		table, err := mountinfo.Read()
		return err == nil && slices.ContainsFunc(table, func(m mountinfo.Mount) bool { return m.Point == dir || isInView(table, m.Point, dir) })
	default:
		return false
	}
}

// isInView reports whether a mount point in one of the mounter's views is the same folder as dir.
func isInView(table []mountinfo.Mount, point, dir string) bool {
	const views = control.MounterFolder + "/view/"
	numbered, found := strings.CutPrefix(point, views)
	number, below, _ := strings.Cut(numbered, "/")
	return found && slices.ContainsFunc(table, func(view mountinfo.Mount) bool {
		return view.Point == views+number && view.Device+" "+path.Join(view.Root, below) == locate(table, dir)
	})
}

// locate names the folder beneath a path's own mounts, by its filesystem and its place in that.
func locate(table []mountinfo.Mount, name string) (place string) {
	longest := 0
	for _, m := range table { // Of two on one point, the later covers the other.
		if below, found := strings.CutPrefix(name, strings.TrimSuffix(m.Point, "/")+"/"); found && len(m.Point) >= longest {
			longest, place = len(m.Point), m.Device+" "+path.Join(m.Root, below)
		}
	}
	return place
}

const notReadOnly = "it is not read-only"

func mismatch(dest, why string) error {
	return fault.New(fault.MountMismatch, "the mount at %s cannot be trusted: %s", dest, why)
}

// verifyDenyList checks that no path on the deny list is still a socket, and
// removes the list from the environment.
func verifyDenyList(known []string, required bool) error {
	value, set := os.LookupEnv(denylist.Variable)
	if !set && required {
		return denylist.Invalid("%s is not set", denylist.Variable).WithHint("look for a wrapper round bubblewrap that clears the environment")
	} else if !set {
		return nil
	}
	paths, err := denylist.Decode(value, known)
	if err != nil {
		return err
	}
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
	return os.Unsetenv(denylist.Variable)
}
