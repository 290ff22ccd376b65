//go:build linux

package mounter

import (
	"cmp"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/handoff"
)

// prepare does the tasks, in the namespace that bubblewrap will copy. It returns a draft's overlays.
//
// Those go over the host's folders here, so that every name of the workspace inside leads
// to the draft, and bubblewrap and the inner stage treat its descriptors like any others.
func prepare(tasks []string, serve bool) (overlays []int, err error) {
	for len(tasks) > 0 && err == nil {
		switch {
		case tasks[0] == handoff.MapUser && len(tasks) >= 3:
			if err, tasks = mapUser(tasks[1], tasks[2]), tasks[3:]; err != nil && !serve && len(tasks) > 0 {
				err = handoff.CannotHold(tasks[0], err)
			} else if err != nil {
				err = fault.New(fault.FeatureUnavailable, "the mounter cannot start: %v", err)
			}
		case tasks[0] == handoff.Overlay && len(tasks) >= 5:
			var overlay int
			overlay, err = coverWithDraft(tasks[1], tasks[2], tasks[3], tasks[4])
			overlays, tasks = append(overlays, overlay), tasks[5:]
		case tasks[0] == handoff.Reopen && len(tasks) >= 3:
			err, tasks = changed(tasks[2], reopen(tasks[1], tasks[2])), tasks[3:]
		default:
			if err = hold(tasks[0]); err != nil {
				err = handoff.CannotHold(tasks[0], err)
			}
			tasks = tasks[1:]
		}
	}
	return overlays, err
}

func mapUser(uid, gid string) error {
	for _, file := range [][2]string{{"setgroups", "deny"}, {"uid_map", uid + " " + uid + " 1"}, {"gid_map", gid + " " + gid + " 1"}} {
		if err := os.WriteFile("/proc/self/"+file[0], []byte(file[1]), 0); err != nil {
			return err
		}
	}
	return nil
}

func coverWithDraft(pinned, root, upper, work string) (int, error) {
	var opened openFolders
	defer opened.close()
	lower := opened.name(unix.AT_FDCWD, root)
	var found, wanted unix.Stat_t
	var host unix.Statfs_t
	if err := cmp.Or(opened.err, unix.Stat(lower, &found), unix.Statfs(lower, &host), unix.Stat("/proc/self/fd/"+pinned, &wanted)); err != nil {
		return -1, changed(root, err)
	} else if found.Dev != wanted.Dev || found.Ino != wanted.Ino {
		return -1, fault.New(fault.PathReplaced, "%s is no longer the folder that was pinned", root)
	}
	overlay, err := newOverlay(&opened, []string{lower}, upper, work)
	if err == nil {
		err = cmp.Or(keepNoExec(overlay, &host), move(overlay, opened.fds[0]))
	}
	if err != nil {
		return -1, fault.New(fault.FeatureUnavailable, "a draft needs an overlay on %s, and the kernel refuses it: %v", root, err)
	}
	return overlay, nil
}

func reopen(number, name string) error {
	target, err := strconv.Atoi(number)
	if err != nil {
		return fmt.Errorf("%s: %w", handoff.Reopen, err)
	}
	fd, err := open(unix.AT_FDCWD, name)
	if err != nil {
		return err
	}
	defer control.CloseFDs(fd)
	return os.NewSyscallError("dup3", unix.Dup3(fd, target, 0))
}

func refreshDraft(overlays []int) (err error) {
	for _, overlay := range overlays {
		err = cmp.Or(err, reconfigure(overlay, false))
	}
	return err
}
