//go:build linux

package sandbox

import (
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/network"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/outer/internal/report/explain"
	"github.com/airlock/airlock/outer/internal/sandbox/guard"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// outcome is the sandbox's part of a command's report.
func (s *Sandbox) outcome(record *session, attempts []control.Attempt) *job.Outcome {
	r, p := report.New(), s.survey.Policy
	out := &job.Outcome{Report: r, Notices: record.notices}
	planted := s.gate.Load().Audit() // First, since it may stop the sandbox.
	if failure := s.Failure(); failure != nil {
		r.Fail(failure)
	}
	r.PolicySources = p.SourceNames()
	for _, name := range s.survey.EnvDropped {
		if !slices.ContainsFunc(slices.Concat(p.Env, s.spec.secrets.StandIns()), func(setting string) bool { return strings.HasPrefix(setting+"=", name+"=") }) {
			r.EnvDropped = append(r.EnvDropped, name)
		}
	}
	r.Warnings = append(r.Warnings, slices.Concat(s.standingWarnings(), s.notices, record.warnings, record.ofNetwork)...)
	if r.Reached = append(r.Reached, record.reached...); len(r.Reached) == report.MaxReached {
		r.Warnings = append(r.Warnings, fmt.Sprintf("reached lists only the first %d targets, and there may have been more", report.MaxReached))
	}

	var changes []string // that the user should look at
	for _, audit := range record.audits {
		changes = append(changes, audit.Warnings(s.guards.Covers)...)
		audit.Close()
	}
	if s.ready != nil {
		status := s.network.Status()
		r.Warnings = append(r.Warnings, s.ready.Warnings...)
		r.Protections = &report.Protections{
			Network: network.Name(status.Policy), UnixSockets: string(s.ready.UnixSockets),
			Seccomp: true, Landlock: s.ready.LandlockABI > 0, // The inner stage is never ready without its filter.
		}
		if r.Protections.Home = report.HomeLayers; s.survey.Layers == nil || s.survey.NoLayers != "" {
			r.Protections.Home, r.Protections.HomeFallback = report.HomeMounts, s.survey.NoLayers
		}
		if status.ProxyPort != 0 && r.Protections.Network == string(policy.NetNone) { // It asks about each host.
			r.Protections.Network = "proxy"
		}
		if status.NoRedirect != nil {
			r.Protections.NetworkFallback = status.NoRedirect.Error()
			r.Warnings = append(r.Warnings, "only clients that use the proxy's variables reach the allowed hosts: "+r.Protections.NetworkFallback)
		}
		r.Protections.Git, r.Protections.GitFallback = s.spec.gitProtection()
		s.addDenials(out, &record.denials, s.spec.limits.addLimitsHit(out, attempts), status)
		changes = slices.Concat(changes, planted, s.current().Unguarded.Changes(s.guards.Covers), s.hostWarnings(record.reported))
	}
	var err error
	if r.Changes, err = s.changes(record.sumsUp); err != nil {
		changes = append(changes, "the draft's changes cannot be listed: "+fault.From(err).Message)
	}
	s.telling.Wait() // No more is told: the monitor of a sandbox that tells has finished.
	for _, warning := range changes {
		if r.Warnings = append(r.Warnings, warning); !slices.Contains(s.told, warning) {
			out.Notices = append(out.Notices, "warning: "+warning)
		}
	}
	return out
}

// standingWarnings returns those of the start, and of each grant since.
func (s *Sandbox) standingWarnings() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Concat(s.warnings, s.grantWarnings)
}

// hostWarnings says what the host's changes have exposed.
func (s *Sandbox) hostWarnings(since guard.Mark) []string {
	return append(s.monitor.Warnings(since), s.layers.warnings()...)
}

// addDenials reports the denials of the proxy and the gate, which are in the tally, and those among the attempts.
func (s *Sandbox) addDenials(out *job.Outcome, tally *explain.Tally, attempts []control.Attempt, status network.Status) {
	r, told := out.Report, len(tally.Denials)
	judge := explain.Judge{
		Caller: s.survey.Caller, Plan: s.current().Plan, UnixSockets: s.ready.UnixSockets, AllowedSockets: s.survey.AllowedSockets,
		HostNetwork: status.Policy.Net == policy.NetHost, Proxied: status.Serving, Redirected: status.ProxyPort != 0 && status.NoRedirect == nil,
		ServedPorts: append([]uint16{status.ProxyPort}, status.Policy.HostPorts...),
	}
	judge.Record(attempts, tally)
	r.Denials, r.DenialsOmitted = append(r.Denials, tally.Denials...), tally.Omitted

	if s.ready.Watching {
		r.Observed = []report.Kind{report.Write, report.Read, report.Connect}
		out.Notices = append(out.Notices, explain.Lines(tally.Denials[told:], tally.Omitted)...)
	} else if network.UsesProxy(status.Policy) || status.ProxyPort != 0 {
		r.Observed = []report.Kind{report.Connect}
	}
	if n := len(s.ready.Warnings); n > 0 && status.Policy.Explain && !s.ready.Watching {
		out.Notices = append(out.Notices, s.ready.Warnings[n-1]) // It says why.
	}
	if tally.Unjudged > 0 {
		warning := fmt.Sprintf("--explain could not keep %d further attempts, of which some may be denials", tally.Unjudged)
		r.Warnings, out.Notices = append(r.Warnings, warning), append(out.Notices, warning)
	}
}
