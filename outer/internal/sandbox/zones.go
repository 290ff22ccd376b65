//go:build linux

package sandbox

import (
	"cmp"
	"slices"

	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/shared/filecmd"
)

// fileZones tells a file command which of the mounts are its to use.
// workspace is empty if none is granted.
func fileZones(p *plan.Plan, workspace string, stayUp bool) filecmd.Map {
	var rules []plan.Rule
	for _, m := range p.Mounts {
		rules = append(rules, m.Rule)
	}
	// A read-only workspace may need no mount of its own.
	granted := workspace != ""
	if rule := p.At(workspace); granted && rule.Shows(workspace) && rule.Access != plan.Write {
		rules = append(rules, rule)
		slices.SortStableFunc(rules, func(a, b plan.Rule) int { return cmp.Compare(a.Dest, b.Dest) }) // Parents first.
	}

	zones := filecmd.Map{}
	for _, rule := range rules {
		inside := zones.At(rule.Dest).Access.Inside() || granted && rule.Shows(workspace)
		if access := fileAccess(rule, inside, stayUp); access != filecmd.Outside || zones.At(rule.Dest).Access != filecmd.Outside {
			zones[rule.Dest] = filecmd.Zone{Path: rule.Dest, Access: access, Rule: rule.Origin.Name}
		}
	}
	return zones
}

// fileAccess classifies one mount, which may lie inside the workspace or a writable grant.
func fileAccess(rule plan.Rule, inside, stayUp bool) filecmd.Access {
	switch writable := rule.TakesWrites(); {
	case rule.Dest == "/dev", rule.Dest == "/proc", rule.Dest == survey.CachePath:
		return filecmd.Outside
	case writable && rule.Kind == plan.Tmpfs && !stayUp:
		return filecmd.Ephemeral
	case writable && (inside || rule.Effect != plan.Imply): // What is implied is for git alone.
		return filecmd.Writable
	case !inside && rule.Access == plan.Hide:
		return filecmd.HiddenOutside
	case !inside:
		return filecmd.Outside
	case rule.Access == plan.Hide:
		return filecmd.Hidden
	default:
		return filecmd.ReadOnly
	}
}
