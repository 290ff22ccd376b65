//go:build linux

// Package explain turns what a command attempted into denials, each with the
// rule behind it and the narrowest flags that lift it. What would have failed
// on the host too is no denial.
package explain

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/outer/internal/survey/credentials"
	"github.com/airlock/airlock/shared/control"
)

// Judge decides which attempts one sandbox's policy denied.
type Judge struct {
	Caller         caller.Caller
	Plan           *plan.Plan
	UnixSockets    control.SocketMode
	AllowedSockets []string
	HostNetwork    bool
	// ServedPorts are the loopback ports inside on which the outer stage listens.
	ServedPorts []uint16
	Proxied     bool
	// Redirected says that the outer stage itself judges each TCP connection that would leave.
	Redirected bool

	// What is known of the host. Each is looked up when it is first needed.
	unixSockets  func() string
	tcpListeners func() []netip.AddrPort
	stores       func() []credentials.Store
	gitFolders   func() []string
}

// Record adds the denials among attempts to tally.
func (j *Judge) Record(attempts []control.Attempt, tally *Tally) {
	j.unixSockets = sync.OnceValue(func() string { return socketTable("unix") })
	j.tcpListeners = sync.OnceValue(tcpListeners)
	j.stores = sync.OnceValue(j.credentialStores)
	j.gitFolders = sync.OnceValue(j.findGitFolders)
	slices.SortFunc(attempts, func(a, b control.Attempt) int {
		return cmp.Or(cmp.Compare(priority(a.Op), priority(b.Op)), cmp.Compare(a.Target, b.Target), cmp.Compare(a.Op, b.Op))
	})
	own := j.madeInTmp(attempts)
	for _, attempt := range attempts {
		if own[topOfTmp(attempt.Target)] {
			continue
		}
		if attempt.Op == control.OpOverflow {
			tally.Unjudged += attempt.Count
		} else if denial := j.denialOf(attempt); denial != nil {
			denial.Count = attempt.Count
			tally.Add(*denial)
		}
	}
}

// priority puts writes first and reads last: a program often ignores a failed read.
func priority(op control.Op) int {
	switch op {
	case control.OpRead:
		return 2
	case control.OpConnectPath, control.OpConnectAbstract, control.OpConnectInet, control.OpUnixSocket:
		return 1
	default:
		return 0
	}
}

// madeInTmp returns the entries that the command made at the top of a private
// /tmp, such as Node's compile cache. It did not need the host's by those names.
func (j *Judge) madeInTmp(attempts []control.Attempt) map[string]bool {
	made := map[string]bool{}
	for _, a := range attempts {
		name := strings.TrimSuffix(a.Target, "/")
		creates := a.Op == control.OpCreate || a.Op == control.OpWrite || a.Op == control.OpReplace
		if creates && name != "" && name == topOfTmp(name) && j.Plan.At(name).Kind == plan.Tmpfs {
			made[name] = true
		}
	}
	return made
}

// topOfTmp returns the entry of /tmp that a path lies in, if it does.
func topOfTmp(name string) string {
	rest, inTmp := strings.CutPrefix(name, "/tmp/")
	if !inTmp {
		return ""
	}
	top, _, _ := strings.Cut(rest, "/")
	return "/tmp/" + top
}

func (j *Judge) denialOf(a control.Attempt) *report.Denial {
	switch a.Op {
	case control.OpConnectInet:
		return j.connectInet(a.Target)
	case control.OpConnectAbstract:
		return j.connectAbstract(a.Target)
	case control.OpUnixSocket:
		return unixSocket()
	default:
		return j.denialAtPath(a)
	}
}

func (j *Judge) denialAtPath(a control.Attempt) *report.Denial {
	switch target, ok := j.locate(a.Target); {
	case !ok:
		return nil
	case a.Op == control.OpConnectPath:
		return j.connectPath(target)
	case a.Op == control.OpRead:
		return j.read(target)
	default:
		return j.write(a.Op, target)
	}
}
