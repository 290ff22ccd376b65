//go:build linux

package survey

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/plan"
)

// keepGuards adds those guards of the running sandbox that s lacks, unless a granted path lifts them.
// A survey finds some guards through symlinks and settings, which a command may have removed since.
//
// It goes by the rules and not the mounts: a guard has no mount while its folder is read-only anyway.
func (s *Survey) keepGuards(running *Survey, granted []string) error {
	now := s.MountPoints.survey
	guarded, known := map[string]plan.Access{}, len(now.rules)
	for _, r := range now.rules {
		if r.Effect == plan.Guard {
			guarded[r.Source] = max(guarded[r.Source], r.Access)
		}
	}
	for _, r := range running.MountPoints.survey.rules {
		// A held symlink and a gate always have a mount, which plan.Widen keeps.
		if r.Effect != plan.Guard || r.IsLink || r.Gate != plan.NoGate || guarded[r.Source] >= r.Access || isLifted(r, granted) {
			continue
		}
		r.Dest = ""
		now.guardTarget(r.Source, r)
		if kind, ok := running.Reserved[r.Source]; ok {
			s.Reserved[r.Source] = kind
		}
	}
	if len(now.rules) == known {
		return now.look.Err()
	}
	err := cmp.Or(now.buildPlan(), now.look.Err())
	s.Stores.plan, s.Stores.rules = s.Plan, now.rules
	return err
}

// isLifted reports whether the guard's own path is granted. To grant a .git is to grant what is read-only in it too.
func isLifted(guard plan.Rule, granted []string) bool {
	return slices.ContainsFunc(granted, func(name string) bool {
		return name == guard.Source || guard.Access == plan.Read && path.Base(name) == ".git" && plan.Within(guard.Source, name)
	})
}

// matchesOf returns the paths that those of reads which are patterns show.
func (s *Survey) matchesOf(reads []string) (dests []string) {
	for _, r := range s.MountPoints.survey.rules {
		if name, ok := strings.CutPrefix(r.Origin.Name, "--read "); ok && r.Effect == plan.Grant && slices.Contains(reads, name) {
			dests = append(dests, r.Dest)
		}
	}
	return dests
}
