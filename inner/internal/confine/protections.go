//go:build linux

package confine

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/airlock/airlock/inner/internal/confine/filter"
	"github.com/airlock/airlock/inner/internal/confine/landlock"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

var errNoProc = errors.New("it needs /proc, which --no-proc leaves empty")

// support is what the host offers. A feature counts as present until it has failed.
type support struct {
	landlockABI int
	noBroker    error
	noListener  error
}

// protections is a choice of what to put in force.
type protections control.Ready

// choose picks the protections that give what setup asks for. Where the host
// lacks a feature, the result is stricter or an error. It makes no system call.
func choose(setup control.Setup, host support) (protections, error) {
	p := protections{UnixSockets: setup.UnixSockets, LandlockABI: host.landlockABI}
	switch canBePrivate := host.landlockABI >= landlock.ABISockets; {
	case setup.UnixSockets == control.SocketsBest && canBePrivate:
		p.UnixSockets = control.SocketsPrivate
	case setup.UnixSockets == control.SocketsBest:
		p.UnixSockets = control.SocketsBrokered
	case setup.UnixSockets == control.SocketsPrivate && !canBePrivate:
		return protections{}, fault.New(fault.PolicyInvalid, "--unix-sockets private needs Landlock ABI %d, and this kernel offers %d", landlock.ABISockets, host.landlockABI).
			WithHint("use --unix-sockets brokered, or leave the flag out")
	}

	if setup.NoProc {
		host.noListener = errNoProc
	}
	if cause := cmp.Or(host.noBroker, host.noListener); p.brokered() && cause != nil {
		if setup.UnixSockets == control.SocketsBrokered || len(setup.AllowSockets) > 0 {
			return protections{}, cannotBroker(cause).WithHint("leave out --unix-sockets and --allow-socket, or accept --unix-sockets any")
		}
		p.UnixSockets = control.SocketsNone
		p.Warnings = append(p.Warnings, fmt.Sprintf("Unix sockets are refused, since they cannot be brokered: %v", cause))
	}

	if len(setup.Drafts) > 0 && !helpsRenames(setup, host) {
		p.Warnings = append(p.Warnings, fmt.Sprintf("renaming a folder that the host has gives EXDEV in this draft: %v", host.noListener))
	}

	if setup.MayRedirect && host.noListener != nil {
		p.NoRedirect = host.noListener.Error()
	}

	p.Watching = setup.Explain && host.noListener == nil
	if setup.Explain && !p.Watching {
		p.Warnings = append(p.Warnings, fmt.Sprintf("--explain cannot watch the command: %v", host.noListener))
	}
	return p, nil
}

// helpsRenames reports whether the supervisor is to rename the folders that a draft's overlay will not.
func helpsRenames(setup control.Setup, host support) bool {
	return len(setup.Drafts) > 0 && !setup.NoProc && host.noListener == nil
}

func cannotBroker(cause error) *fault.Error {
	return fault.New(fault.PolicyInvalid, "Unix sockets cannot be brokered on this host: %v", cause)
}

func (p protections) ready() *control.Ready { return (*control.Ready)(&p) }

func (p protections) brokered() bool { return p.UnixSockets == control.SocketsBrokered }

func (p protections) redirects(setup control.Setup) bool {
	return setup.MayRedirect && p.NoRedirect == ""
}

func (p protections) needsListener() bool { return p.brokered() || p.Watching }

// supervisorRefusesSockets reports whether refusing Unix sockets falls to the
// supervisor. What a filter refuses never reaches it, so --explain would miss that.
func (p protections) supervisorRefusesSockets() bool {
	return p.Watching && p.UnixSockets == control.SocketsNone
}

// allowedSockets is what the main filter lets through.
func (p protections) allowedSockets() filter.UnixSockets {
	switch {
	case p.UnixSockets == control.SocketsPrivate, p.UnixSockets == control.SocketsAny:
		return filter.AllUnixSockets
	case p.brokered(), p.supervisorRefusesSockets():
		return filter.ConnectionOnly
	default:
		return filter.PairsOnly
	}
}
