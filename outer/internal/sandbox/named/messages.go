//go:build linux

package named

import (
	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// A client sends Hello with proof of where it is, and then one of:
//
//	admit, answered by terms; then any Attempts and done, answered by verdict
//	allow, answered by done
//	dryRun, answered by description
//	stop, answered by done
const (
	kindAdmit = control.KindPrivate + iota
	kindTerms
	kindVerdict
	kindAllow
	kindStop
	kindDone
	kindDryRun
	kindDescription
)

type (
	admit   job.Request
	terms   job.Defaults // comes with the job connection
	verdict job.Outcome  // the keeper's share of its Report
	allow   struct{ policy string }
	stop    struct{}
	done    struct{}

	dryRun      struct{ admit }
	description struct{ text string }
)

func (*admit) Kind() control.Kind   { return kindAdmit }
func (*terms) Kind() control.Kind   { return kindTerms }
func (*verdict) Kind() control.Kind { return kindVerdict }
func (*allow) Kind() control.Kind   { return kindAllow }
func (*stop) Kind() control.Kind    { return kindStop }
func (*done) Kind() control.Kind    { return kindDone }

func (*dryRun) Kind() control.Kind      { return kindDryRun }
func (*description) Kind() control.Kind { return kindDescription }

func (m *description) Fields(c *control.Codec) { control.String(c, &m.text) }
func (m *allow) Fields(c *control.Codec)       { control.String(c, &m.policy) }
func (*stop) Fields(*control.Codec)            {}
func (*done) Fields(*control.Codec)            {}

func (m *admit) Fields(c *control.Codec) {
	control.String(c, &m.Chdir)
	control.Strings(c, &m.Argv)
	control.Int(c, &m.Timeout)
}

func (m *terms) Fields(c *control.Codec) {
	control.Strings(c, &m.Env)
	control.String(c, &m.Dir)
	control.Int(c, &m.Timeout)
	control.Strings(c, &m.Guarded)
	control.Bool(c, &m.StayUp)
}

func (m *verdict) Fields(c *control.Codec) {
	control.Strings(c, &m.Notices)
	r := m.Report
	control.Strings(c, &r.PolicySources)
	control.Strings(c, &r.EnvDropped)
	control.Strings(c, &r.Warnings)
	control.List(c, &r.Observed, control.String[report.Kind])
	control.Int(c, &r.DenialsOmitted)
	control.List(c, &r.Denials, func(c *control.Codec, d *report.Denial) {
		control.String(c, &d.Kind)
		control.String(c, &d.Target)
		control.String(c, &d.Rule)
		control.Int(c, &d.Count)
		control.Strings(c, &d.Allow)
		control.String(c, &d.Hint)
	})
	control.Optional(c, &r.Protections, func(c *control.Codec, p *report.Protections) {
		control.String(c, &p.Network)
		control.String(c, &p.UnixSockets)
		control.Bool(c, &p.Seccomp)
		control.Bool(c, &p.Landlock)
	})
	control.Optional(c, &r.Error, func(c *control.Codec, e *fault.Error) { (*control.Failure)(e).Fields(c) })
}

// fit drops denials, and counts them, until the rest fit in a message.
func (m *verdict) fit() *verdict {
	for r := m.Report; len(r.Denials) > 0 && len(control.Encode(m)) > control.MaxBody; {
		kept := len(r.Denials) / 2
		r.Denials, r.DenialsOmitted = r.Denials[:kept], r.DenialsOmitted+len(r.Denials)-kept
	}
	return m
}
