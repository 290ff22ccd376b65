//go:build linux

package pid1

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// SendPidfd answers Locate. With it the mounter finishes the mounts, and the outer stage makes a cgroup.
func SendPidfd(outer *control.Conn) error {
	pidfd, err := unix.PidfdOpen(os.Getpid(), 0)
	if err != nil {
		return fault.New(fault.FeatureUnavailable, "pidfd_open: %v", err)
	}
	defer control.CloseFDs(pidfd)
	return outer.Send(&control.Locate{}, pidfd)
}
