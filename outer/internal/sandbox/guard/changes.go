//go:build linux

package guard

import (
	"cmp"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/shared/fault"
)

// GrantChanged marks a change in what the caller granted. A second attempt
// would grant the replacement, which is for the caller to decide.
type GrantChanged struct{ error }

func (e GrantChanged) Unwrap() error { return e.error }

func errChanged(hostPath string) error {
	return fault.New(fault.PathReplaced, "the host kept changing %s while the sandbox was starting", hostPath).
		WithHint("run again once it is at rest; or grant the path, if it changes often and needs no protection")
}

// CheckMounted returns an error if a guard may have been mounted on another
// object than the one that was recorded.
func (s *Set) CheckMounted() error {
	if err := s.checkMountPoints(false); err != nil {
		return cmp.Or(s.FindChange(), err)
	}
	return nil
}

func (s *Set) checkMountPoints(withSockets bool) error {
	for _, before := range s.mountPoints {
		if before.IsSocket() && !withSockets {
			continue
		}
		if now, err := hostfs.Lstat(before.Path); err != nil || now.ID != before.ID {
			return errChanged(before.Path)
		}
	}
	return nil
}

// FindChange looks for a change on the host that would explain a failed start.
func (s *Set) FindChange() error {
	named := func(m *plan.Mount) bool { return m.Rank == plan.Caller || m.Source == s.survey.Workspace }
	if err := s.checkGrants(named); err != nil {
		return GrantChanged{err}
	}
	if err := s.checkMountPoints(true); err != nil {
		return err
	}
	for name := range s.pins {
		if err := s.pins.Recheck(name, s.survey.Trust.Writable(name)); err != nil {
			return err
		}
	}
	return nil
}

// CheckGrants returns an error if a granted path no longer leads to what was mounted.
func (s *Set) CheckGrants() error {
	s.adding.RLock()
	defer s.adding.RUnlock()
	return s.checkGrants(func(*plan.Mount) bool { return true })
}

func (s *Set) checkGrants(wanted func(*plan.Mount) bool) error {
	for _, m := range s.survey.Plan.Mounts {
		if _, pinned := s.pins[m.Source]; isGrant(m) && wanted(m) && (pinned || !s.survey.Plan.InDraft(m.Source)) {
			if err := s.pins.Recheck(m.Source, m.Access == plan.Write); err != nil {
				return err
			}
		}
	}
	return nil
}

func isGrant(m *plan.Mount) bool {
	return m.Kind == plan.Bind && m.Access <= plan.Read && m.Rank != plan.Profile && m.Rank != plan.Exception && !m.Protects()
}
