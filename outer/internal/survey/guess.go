//go:build linux

package survey

import (
	"cmp"
	"context"
	"slices"

	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/survey/git"
	"github.com/airlock/airlock/shared/mountinfo"
)

// Guess quickly returns a survey in which bubblewrap's share is most likely that of Take's, or else nil.
// It protects next to nothing, and no command may run by it.
func Guess(ctx context.Context, scope *Scope, options Options) *Survey {
	s := newSurveyor(ctx, scope, options)
	// Only Take checks the way to a --mount's destination, where bubblewrap would follow a symlink and create what is missing.
	if len(s.policy.Mounts) > 0 || s.mayNeedGitMounts() {
		return nil
	}
	s.out.MountPoints = &MountPoints{survey: s, listable: map[string]bool{}}
	for _, step := range []func() error{s.addProfile, s.addGrants, s.addDevices, s.guardSockets, s.addRuntimeDir, s.addAgent, s.buildPlan, s.guessHome} {
		if cmp.Or(step(), s.look.Err()) != nil {
			return nil
		}
	}
	if slices.ContainsFunc(s.out.Plan.Mounts, needsPreparation) {
		return nil
	}
	s.out.Policy, s.out.Trust = s.scope.canonical, s.scope.Trust
	return s.out
}

// mayNeedGitMounts reports whether the workspace's repository begins above it, or is to be written elsewhere.
func (s *surveyor) mayNeedGitMounts() bool {
	repo, found := git.Enclosing(s.scope.workspace)
	return found && !s.scope.holdsHome(repo.Top) && (repo.Top != s.scope.workspace || repo.Dir != repo.DotGit() && s.policy.Git == policy.GitCommit)
}

// guessHome fails where the tool caches would stand in for layers.
func (s *surveyor) guessHome() (err error) {
	if s.strict() {
		return nil
	} else if s.mounts, err = mountinfo.Read(); err != nil {
		return err
	} else if err := s.checkLayers(); err != nil {
		return err
	}
	return cmp.Or(s.addHomeLayer(), s.buildPlan())
}

// needsPreparation is true of a mask, which is yet to be made, and of a mount point that bubblewrap could create on the host.
func needsPreparation(m *plan.Mount) bool {
	return m.Maker == plan.ByBubblewrap && (m.IsMask() || m.Parent != nil && m.Parent.Kind == plan.Bind && m.Parent.Access == plan.Write)
}
