//go:build linux

// Package process prepares this process to run commands, and runs them.
package process

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/fault"
)

// Unprivileged refuses to go on with any capability, and makes sure that the
// calling thread and its children can never gain one.
func Unprivileged() error {
	var sets [2]unix.CapUserData
	if err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0]); err != nil {
		return fmt.Errorf("cannot read this process's capabilities: %w", err)
	}
	if sets[0].Permitted|sets[1].Permitted != 0 {
		return fault.New(fault.SetupFailed, "the inner stage holds capabilities, with which the command could undo the mounts").
			WithHint("give bubblewrap --unshare-user --cap-drop ALL")
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("cannot set no_new_privs: %w", err)
	}
	return nil
}

// Undumpable keeps commands, which have the same user, out of this process's
// memory and descriptors.
func Undumpable() error {
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("cannot make this process undumpable: %w", err)
	}
	return nil
}
