//go:build linux

package confine

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/inner/internal/confine/filter"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

const (
	private  = control.SocketsPrivate
	brokered = control.SocketsBrokered
	none     = control.SocketsNone
	anything = control.SocketsAny
)

var (
	abi9       = support{landlockABI: 9}
	abi8       = support{landlockABI: 8}
	noBroker   = support{noBroker: errors.New("no diag")}
	noListener = support{noListener: errors.New("busy")}
)

func TestChoose(t *testing.T) {
	type setup = control.Setup
	type effects struct {
		sockets           control.SocketMode
		allowed           filter.UnixSockets
		listener          bool
		watching          bool
		supervisorRefuses bool
	}
	const refused, unwatched = "Unix sockets are refused, since they cannot be brokered: ", "--explain cannot watch the command: "
	var (
		byLandlock = effects{sockets: private, allowed: filter.AllUnixSockets}
		byBroker   = effects{sockets: brokered, allowed: filter.ConnectionOnly, listener: true}
		byFilter   = effects{sockets: none, allowed: filter.PairsOnly}
		byWatcher  = effects{sockets: none, allowed: filter.ConnectionOnly, listener: true, watching: true, supervisorRefuses: true}
		noProc     = errNoProc.Error()
	)
	watched := func(e effects) effects { e.listener, e.watching = true, true; return e }
	for name, c := range map[string]struct {
		setup    setup
		host     support
		want     effects
		warnings []string
	}{
		"default":                         {setup{}, abi9, byLandlock, nil},
		"default, no /proc":               {setup{NoProc: true}, abi9, byLandlock, nil},
		"older Landlock":                  {setup{}, abi8, byBroker, nil},
		"no Landlock":                     {setup{}, support{}, byBroker, nil},
		"older Landlock, no /proc":        {setup{NoProc: true}, abi8, byFilter, []string{refused + noProc}},
		"no broker":                       {setup{}, noBroker, byFilter, []string{refused + "no diag"}},
		"no listener":                     {setup{}, noListener, byFilter, []string{refused + "busy"}},
		"private":                         {setup{UnixSockets: private}, abi9, byLandlock, nil},
		"brokered":                        {setup{UnixSockets: brokered}, abi9, byBroker, nil},
		"none":                            {setup{UnixSockets: none}, abi9, byFilter, nil},
		"any":                             {setup{UnixSockets: anything}, noListener, effects{sockets: anything, allowed: filter.AllUnixSockets}, nil},
		"unknown mode":                    {setup{UnixSockets: "?", Explain: true}, abi9, watched(effects{sockets: "?", allowed: filter.PairsOnly}), nil},
		"explain":                         {setup{Explain: true}, abi9, watched(byLandlock), nil},
		"explain, older Landlock":         {setup{Explain: true}, abi8, watched(byBroker), nil},
		"explain, none":                   {setup{Explain: true, UnixSockets: none}, abi9, byWatcher, nil},
		"explain, no broker":              {setup{Explain: true}, noBroker, byWatcher, []string{refused + "no diag"}},
		"explain, no /proc":               {setup{Explain: true, NoProc: true}, abi9, byLandlock, []string{unwatched + noProc}},
		"explain, no listener":            {setup{Explain: true}, noListener, byFilter, []string{refused + "busy", unwatched + "busy"}},
		"explain, none, with no listener": {setup{Explain: true, UnixSockets: none}, noListener, byFilter, []string{unwatched + "busy"}},
	} {
		p, err := choose(c.setup, c.host)
		got := effects{p.UnixSockets, p.allowedSockets(), p.needsListener(), p.Watching, p.supervisorRefusesSockets()}
		if err != nil || got != c.want || !slices.Equal(p.Warnings, c.warnings) || p.ready().LandlockABI != c.host.landlockABI {
			t.Errorf("%s: got %+v from %+v, %v", name, got, p, err)
		}
	}
}

func TestChooseRefusesWhatItCannotGive(t *testing.T) {
	granted := []string{"/run/s"}
	for _, c := range []struct {
		setup control.Setup
		host  support
		says  string
	}{
		{control.Setup{UnixSockets: private}, abi8, "needs Landlock ABI 9, and this kernel offers 8"},
		{control.Setup{UnixSockets: brokered}, noBroker, "cannot be brokered on this host: no diag"},
		{control.Setup{UnixSockets: brokered}, noListener, "cannot be brokered on this host: busy"},
		{control.Setup{UnixSockets: brokered, NoProc: true}, abi9, "needs /proc"},
		{control.Setup{AllowSockets: granted}, noBroker, "no diag"},
		{control.Setup{AllowSockets: granted}, noListener, "busy"},
		{control.Setup{AllowSockets: granted, NoProc: true}, abi8, "needs /proc"},
	} {
		if _, err := choose(c.setup, c.host); !errors.Is(err, fault.PolicyInvalid) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
