//go:build linux

package sandbox

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/fault"
)

// spareDescriptors is for all but the pins: streams, locks and the control connection.
const spareDescriptors = 32

// fitDescriptorLimit lets bubblewrap start under a low limit on open files.
// Between fork and exec, Go copies aside each descriptor that is passed under a
// higher number than its own. Pins that lie above all those numbers need no copy.
func (s *Sandbox) fitDescriptorLimit() error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return os.NewSyscallError("getrlimit", err)
	}
	passed := len(s.spec.command.Files) + spareDescriptors
	if uint64(2*passed) <= limit.Cur {
		return nil
	}
	for _, name := range s.spec.command.Files {
		if _, err := s.spec.pins.Open(name, s.spec.Survey.Trust.Writable(name)); err != nil {
			return err
		}
	}
	if needed := passed + len(s.spec.pins) + spareDescriptors; uint64(needed) > limit.Cur {
		return fault.New(fault.LimitExceeded, "the sandbox's %d mounts need about %d open files, past the limit of %d", s.spec.Survey.Plan.Size(), needed, limit.Max).
			WithCause(unix.EMFILE)
	}
	return os.NewSyscallError("fcntl", s.spec.pins.Renumber(passed))
}
