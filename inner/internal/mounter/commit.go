//go:build linux

package mounter

import (
	"cmp"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// covered is a folder as the sandbox had it before a grant. A process may still be in it.
type covered struct {
	dest string
	fd   int
}

// commit moves the staged trees into place. It first does all that can fail without changing what commands see.
func (s *server) commit(order control.Commit) (err error) {
	staged := s.staged
	defer func() {
		control.CloseFDs(staged.tops...)
		if s.staged = nil; order.Discard || err != nil && !errors.Is(err, fault.ProtectionLost) {
			for _, number := range staged.views {
				dropView(number)
			}
		}
	}()
	if order.Discard {
		return nil
	}
	var masks, points openFolders
	defer masks.close()
	if err = s.uncover(staged.Uncover, &masks); err == nil {
		err = s.openMountPoints(staged, &points)
	}
	if err != nil {
		points.close()
		for i, mask := range masks.fds {
			if failed := attach(mask, unix.AT_FDCWD, staged.Uncover[i]); failed != nil {
				return fault.New(fault.ProtectionLost, "%s could not be hidden again: %v", staged.Uncover[i], failed)
			}
		}
		return err
	}
	for i, tree := range staged.Trees {
		// A tree is never taken out again: that would part it from its guards, with a command in it.
		dest := tree.Grafts[0].Dest
		if err := move(staged.tops[i], points.fds[i]); err != nil {
			return fault.New(fault.ProtectionLost, "%s could not be mounted: %v", dest, err)
		}
		s.covered = append(s.covered, covered{dest, points.fds[i]})
	}
	return nil
}

// uncover unmounts masks, and has the layers show what they have there. It adds a copy of each to copies.
func (s *server) uncover(dests []string, copies *openFolders) error {
	for _, dest := range dests {
		mask, err := cloneAt(unix.AT_FDCWD, dest)
		if err != nil {
			return changed(dest, err)
		}
		copies.fds = append(copies.fds, mask)
		for err == nil { // An earlier grant may have put one on another.
			err = unix.Unmount(dest, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
		}
		if err != unix.EINVAL {
			return &os.PathError{Op: "unmount", Path: dest, Err: err}
		}
		s.covered = slices.DeleteFunc(s.covered, func(old covered) bool {
			within := strings.HasPrefix(old.dest+"/", dest+"/")
			if within { // It would keep the layer from forgetting the name.
				control.CloseFDs(old.fd)
			}
			return within
		})
	}
	return s.refresh(nil, nil)
}

func (s *server) openMountPoints(staged *staging, points *openFolders) error {
	for i, tree := range staged.Trees {
		dest := tree.Grafts[0].Dest
		if tree.Tmpfs != "" {
			points.err = makeMountPoint(tree.Tmpfs, dest, isFolder(staged.tops[i]))
		}
		if points.err == nil && len(tree.Anchors.Folders) > 0 {
			points.err = s.anchor(unix.AT_FDCWD, tree.Anchors.Root, tree.Anchors)
		}
		point, err := openWith(unix.AT_FDCWD, dest, linkFlag(tree.Grafts[0]))
		if err == nil && isFolder(point) != isFolder(staged.tops[i]) {
			err = unix.ENOTDIR
		}
		if points.fds, points.err = append(points.fds, point), cmp.Or(points.err, err); isChange(points.err) {
			return fault.New(fault.PathReplaced, "%s is not inside the sandbox what it is on the host: %v", dest, points.err).
				WithHint("a command may have put something else there; remove that, or start the sandbox with the flag")
		} else if points.err != nil {
			return points.err
		}
	}
	return nil
}

// makeMountPoint makes dest in a tmpfs of the sandbox's, through a second mount of that, which is writable.
func makeMountPoint(tmpfs, dest string, asFolder bool) error {
	mount, err := cloneAt(unix.AT_FDCWD, tmpfs)
	if err != nil {
		return err
	}
	defer control.CloseFDs(mount)
	if err := permitWrites(mount); err != nil {
		return err
	}
	parts := strings.Split(strings.TrimPrefix(dest[len(tmpfs):], "/"), "/")
	for i, part := range parts {
		dir, err := open(mount, "./"+path.Join(parts[:i]...))
		if err != nil {
			return err
		}
		if asFolder || i < len(parts)-1 {
			err = unix.Mkdirat(dir, part, 0o755)
		} else {
			err = unix.Mknodat(dir, part, unix.S_IFREG|0o444, 0)
		}
		if control.CloseFDs(dir); err != nil && err != unix.EEXIST {
			return &os.PathError{Op: "create", Path: dest, Err: err}
		}
	}
	return nil
}

// inEachView mounts on dest, and on the same name in each folder that a grant has covered.
func (s *server) inEachView(dest string, mount func(dir int, name string) error) error {
	if err := mount(unix.AT_FDCWD, dest); err != nil {
		return changed(dest, err)
	}
	for _, old := range s.covered {
		if name, ok := strings.CutPrefix(dest, old.dest+"/"); ok {
			if err := mount(old.fd, name); err != nil && !isChange(err) { // Else it does not show there.
				return err
			}
		}
	}
	return nil
}
