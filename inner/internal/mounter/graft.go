//go:build linux

package mounter

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// staging is a grant whose mounts are built, out of the commands' reach.
type staging struct {
	control.Stage
	tops   []int // the mount at the top of each
	points []int // where each goes, or -1 until that is open
	views  []int // the numbers of those that were made for it
	guards []stagedGuard
}

// stagedGuard is a new mount that takes access away, and its name among the views.
type stagedGuard struct {
	control.Graft
	name string
}

// stage builds each tree with all its guards, so that no command ever sees it without one.
// It also opens the mount points, since a command can make that fail, but for those that a mask is still over.
func (s *server) stage(order control.Stage) error {
	s.staged = &staging{Stage: order}
	sources, err := s.cloneFromHost(order.Trees)
	defer func() {
		for _, mount := range sources {
			control.CloseFDs(mount)
		}
	}()
	for _, tree := range order.Trees {
		if err == nil {
			err = s.stageTree(tree, sources)
		}
	}
	if err != nil {
		return err
	}
	s.staged.points = slices.Repeat([]int{-1}, len(order.Trees))
	return s.openMountPoints(s.staged, order.Uncover)
}

// cloneFromHost returns a mount for each host path, by its destination. The sandbox's
// namespace may lack the path or have it read-only, so this goes back to the mounter's own.
func (s *server) cloneFromHost(trees []control.Tree) (mounts map[string]int, err error) {
	if err := unix.Setns(s.ownNamespace, unix.CLONE_NEWNS); err != nil {
		return nil, os.NewSyscallError("setns", err)
	}
	defer func() {
		if unix.Setns(s.sandbox, unix.CLONE_NEWNS) != nil {
			os.Exit(fault.ExitRefused) // No later order may act on the host's names. This ends the sandbox.
		}
	}()
	mounts = map[string]int{}
	for _, tree := range trees {
		for _, graft := range tree.Grafts {
			if graft.Source == "" {
				continue
			}
			mount, err := s.cloneSource(graft)
			if err != nil {
				return mounts, changed(graft.Source, err)
			}
			mounts[graft.Dest] = mount
		}
	}
	return mounts, nil
}

func (s *server) cloneSource(graft control.Graft) (int, error) {
	dir, name := unix.AT_FDCWD, graft.Source
	if rest, ok := strings.CutPrefix(name, "/dev/"); ok { // The scratch covers it.
		dir, name = s.devices, rest
	}
	mount, err := cloneWith(dir, name, linkFlag(graft))
	if err != nil {
		return -1, err
	}
	var st unix.Stat_t
	if err = unix.Fstat(mount, &st); err == nil && graft.Inode != 0 && (st.Dev != graft.Device || st.Ino != graft.Inode) {
		err = fault.New(fault.PathReplaced, "%s is not the object that was pinned", graft.Source).
			WithHint("try again; if its filesystem was mounted after the sandbox started, start that again")
	}
	if err = cmp.Or(err, limit(mount, graft.ReadOnly)); err != nil {
		control.CloseFDs(mount)
		return -1, err
	}
	return mount, nil
}

func linkFlag(graft control.Graft) uint64 {
	if graft.IsLink {
		return unix.O_NOFOLLOW
	}
	return 0
}

func (s *server) stageTree(tree control.Tree, sources map[string]int) error {
	var view string
	for i, graft := range tree.Grafts {
		mount, err := s.mountFor(graft, sources)
		if err != nil {
			return changed(graft.Dest, err)
		}
		name := view + strings.TrimPrefix(graft.Dest, tree.Grafts[0].Dest)
		if i == 0 {
			s.staged.tops = append(s.staged.tops, mount)
			view, err = s.addView(mount)
			name = view
		} else {
			err = attachWith(mount, s.views, name, linkFlag(graft))
			control.CloseFDs(mount)
		}
		if !graft.IsLink && (graft.ReadOnly || graft.Share != "") { // A link is held in every view by a mount in one.
			s.staged.guards = append(s.staged.guards, stagedGuard{graft, name})
		}
		if err == nil && len(graft.Anchors) > 0 {
			err = s.anchor(s.views, name, control.Anchors{Root: graft.Dest, Folders: graft.Anchors})
		}
		if err != nil {
			return changed(graft.Dest, err)
		}
	}
	return nil
}

func (s *server) mountFor(graft control.Graft, sources map[string]int) (int, error) {
	switch {
	case graft.Source != "":
		defer delete(sources, graft.Dest)
		return sources[graft.Dest], nil
	case graft.Mask != "":
		return cloneAt(s.private, masksEntry+"/"+graft.Mask)
	case graft.Share != "":
		return cloneAt(s.private, gateEntry+"/"+graft.Share)
	default:
		return cloneWith(unix.AT_FDCWD, graft.Dest, linkFlag(graft))
	}
}
