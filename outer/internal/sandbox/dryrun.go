//go:build linux

package sandbox

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/network"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/shared/denylist"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/handoff"
)

// DryRun describes the plan and the bubblewrap command. It shows no variable's value.
func (s *Spec) DryRun(argv []string) string {
	return s.describe(s.Survey, s.Survey.Policy, s.Survey.Dir, s.Survey.Warnings, argv)
}

// DryRun describes this sandbox as it is now, with the command that would run in it.
func (s *Sandbox) DryRun(request job.Request) (string, error) {
	if s.ended() {
		return "", errEnded()
	}
	return s.spec.describe(s.current(), s.network.Status().Policy, s.defaults(request.Chdir).Dir, s.standingWarnings(), request.Argv), nil
}

func (s *Spec) describe(now *survey.Survey, p policy.Policy, dir string, warnings, argv []string) string {
	var text strings.Builder
	line := func(format string, args ...any) {
		text.WriteString(fault.Printable(fmt.Sprintf(format, args...)) + "\n")
	}
	line("mounts:")
	for _, m := range now.Plan.Mounts {
		origin := m.Origin.Name
		if m.Source != m.Dest && m.Source != "" {
			origin = strings.TrimSuffix("from "+m.Source+", "+origin, ", ")
		}
		label := m.Label()
		if m.Kind == plan.Bind && m.Access == plan.Write && s.Survey.Plan.InDraft(m.Source) {
			label = "draft"
		}
		line("%s", strings.TrimSuffix(fmt.Sprintf("  %-6s %s  (%s)", label, m.Dest, origin), "  ()"))
	}
	if s.Survey.NoLayers != "" {
		line("no layers: %s", s.Survey.NoLayers)
	}
	if _, why := s.gitProtection(); why != "" {
		line("no git gate: %s", why)
	}
	for _, name := range now.Placeholders {
		line("placeholder: %s", name)
	}
	for _, warning := range warnings {
		line("warning: %s", warning)
	}
	for _, limit := range s.limits.describe() {
		line("limit: %s", limit)
	}
	line("dropped variables: %s", strings.Join(s.Survey.EnvDropped, " "))
	line("network: %s", network.Name(p))
	if len(p.AllowHosts) > 0 {
		line("allowed hosts: %s", strings.Join(p.AllowHosts, " "))
	}
	for _, each := range p.Secrets {
		line("secret: %s, for %s", each.Name, strings.Join(each.Hosts, " "))
	}
	line("command, in %s: %s", dir, shellquote.Join(s.conceal(argv)...))
	line("descriptors:")
	line("  %d  the control connection", handoff.ControlFD)
	if s.Survey.Plan.Delegated {
		line("  %d  the mounter's, which makes the layers, the guards and the anchors that the line below lacks", handoff.OrdersFD)
	}
	for _, fd := range slices.Sorted(maps.Keys(s.command.Files)) {
		line("  %d %s", fd, s.command.Files[fd])
	}
	for _, fd := range slices.Sorted(maps.Keys(s.command.Data)) {
		line("  %d root certificates, in memory", fd)
	}
	if now != s.Survey {
		line("the line below is the start's, and lacks what has been granted since")
	}
	line("%s: %s", denylist.Variable, s.denyList)
	line("%s", shellquote.Join(append([]string{s.Bwrap.Path}, s.command.Args...)...))
	return text.String()
}
