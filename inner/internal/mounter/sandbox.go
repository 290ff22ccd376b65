//go:build linux

package mounter

import (
	"cmp"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
)

// The entries of control.MounterFolder.
const (
	masksEntry = "masks" // the outer stage's folder of masks
	viewEntry  = "view"  // a tmpfs, with a folder for each second view of a writable mount
	gateEntry  = "gate"  // the FUSE filesystem, which is the one writable entry
	emptyEntry = "empty" // what an anchor is a bind of
)

// enter joins the sandbox's mount namespace, and mounts the layers. No command is running yet.
func (s *server) enter(pidfd int, maskFolder string) error {
	folder, err := open(unix.AT_FDCWD, maskFolder)
	if err != nil {
		return err
	}
	masks, err := clone(folder)
	if err != nil {
		return err
	}
	defer control.CloseFDs(folder, masks)
	if err := unix.Setns(pidfd, unix.CLONE_NEWNS); err != nil {
		return os.NewSyscallError("setns", err)
	}
	private, err := newPrivateFolder()
	if err != nil {
		return err
	}
	if err := cmp.Or(restrict(masks), attach(masks, private, masksEntry)); err != nil {
		return err
	}
	if s.views, err = newMount("tmpfs", "mode=0"); err != nil {
		return err
	}
	if err := attach(s.views, private, viewEntry); err != nil {
		return err
	}
	for _, l := range s.layers {
		if err := l.install(); err != nil {
			return err
		}
	}
	s.private = private
	return nil
}

// newPrivateFolder mounts a folder that only a capability can enter.
func newPrivateFolder() (int, error) {
	private, err := newMount("tmpfs", "mode=0")
	if err != nil {
		return -1, err
	}
	err = unix.Mkdir(control.MounterFolder, 0)
	for _, entry := range []string{masksEntry, viewEntry, gateEntry, emptyEntry} {
		err = cmp.Or(err, unix.Mkdirat(private, entry, 0))
	}
	if err = cmp.Or(os.NewSyscallError("mkdir", err), restrict(private)); err != nil {
		return -1, err
	}
	return private, attach(private, unix.AT_FDCWD, control.MounterFolder)
}

func (s *server) protect(order control.Protect) error {
	for _, anchors := range order.Anchors {
		if err := s.anchor(anchors); err != nil {
			return err
		}
	}
	for _, cover := range order.Covers {
		if err := s.cover(cover); err != nil {
			return changed(cover.Dest, err)
		}
	}
	for _, share := range order.Shares {
		if err := s.bindEntry(gateEntry+"/"+share.Name, unix.AT_FDCWD, share.Dest); err != nil {
			return changed(share.Dest, err)
		}
	}
	return nil
}

// openGate opens the device itself, since the kernel mounts only a connection that was opened in this user namespace.
func (s *server) openGate(answer *answer) error {
	connection, err := unix.Openat(s.devices, "fuse", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return &os.PathError{Op: "open", Path: "/dev/fuse", Err: err}
	}
	answer.given = []int{connection}
	mount, err := newMount("fuse", "source=airlock", "fd="+strconv.Itoa(connection), "rootmode=40000",
		"user_id="+strconv.Itoa(os.Geteuid()), "group_id="+strconv.Itoa(os.Getegid()))
	if err != nil {
		return err
	}
	defer control.CloseFDs(mount)
	var st unix.Statx_t // Nobody answers for it yet, so this must ask nothing.
	err = os.NewSyscallError("statx", unix.Statx(mount, "", unix.AT_EMPTY_PATH|unix.AT_STATX_DONT_SYNC, 0, &st))
	answer.Device = unix.Mkdev(st.Dev_major, st.Dev_minor)
	return cmp.Or(err, attach(mount, s.private, gateEntry))
}

// anchor makes folders mount points in a second view, which is out of sight. The kernel
// then refuses to rename them, while rename and link between them still see one mount.
func (s *server) anchor(order control.Anchors) error {
	root, err := open(unix.AT_FDCWD, order.Root)
	if err != nil {
		return changed(order.Root, err)
	}
	view, err := clone(root)
	if control.CloseFDs(root); err != nil {
		return err
	}
	defer control.CloseFDs(view)
	// Not on an earlier view: it would go with that when the host removes a folder.
	s.viewCount++
	point := strconv.Itoa(s.viewCount)
	if err := cmp.Or(os.NewSyscallError("mkdir", unix.Mkdirat(s.views, point, 0)), attach(view, s.views, point)); err != nil {
		return err
	}
	for _, folder := range order.Folders {
		if err := s.bindEntry(emptyEntry, view, "./"+strings.TrimPrefix(folder, order.Root)); err != nil {
			return changed(folder, err)
		}
	}
	return nil
}

func (s *server) cover(order control.Cover) error {
	if order.Mask == "" {
		return bindOnItself(order.Dest, restrict)
	}
	return s.bindEntry(masksEntry+"/"+order.Mask, unix.AT_FDCWD, order.Dest)
}

// bindEntry mounts an entry of the private folder on a name.
func (s *server) bindEntry(entry string, dir int, name string) error {
	source, err := open(s.private, entry)
	if err != nil {
		return err
	}
	mount, err := clone(source)
	if control.CloseFDs(source); err != nil {
		return err
	}
	defer control.CloseFDs(mount)
	return attach(mount, dir, name)
}
