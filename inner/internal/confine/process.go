//go:build linux

package confine

import (
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// closeInherited keeps every descriptor above 2 from reaching a command.
// Bubblewrap passes on all that it inherits, and one that is open on a host
// folder is a way out. Only those of binds are closed at once. The rest are
// marked close-on-exec, since some are the Go runtime's.
func closeInherited(binds []control.Bind) error {
	pins := map[int]bool{} // Masks share theirs.
	for _, bind := range binds {
		pins[bind.FD] = true
	}
	control.CloseFDs(slices.Collect(maps.Keys(pins))...)
	if unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC) == nil {
		return nil
	}
	// Before Linux 5.11.
	if open, err := os.ReadDir("/proc/self/fd"); err == nil {
		for _, entry := range open {
			if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
				unix.CloseOnExec(fd)
			}
		}
		return nil
	}
	// Nor is there a /proc.
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return fmt.Errorf("cannot find the inherited descriptors: %w", err)
	}
	for fd := uint64(3); fd < limit.Max; fd++ {
		unix.CloseOnExec(int(fd))
	}
	return nil
}

// requireNoPrivileges refuses to go on with any capability, and makes sure
// that the calling thread and its children can never gain one.
func requireNoPrivileges() error {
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
