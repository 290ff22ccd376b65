//go:build linux

package sandbox

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/trust"
	"github.com/airlock/airlock/shared/fault"
)

// spareDescriptors is for all but the pins: streams, locks and the control connection.
const spareDescriptors = 32

// fitDescriptorLimit lets bubblewrap start under a low limit on open files.
// Between fork and exec, Go copies aside each descriptor that is passed under a
// higher number than its own. Pins that lie above all those numbers need no copy.
func fitDescriptorLimit(files map[int]string, pins hostfs.Pins, model trust.Model, mounts int) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return os.NewSyscallError("getrlimit", err)
	}
	passed := len(files) + spareDescriptors
	if uint64(2*passed) <= limit.Cur {
		return nil
	}
	for _, name := range files {
		if _, err := pins.Open(name, model.Writable(name)); err != nil {
			return err
		}
	}
	if needed := passed + len(pins) + spareDescriptors; uint64(needed) > limit.Cur {
		return fault.New(fault.LimitExceeded, "the sandbox's %d mounts need about %d open files, past the limit of %d", mounts, needed, limit.Max).
			WithCause(unix.EMFILE)
	}
	return os.NewSyscallError("fcntl", pins.Renumber(passed))
}
