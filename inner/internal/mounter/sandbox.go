//go:build linux

package mounter

import (
	"cmp"
	"maps"
	"os"
	"slices"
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
	if s.sandbox, err = unix.FcntlInt(uintptr(pidfd), unix.F_DUPFD_CLOEXEC, 0); err != nil {
		return os.NewSyscallError("fcntl", err)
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
		if err := s.anchor(unix.AT_FDCWD, anchors.Root, anchors); err != nil {
			return err
		}
	}
	if err := s.coverAll(order.Covers); err != nil {
		return err
	}
	for _, share := range order.Shares {
		if err := s.inEachView(share.Dest, func(dir int, name string) error { return s.bindEntry(gateEntry+"/"+share.Name, dir, name) }); err != nil {
			return err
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
// The order's root is at name in dir.
func (s *server) anchor(dir int, name string, order control.Anchors) error {
	view, err := cloneAt(dir, name)
	if err != nil {
		return changed(order.Root, err)
	}
	defer control.CloseFDs(view)
	if _, err := s.addView(view); err != nil {
		return err
	}
	for _, folder := range order.Folders {
		if err := s.bindEntry(emptyEntry, view, "./"+strings.TrimPrefix(folder, order.Root)); err != nil {
			return changed(folder, err)
		}
	}
	return nil
}

// addView puts a mount out of sight, and returns its name there. Each has an entry of
// its own: on an earlier view it would go with that when the host removes a folder.
func (s *server) addView(mount int) (name string, err error) {
	if s.viewCount++; s.staged != nil {
		s.staged.views = append(s.staged.views, s.viewCount)
	}
	if name = strconv.Itoa(s.viewCount); isFolder(mount) {
		err = unix.Mkdirat(s.views, name, 0)
	} else {
		err = unix.Mknodat(s.views, name, unix.S_IFREG, 0)
	}
	return name, cmp.Or(os.NewSyscallError("mkdir", err), attach(mount, s.views, name))
}

// dropView unmounts a view. One that stays is out of sight all the same.
func dropView(number int) {
	_ = unix.Unmount(control.MounterFolder+"/"+viewEntry+"/"+strconv.Itoa(number), unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
}

// coverAll copies each writable folder first, with the flags that it has before a cover around it takes writes away.
func (s *server) coverAll(covers []control.Cover) (err error) {
	writable := map[string]int{}
	defer func() { control.CloseFDs(slices.Collect(maps.Values(writable))...) }()
	for _, cover := range covers {
		if cover.Writable {
			if writable[cover.Dest], err = cloneAt(unix.AT_FDCWD, cover.Dest); err != nil {
				return changed(cover.Dest, err)
			}
		}
	}
	for _, cover := range covers {
		if cover.Writable {
			err = changed(cover.Dest, attach(writable[cover.Dest], unix.AT_FDCWD, cover.Dest))
		} else {
			err = s.inEachView(cover.Dest, func(dir int, name string) error { return s.cover(cover.Mask, dir, name) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *server) cover(mask string, dir int, name string) error {
	if mask == "" {
		return bindOnItself(dir, name, restrict)
	}
	return s.bindEntry(masksEntry+"/"+mask, dir, name)
}

// bindEntry mounts an entry of the private folder on a name.
func (s *server) bindEntry(entry string, dir int, name string) error {
	mount, err := cloneAt(s.private, entry)
	if err != nil {
		return err
	}
	defer control.CloseFDs(mount)
	return attach(mount, dir, name)
}
