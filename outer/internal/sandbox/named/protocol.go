//go:build linux

package named

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/shared/control"
)

// A client sends Hello with its PID namespace, and then one of:
//
//	sessionRequest, answered by defaults; then any Attempts and done, answered by outcome
//	allow, answered by done
//	grant, answered by granted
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
	kindGrant
	kindGranted
)

type (
	sessionRequest job.Request
	defaults       job.Defaults // comes with the job connection
	outcome        job.Outcome
	allow          struct{ Policy string }
	stop           struct{}
	done           struct{}

	dryRun      job.Request
	description struct{ Text string }

	grant   struct{ Write, Read []string }
	granted struct{ Notices []string }
)

func (*sessionRequest) Kind() control.Kind { return kindSessionRequest }
func (*defaults) Kind() control.Kind       { return kindDefaults }
func (*outcome) Kind() control.Kind        { return kindOutcome }
func (*allow) Kind() control.Kind          { return kindAllow }
func (*stop) Kind() control.Kind           { return kindStop }
func (*done) Kind() control.Kind           { return kindDone }

func (*dryRun) Kind() control.Kind      { return kindDryRun }
func (*description) Kind() control.Kind { return kindDescription }

func (*grant) Kind() control.Kind   { return kindGrant }
func (*granted) Kind() control.Kind { return kindGranted }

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
