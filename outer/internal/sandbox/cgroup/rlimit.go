//go:build linux

package cgroup

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// CheckRlimit says why RLIMIT_NPROC cannot stand in for the pids controller, if so.
func CheckRlimit() error {
	var system unix.Utsname
	var major, minor int
	if unix.Uname(&system) == nil {
		_, _ = fmt.Sscanf(unix.ByteSliceToString(system.Release[:]), "%d.%d", &major, &minor)
	}
	if major < 5 || major == 5 && minor < 14 {
		return errors.New("only Linux 5.14 and later count processes by user namespace")
	}
	// The host's root owns /proc, whatever its number is in this user namespace.
	var proc unix.Stat_t
	if unix.Stat("/proc", &proc) != nil || int(proc.Uid) == os.Getuid() {
		return errors.New("the kernel exempts root from RLIMIT_NPROC")
	}
	return nil
}
