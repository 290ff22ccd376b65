//go:build linux

package mounter

import (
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

// commit moves the staged trees into place. Until it mounts the first, a failure puts the masks back.
func (s *server) commit(order control.Commit) (err error) {
	staged := s.staged
	defer func() {
		control.CloseFDs(slices.Concat(staged.tops, staged.points)...)
		if s.staged = nil; order.Discard || err != nil && !errors.Is(err, fault.ProtectionLost) {
			for _, number := range staged.views {
				dropView(number)
			}
		}
	}()
	if order.Discard {
		return nil
	}
	var masks []covered
	defer func() {
		for _, mask := range masks {
			control.CloseFDs(mask.fd)
		}
	}()
	if err = s.uncover(staged.Uncover, &masks); err == nil {
		err = s.openMountPoints(staged, nil)
	}
	if err != nil {
		for _, mask := range masks {
			if failed := attach(mask.fd, unix.AT_FDCWD, mask.dest); failed != nil {
				return fault.New(fault.ProtectionLost, "%s could not be hidden again: %v", mask.dest, failed)
			}
		}
		return err
	}
	for i, tree := range staged.Trees {
		s.covered = append(s.covered, covered{tree.Grafts[0].Dest, staged.points[i]})
	}
	points := staged.points
	staged.points = nil
	for _, guard := range staged.guards {
		if err := s.inCoveredViews(guard.Dest, func(dir int, name string) error { return s.repeat(guard, dir, name) }); err != nil {
			return fault.New(fault.ProtectionLost, "%s could not be protected from the commands that are running: %v", guard.Dest, err)
		}
	}
	for i, tree := range staged.Trees {
		// A tree is never taken out again: that would part it from its guards, with a command in it.
		if err := move(staged.tops[i], points[i]); err != nil {
			return fault.New(fault.ProtectionLost, "%s could not be mounted: %v", tree.Grafts[0].Dest, err)
		}
	}
	return nil
}

// repeat mounts a copy of a staged guard on a name, unless it would take nothing away there.
func (s *server) repeat(guard stagedGuard, dir int, name string) error {
	point, err := open(dir, name)
	if errors.Is(err, unix.EACCES) { // No command gets further than the mounter.
		return nil
	} else if err != nil {
		return err
	}
	defer control.CloseFDs(point)
	mount, err := cloneAt(s.views, guard.name)
	if err != nil {
		return err
	}
	defer control.CloseFDs(mount)
	if guard.Mask == "" && isReadOnly(point) || isFolder(point) != isFolder(mount) {
		return nil
	}
	return move(mount, point)
}

func isReadOnly(fd int) bool {
	var st unix.Statfs_t
	return unix.Fstatfs(fd, &st) == nil && st.Flags&unix.ST_RDONLY != 0
}

// uncover unmounts masks, and has the layers show what they have there. It adds a copy of each to copies.
// A mask by name has no mount, and is gone by now.
func (s *server) uncover(dests []string, copies *[]covered) error {
	for _, dest := range dests {
		mask, err := cloneAt(unix.AT_FDCWD, dest)
		if isChange(err) {
			continue // No mount is there: it would hold its name in place.
		} else if err != nil {
			return err
		}
		unmounted := -1
		for ; err == nil; unmounted++ { // An earlier grant may have put one on another.
			err = unix.Unmount(dest, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
		}
		if unmounted > 0 {
			*copies = append(*copies, covered{dest, mask})
		} else {
			control.CloseFDs(mask)
		}
		if err != unix.EINVAL {
			return &os.PathError{Op: "unmount", Path: dest, Err: err}
		}
		s.covered = slices.DeleteFunc(s.covered, func(old covered) bool {
			forget := unmounted > 0 && within(old.dest, dest)
			if forget { // It would keep the layer from forgetting the name.
				control.CloseFDs(old.fd)
			}
			return forget
		})
	}
	return s.refresh(nil, nil)
}

func within(name, dir string) bool { return strings.HasPrefix(name+"/", dir+"/") }

// openMountPoints opens those that are not yet open, and lie under none of the masks.
func (s *server) openMountPoints(staged *staging, masks []string) (err error) {
	for i, tree := range staged.Trees {
		dest := tree.Grafts[0].Dest
		if staged.points[i] >= 0 || slices.ContainsFunc(masks, func(mask string) bool { return within(dest, mask) }) {
			continue
		}
		if staged.points[i], err = s.openMountPoint(tree, isFolder(staged.tops[i])); isChange(err) {
			return fault.New(fault.PathReplaced, "%s is not inside the sandbox what it is on the host: %v", dest, err).
				WithHint("a command may have put something else there; remove that, or start the sandbox with the flag")
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (s *server) openMountPoint(tree control.Tree, asFolder bool) (point int, err error) {
	top := tree.Grafts[0]
	if tree.Tmpfs != "" {
		err = makeMountPoint(tree.Tmpfs, top.Dest, asFolder)
	}
	if err == nil && len(tree.Anchors.Folders) > 0 {
		err = s.anchor(unix.AT_FDCWD, tree.Anchors.Root, tree.Anchors)
	}
	if err != nil {
		return -1, err
	}
	if point, err = openWith(unix.AT_FDCWD, top.Dest, linkFlag(top)); err == nil && isFolder(point) != asFolder {
		err = unix.ENOTDIR
	}
	return point, err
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
	return s.inCoveredViews(dest, mount)
}

func (s *server) inCoveredViews(dest string, mount func(dir int, name string) error) error {
	for _, old := range s.covered {
		if name, ok := strings.CutPrefix(dest, old.dest+"/"); ok {
			if err := mount(old.fd, name); err != nil && !isChange(err) { // Else it does not show there.
				return err
			}
		}
	}
	return nil
}
