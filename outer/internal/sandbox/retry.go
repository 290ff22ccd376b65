//go:build linux

package sandbox

import (
	"errors"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/shared/fault"
)

// maxStarts bounds the attempts to start a sandbox on a host that keeps changing.
const maxStarts = 5

// ShouldRetry reports whether a start that failed with err on this attempt,
// counted from 1, is worth planning again. These codes come only before the
// command is let go.
func ShouldRetry(attempt int, err error) bool {
	return attempt < maxStarts && !errors.As(err, new(grantChanged)) && (errors.Is(err, fault.PathVanished) || errors.Is(err, fault.PathReplaced))
}

// grantChanged marks a change in what the caller granted. A second look would
// grant the replacement, which is for the caller to decide.
type grantChanged struct{ error }

func (e grantChanged) Unwrap() error { return e.error }

func errChanged(hostPath string) error {
	return fault.New(fault.PathReplaced, "the host kept changing %s while the sandbox was starting", hostPath).
		WithHint("run again once it is at rest; or grant the path, if it changes often and needs no protection")
}

// movedMountpoint returns an error if a mount may not sit where it was meant to.
func (s *Sandbox) movedMountpoint(withSockets bool) error {
	for _, before := range s.mountpoints {
		if before.IsSocket() && !withSockets {
			continue
		}
		if now, err := hostfs.Lstat(before.Path); err != nil || now.ID != before.ID {
			return errChanged(before.Path)
		}
	}
	return nil
}

// hostChange looks for a change on the host that would explain a failed start.
func (s *Sandbox) hostChange() error {
	for _, m := range s.spec.Survey.Plan.Mounts {
		if isGrant(m) && (m.Rank == plan.Caller || m.Source == s.spec.Survey.Workspace) {
			if err := s.spec.pins.Recheck(m.Source, m.Access == plan.Write); err != nil {
				return grantChanged{err}
			}
		}
	}
	if err := s.movedMountpoint(true); err != nil {
		return err
	}
	for name := range s.spec.pins {
		if err := s.spec.pins.Recheck(name, s.spec.Survey.Trust.Writable(name)); err != nil {
			return err
		}
	}
	return nil
}
