//go:build linux

// Package explain turns what a command attempted into denials, each with the
// rule behind it and the narrowest flags that lift it. What would have failed
// on the host too is no denial.
package explain

import (
	"cmp"
	"net/netip"
	"slices"
	"sync"

	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/outer/internal/secrets"
	"github.com/airlock/airlock/shared/control"
)

// Judge knows a sandbox's policy.
type Judge struct {
	Plan           *plan.Plan
	UnixSockets    control.SocketMode
	AllowedSockets []string
	HostNetwork    bool
	// ServedPorts are the loopback ports inside on which the outer stage listens.
	ServedPorts []uint16
	Proxied     bool

	// What is known of the host. Each is looked up when it is first needed.
	unixListing       func() string
	tcpListeners      func() []netip.AddrPort
	stores            func() []secrets.Store
	outsideGitFolders func() []string
}

// Record adds the denials among attempts to tally.
func (j *Judge) Record(attempts []control.Attempt, tally *Tally) {
	j.unixListing = sync.OnceValue(func() string { return listing("unix") })
	j.tcpListeners, j.stores, j.outsideGitFolders = sync.OnceValue(tcpListeners), sync.OnceValue(credentialStores), gitFoldersOf(j.Plan)
	slices.SortFunc(attempts, func(a, b control.Attempt) int {
		return cmp.Or(cmp.Compare(a.Target, b.Target), cmp.Compare(a.Op, b.Op))
	})
	for _, attempt := range attempts {
		if attempt.Op == control.OpOverflow {
			tally.Unjudged += attempt.Count
		} else if denial := j.judge(attempt); denial != nil {
			denial.Count = attempt.Count
			tally.Add(*denial)
		}
	}
}

func (j *Judge) judge(a control.Attempt) *report.Denial {
	switch a.Op {
	case control.OpConnectInet:
		return j.connectInet(a.Target)
	case control.OpConnectAbstract:
		return j.connectAbstract(a.Target)
	case control.OpUnixSocket:
		return unixSocket()
	}
	target, ok := j.locate(a.Target)
	switch {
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
