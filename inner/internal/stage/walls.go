//go:build linux

package stage

import (
	"errors"
	"fmt"

	"github.com/airlock/airlock/inner/internal/broker"
	"github.com/airlock/airlock/inner/internal/filter"
	"github.com/airlock/airlock/inner/internal/landlock"
	"github.com/airlock/airlock/inner/internal/notify"
	"github.com/airlock/airlock/inner/internal/pid1"
	"github.com/airlock/airlock/inner/internal/watch"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

var errNoProc = errors.New("it needs /proc, which --no-proc leaves empty")

// walls raises the strongest confinement that gives what was asked for.
// Whatever goes wrong on the way makes it stricter or ends it.
type walls struct {
	setup    *control.Setup
	ready    control.Ready
	services pid1.Services
}

func (w *walls) raise(setup *control.Setup, inherited []int) error {
	w.setup, w.ready.LandlockABI = setup, landlock.ABI()
	if err := w.chooseSockets(); err != nil {
		return err
	}
	if err := landlock.Restrict(w.ready.LandlockABI, landlock.Rules{
		Writable:     setup.Writable,
		Inherited:    inherited,
		UnixSockets:  w.ready.UnixSockets,
		AllowSockets: setup.AllowSockets,
	}); err != nil {
		return err
	}
	return w.installFilters()
}

func (w *walls) chooseSockets() (err error) {
	mode, private := w.setup.UnixSockets, w.ready.LandlockABI >= landlock.ABISockets
	switch {
	case mode == control.SocketsBest && private:
		mode = control.SocketsPrivate
	case mode == control.SocketsBest:
		mode = control.SocketsBrokered
	case mode == control.SocketsPrivate && !private:
		return fault.New(fault.PolicyInvalid, "--unix-sockets private needs Landlock ABI %d, and this kernel offers %d", landlock.ABISockets, w.ready.LandlockABI).
			WithHint("use --unix-sockets brokered, or leave the flag out")
	}
	if w.ready.UnixSockets = mode; mode != control.SocketsBrokered {
		return nil
	}
	if w.setup.NoProc {
		return w.withoutBroker(errNoProc)
	}
	// Before the wall, which refuses the sockets that the broker works with.
	if w.services.Broker, err = broker.New(w.setup.AllowSockets); err != nil {
		return w.withoutBroker(err)
	}
	return nil
}

// withoutBroker falls back to no Unix sockets, unless they were asked for.
func (w *walls) withoutBroker(cause error) error {
	if w.setup.UnixSockets == control.SocketsBrokered || len(w.setup.AllowSockets) > 0 {
		return fault.New(fault.PolicyInvalid, "Unix sockets cannot be brokered on this host: %v", cause).
			WithHint("leave out --unix-sockets and --allow-socket, or accept --unix-sockets any")
	}
	w.ready.UnixSockets, w.services.Broker = control.SocketsNone, nil
	w.ready.Warnings = append(w.ready.Warnings, fmt.Sprintf("Unix sockets are refused, since they cannot be brokered: %v", cause))
	return nil
}

// installFilters installs the wall first, since it spreads to every thread all
// that the calling thread has, and the listener's filter must not spread.
func (w *walls) installFilters() error {
	interest := filter.Interest{Broker: w.services.Broker != nil}
	sockets := allowedSockets(w.ready.UnixSockets)
	if w.setup.Explain && w.setup.NoProc {
		w.withoutWatching(errNoProc)
	} else if w.setup.Explain {
		interest.Calls = watch.Calls()
		if sockets == filter.PairsOnly {
			// What the wall refuses never reaches the listener, so PID 1 refuses these.
			sockets, interest.UnixSockets = filter.ConnectionOnly, true
		}
	}
	if err := filter.InstallWall(sockets); err != nil || !interest.Broker && interest.Calls == nil {
		return err
	}

	listener, cause := notify.Listen(interest)
	if cause == nil {
		w.services.Listener, w.ready.Watching = listener, interest.Calls != nil
		return w.checkBroker()
	}
	if interest.Calls != nil {
		w.withoutWatching(cause)
	}
	if interest.Broker {
		if err := w.withoutBroker(cause); err != nil {
			return err
		}
	}
	// Filters add up, so this closes whatever was left open for the listener.
	return filter.InstallWall(allowedSockets(w.ready.UnixSockets))
}

// checkBroker has no fallback, since the listener's filter cannot be taken back.
func (w *walls) checkBroker() error {
	if w.services.Broker == nil {
		return nil
	}
	if err := w.services.Listener.CanValidate(); err != nil {
		return fault.New(fault.PolicyInvalid, "Unix sockets cannot be brokered on this host: %v", err).WithHint("use --unix-sockets none")
	}
	return nil
}

func (w *walls) withoutWatching(cause error) {
	w.ready.Warnings = append(w.ready.Warnings, fmt.Sprintf("--explain cannot watch the command: %v", cause))
}

func allowedSockets(mode control.SocketMode) filter.UnixSockets {
	switch mode {
	case control.SocketsPrivate, control.SocketsAny:
		return filter.AllUnixSockets
	case control.SocketsBrokered:
		return filter.ConnectionOnly
	default:
		return filter.PairsOnly
	}
}
