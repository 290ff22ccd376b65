//go:build linux

package named

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// A client sends Hello with its PID namespace, and then one of:
//
//	sessionRequest, answered by defaults; then any Attempts and done, answered by outcome
//	allow, answered by done
//	dryRun, answered by description
//	stop, answered by done
const (
	kindSessionRequest = control.KindPrivate + iota
	kindDefaults
	kindOutcome
	kindAllow
	kindStop
	kindDone
	kindDryRun
	kindDescription
)

type (
	sessionRequest job.Request
	defaults       job.Defaults // comes with the job connection
	outcome        job.Outcome  // the server's part of its Report
	allow          struct{ policy string }
	stop           struct{}
	done           struct{}

	dryRun      struct{ sessionRequest }
	description struct{ text string }
)

func (*sessionRequest) Kind() control.Kind { return kindSessionRequest }
func (*defaults) Kind() control.Kind       { return kindDefaults }
func (*outcome) Kind() control.Kind        { return kindOutcome }
func (*allow) Kind() control.Kind          { return kindAllow }
func (*stop) Kind() control.Kind           { return kindStop }
func (*done) Kind() control.Kind           { return kindDone }

func (*dryRun) Kind() control.Kind      { return kindDryRun }
func (*description) Kind() control.Kind { return kindDescription }

func (m *description) Fields(c *control.Codec) { control.String(c, &m.text) }
func (m *allow) Fields(c *control.Codec)       { control.String(c, &m.policy) }
func (*stop) Fields(*control.Codec)            {}
func (*done) Fields(*control.Codec)            {}

func (m *sessionRequest) Fields(c *control.Codec) {
	control.String(c, &m.Chdir)
	control.Strings(c, &m.Argv)
	control.Int(c, &m.Timeout)
}

func (m *defaults) Fields(c *control.Codec) {
	control.Strings(c, &m.Env)
	control.String(c, &m.Dir)
	control.Int(c, &m.Timeout)
	control.Strings(c, &m.Guarded)
	control.Bool(c, &m.StayUp)
}

func (m *outcome) Fields(c *control.Codec) {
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
func (m *outcome) fit() *outcome {
	for r := m.Report; len(r.Denials) > 0 && len(control.Encode(m)) > control.MaxBody; {
		kept := len(r.Denials) / 2
		r.Denials, r.DenialsOmitted = r.Denials[:kept], r.DenialsOmitted+len(r.Denials)-kept
	}
	return m
}

// The state is hidden from sandboxes, but not from one that was started with
// another HOME. So a client also shows a descriptor of its PID namespace, which
// must be the server's own. No process in a sandbox can get hold of that one.
const ownNamespace = "/proc/self/ns/pid"

func openPIDNamespace() (int, error) {
	fd, err := unix.Open(ownNamespace, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return fd, os.NewSyscallError("open "+ownNamespace, err)
}

func isOwnPIDNamespace(fd int) bool {
	var own unix.Stat_t
	shown, err := hostfs.Fstat(fd)
	return err == nil && unix.Stat(ownNamespace, &own) == nil && shown.ID.Device == own.Dev && shown.ID.Inode == own.Ino
}

func sameUser(socket int) bool {
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	return err == nil && int(peer.Uid) == os.Geteuid()
}
