//go:build linux

package survey

import (
	"slices"

	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/mountinfo"
)

// guardCgroups keeps a command that is under limits from changing them, or moving out of its cgroup.
func (s *surveyor) guardCgroups() error {
	if !s.options.Limited {
		return nil
	}
	table, err := mountinfo.Read()
	s.look.Fail(mountinfo.File, err)
	for _, m := range table {
		if m.Type != "cgroup2" || mountAt(table, m.Point) != m {
			continue
		}
		given := slices.IndexFunc(s.scope.grants, func(g grant) bool { return g.writable && plan.Within(g.Path, m.Point) })
		if given < 0 {
			s.guard(m.Point, plan.Rule{Access: plan.Read, Rank: plan.Essential, Origin: plan.Origin{Name: "the limits"}})
		} else if policy.LimitsOf(*s.policy).BindProcesses() {
			return fault.New(fault.PolicyInvalid, "%s would let a command change its own limits", s.scope.grants[given].flag).
				WithHint("drop it, or drop --memory, --cpus and --pids")
		} else {
			s.warn("%s lets a command change the default limits", s.scope.grants[given].flag)
		}
	}
	return nil
}
