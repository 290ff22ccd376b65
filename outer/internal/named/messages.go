//go:build linux

package named

import (
	"encoding/json"

	"github.com/airlock/airlock/outer/internal/job"
	"github.com/airlock/airlock/shared/control"
)

// A client sends Hello with proof of where it is, and then one of:
//
//	admit, answered by terms; then any Attempts and done, answered by verdict
//	allow, answered by done
//	stop, answered by done
const (
	kindAdmit = control.KindPrivate + iota
	kindTerms
	kindVerdict
	kindAllow
	kindStop
	kindDone
)

type (
	admit   job.Request
	terms   job.Terms // comes with the job connection
	verdict struct{ json string }
	allow   struct{ policy string }
	stop    struct{}
	done    struct{}
)

func (*admit) Kind() control.Kind   { return kindAdmit }
func (*terms) Kind() control.Kind   { return kindTerms }
func (*verdict) Kind() control.Kind { return kindVerdict }
func (*allow) Kind() control.Kind   { return kindAllow }
func (*stop) Kind() control.Kind    { return kindStop }
func (*done) Kind() control.Kind    { return kindDone }

func (m *verdict) Fields(c *control.Codec) { control.String(c, &m.json) }
func (m *allow) Fields(c *control.Codec)   { control.String(c, &m.policy) }
func (*stop) Fields(*control.Codec)        {}
func (*done) Fields(*control.Codec)        {}

func (m *admit) Fields(c *control.Codec) {
	control.String(c, &m.Chdir)
	control.Strings(c, &m.Argv)
}

func (m *terms) Fields(c *control.Codec) {
	control.Strings(c, &m.Env)
	control.String(c, &m.Dir)
	control.Int(c, &m.Timeout)
	control.Strings(c, &m.Guarded)
	control.Bool(c, &m.StayUp)
}

// encodeVerdict drops denials, and counts them, until the rest fit in a message.
func encodeVerdict(v *job.Verdict) *verdict {
	for {
		text, _ := json.Marshal(v) // It is plain data.
		r := v.Report
		if len(text) < control.MaxBody-16 || len(r.Denials) == 0 {
			return &verdict{string(text)}
		}
		kept := len(r.Denials) / 2
		r.Denials, r.DenialsOmitted = r.Denials[:kept], r.DenialsOmitted+len(r.Denials)-kept
	}
}
