//go:build linux

package sandbox

import (
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/policy"
)

// currentPolicy returns the policy with all that Allow has added.
func (s *Sandbox) currentPolicy() policy.Policy {
	p, n := s.spec.Survey.Policy, &s.network
	n.mu.Lock()
	defer n.mu.Unlock()
	p.AllowHosts, p.DenyHosts = slices.Clone(n.allowHosts), slices.Clone(n.denyHosts)
	p.Publish, p.HostPorts = slices.Clone(n.published), slices.Clone(n.hostPorts)
	return p
}

// RestartPolicy returns a policy that, with no other layer, starts this sandbox again.
// Its Workspace is empty if that was too broad to grant, since naming it would grant it.
func (s *Sandbox) RestartPolicy() policy.Policy {
	p := s.currentPolicy()
	if s.spec.Survey.Trust.Workspace == "" {
		p.Workspace = ""
	}
	for _, source := range p.Sources { // The files that it came from stay read-only.
		if source.Path != "" && s.guarded(source.Path) && len(s.spec.Survey.Plan.ReadableAt(source.Path)) > 0 && !slices.Contains(p.Read, source.Path) {
			p.Read = append(slices.Clip(p.Read), source.Path)
		}
	}
	return p
}

// DryRun describes this sandbox as it is now, with the command that would run in it.
func (s *Sandbox) DryRun(request job.Request) (string, error) {
	if s.ended() {
		return "", errEnded()
	}
	spec, surveyed := *s.spec, *s.spec.Survey
	spec.Survey, surveyed.Policy, surveyed.Dir = &surveyed, s.currentPolicy(), s.terms(request.Chdir).Dir
	var text strings.Builder
	err := spec.Describe(&text, request.Argv)
	return text.String(), err
}
