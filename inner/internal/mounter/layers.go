//go:build linux

package mounter

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
)

// layer is a stack of overlays over one host folder.
type layer struct {
	control.Stack
	overlays []int    // their mounts, the top one first
	unbound  []string // the writable folders that have yet to be mounted
}

// stack builds a layer.
func (s *server) stack(order control.Stack, device *uint64) error {
	l := &layer{Stack: order}
	var opened openFolders
	defer opened.close()

	lower := opened.name(unix.AT_FDCWD, order.Root)
	var host unix.Statfs_t
	if err := cmp.Or(opened.err, os.NewSyscallError("statfs", unix.Statfs(lower, &host))); err != nil {
		return err
	}
	var lowers []string
	for _, masks := range order.Masks {
		lowers = append(lowers, opened.name(s.scratch, masks))
	}
	if order.Upper != "" {
		if err := s.wrap(l, &opened, lower); err != nil {
			return err
		}
		lowers, lower = append(lowers, opened.name(unix.AT_FDCWD, order.Kept)), nameOf(l.overlays[0])
	}
	if err := l.overlay(&opened, append(lowers, lower), order.Upper, order.Work); err != nil {
		return err
	}

	var built unix.Stat_t
	top := l.overlays[0]
	if err := cmp.Or(restrict(top), keepNoExec(top, &host), unix.Fstat(top, &built)); err != nil {
		return err
	}
	l.bindEarly()
	s.layers, *device = append(s.layers, l), built.Dev
	return nil
}

// wrap shows the host's folder through a read-only overlay. The kept writes
// lie within the home, and two lower folders of one overlay may not.
func (s *server) wrap(l *layer, opened *openFolders, host string) error {
	point := "host-" + strconv.Itoa(len(s.layers))
	if err := unix.Mkdirat(s.scratch, point, 0o700); err != nil {
		return os.NewSyscallError("mkdir", err)
	}
	// Such an overlay takes at least two folders, and its own mount point is an empty one.
	if err := l.overlay(opened, []string{opened.name(s.scratch, point), host}, "", ""); err != nil {
		return err
	}
	return attach(l.overlays[0], s.scratch, point)
}

// bindEarly mounts the writable folders while bubblewrap is still at work.
// Before Linux 6.15 a detached mount takes no others, and they are left to install.
func (l *layer) bindEarly() {
	for l.unbound = l.Writable; len(l.unbound) > 0; l.unbound = l.unbound[1:] {
		if below, ok := strings.CutPrefix(l.unbound[0], l.Root+"/"); !ok || bindOnItself(l.overlays[0], below, permitWrites) != nil {
			return
		}
	}
}

// overlay makes the layer's next overlay.
func (l *layer) overlay(opened *openFolders, lowers []string, upper, work string) error {
	mount, err := newOverlay(opened, lowers, upper, work)
	l.overlays = slices.Insert(l.overlays, 0, mount)
	return err
}

func newOverlay(opened *openFolders, lowers []string, upper, work string) (int, error) {
	// With userxattr the kernel follows no redirect, which could lead past a mask.
	options := []string{"userxattr", "index=off", "xino=off", "lowerdir=" + strings.Join(lowers, ":")}
	if upper != "" { // Unless it is volatile, unmounting it syncs the host's whole filesystem.
		options = append(options, "volatile", "upperdir="+opened.name(unix.AT_FDCWD, upper), "workdir="+opened.name(unix.AT_FDCWD, work))
	}
	if opened.err != nil {
		return -1, opened.err
	}
	return newMount("overlay", options...)
}

// openFolders gives folders names that are fit for a mount option, whatever bytes their paths hold.
type openFolders struct {
	fds []int
	err error // the first
}

func (o *openFolders) name(dir int, path string) string {
	fd, err := open(dir, path)
	o.fds, o.err = append(o.fds, fd), cmp.Or(o.err, err)
	return nameOf(fd)
}

func (o *openFolders) close() { control.CloseFDs(o.fds...) }

// install mounts the layer in the sandbox, beneath what bubblewrap has mounted there.
func (l *layer) install() error {
	var moved openFolders
	defer moved.close()
	for _, dest := range l.Moved {
		moved.name(unix.AT_FDCWD, dest)
	}
	if err := cmp.Or(moved.err, attach(l.overlays[0], unix.AT_FDCWD, l.Root)); err != nil {
		return changed(l.Root, err)
	}
	if err := mountWritable(l.unbound); err != nil {
		return err
	}
	for _, folder := range l.ReadOnly {
		if err := bindOnItself(unix.AT_FDCWD, folder, restrict); err != nil {
			return changed(folder, err)
		}
	}
	for i, dest := range l.Moved {
		if err := attach(moved.fds[i], unix.AT_FDCWD, dest); err != nil {
			return changed(dest, err)
		}
	}
	return nil
}

func mountWritable(folders []string) (failure error) {
	for _, folder := range folders {
		failure = cmp.Or(failure, bindOnItself(unix.AT_FDCWD, folder, permitWrites))
	}
	return failure
}

// refresh drops the overlays' unused dentries, with which they would go on
// showing a file that the host has replaced, and missing one that it has made.
func (s *server) refresh(remount []string, busy *[]string) (failure error) {
	var unmounted []string
	for _, folder := range remount {
		var err error = unix.EINVAL
		// Anything else might be the host's own, and must not become writable.
		if slices.ContainsFunc(s.layers, func(l *layer) bool { return slices.Contains(l.Writable, folder) }) {
			err = unix.Unmount(folder, unix.UMOUNT_NOFOLLOW)
		}
		switch err {
		case nil:
			unmounted = append(unmounted, folder)
		case unix.EBUSY:
			*busy = append(*busy, folder)
		default:
			failure = &os.PathError{Op: "unmount", Path: folder, Err: err}
		}
	}
	for _, l := range s.layers {
		// Twice, since a lookup between the two overlays' turns holds on to the lower one's entry.
		for _, overlay := range slices.Concat(l.overlays, l.overlays) {
			failure = cmp.Or(failure, reconfigure(overlay, l.Upper == "" || overlay != l.overlays[0]))
		}
	}
	return cmp.Or(mountWritable(unmounted), failure)
}
