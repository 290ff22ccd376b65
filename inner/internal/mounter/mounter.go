//go:build linux

// Package mounter makes the mounts that bubblewrap cannot, and then becomes
// bubblewrap. It runs outside the sandbox, in a user and a mount namespace of
// its own, and is the only part of Airlock that holds a capability there.
package mounter

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/handoff"
)

// Run takes LINK... -- PROGRAM ARGV... It returns only on failure, which it
// sends to the outer stage in place of the inner stage's answer.
func Run(args []string) error {
	end := slices.Index(args, "--")
	if end < 0 || end+2 >= len(args) {
		return errors.New(handoff.HoldLinks + " takes LINK... -- PROGRAM ARGV... as its arguments")
	}
	runtime.LockOSThread() // Capabilities belong to a thread.
	err := holdAndExec(args[:end], args[end+1], args[end+2:])
	if outer, failed := control.New(handoff.ControlFD); failed == nil {
		_ = outer.Fail(err) // If it is gone, nobody is waiting.
	}
	return err
}

func holdAndExec(links []string, program string, argv []string) error {
	for _, link := range links {
		if err := hold(link); err != nil {
			return handoff.CannotHold(link, err)
		}
	}
	// Bubblewrap refuses to start with one, and exec then drops the rest.
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	return fault.New(fault.BwrapUnusable, "cannot run bubblewrap: %v", syscall.Exec(program, argv, os.Environ()))
}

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
	return act("/proc/self/fd/"+strconv.Itoa(fd), uintptr(fs.Flags&unix.ST_NOEXEC))
}
