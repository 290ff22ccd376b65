//go:build linux

package process

import (
	"fmt"
	"math"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// SealDescriptors keeps every descriptor above 2 from reaching a command.
// Bubblewrap passes on all that it inherits, and one that is open on a host
// folder is a way out. They are marked, not closed: some are the Go runtime's.
func SealDescriptors() error {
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

// fileTable lays fds out by their target numbers, for ForkExec.
func fileTable(fds, targets []int) ([]uintptr, error) {
	if len(fds) != len(targets) {
		return nil, fmt.Errorf("received %d descriptors for %d numbers", len(fds), len(targets))
	}
	const closed = ^uintptr(0)
	table := []uintptr{closed, closed, closed}
	for i, target := range targets {
		if target < 0 || target >= 1<<20 {
			return nil, fmt.Errorf("descriptor %d is out of range", target)
		}
		for len(table) <= target {
			table = append(table, closed)
		}
		table[target] = uintptr(fds[i])
	}
	return table, nil
}
