//go:build linux

// Package confine checks the sandbox that bubblewrap built, and adds the
// restrictions that mounts cannot give. An audit starts at [Apply].
//
// Everything here runs before the first command, and so before any hostile code.
package confine

import (
	"runtime"

	"github.com/airlock/airlock/inner/internal/confine/filter"
	"github.com/airlock/airlock/inner/internal/confine/landlock"
	"github.com/airlock/airlock/inner/internal/process"
	"github.com/airlock/airlock/shared/control"
)

// Request is what to verify, and what to leave allowed.
type Request struct {
	Setup           control.Setup
	CommandFDs      []int // the command's descriptors, which it may reopen
	RequireDenyList bool
}

// Supervisor answers the system calls that the seccomp listener receives.
// It is used only for brokered sockets, allowed hosts, --explain and drafts.
type Supervisor interface {
	// OpenBroker prepares to connect Unix sockets on behalf of commands.
	OpenBroker(allowSockets []string) error
	// CanListen says why the kernel would not let it inspect callers, if so.
	CanListen() error
	// Listen takes the listener over. An error means that it cannot broker with it.
	Listen(filter.Listener) error
}

// Apply confines the calling thread and all that it starts, and says which
// protections are in force. After an error no command may run.
func Apply(r Request, supervisor Supervisor) (*Confinement, error) {
	// Landlock and the listener bind one thread, so commands must start from this one.
	runtime.LockOSThread()
	if err := process.Undumpable(); err != nil {
		return nil, err
	}
	if err := verifyMounts(r.Setup); err != nil {
		return nil, err
	}
	if err := verifyDenyList(r.Setup.KnownSockets, r.RequireDenyList); err != nil {
		return nil, err
	}
	// Before seccomp: this may open a file, which would wait for the listener.
	if err := closeInherited(r.Setup.Binds); err != nil {
		return nil, err
	}
	// With a capability, a command could undo the mounts.
	if err := requireNoPrivileges(); err != nil {
		return nil, err
	}
	// Before seccomp, which refuses the sockets that the broker works with.
	host := probe(r.Setup, supervisor)
	chosen, err := choose(r.Setup, host)
	if err != nil {
		return nil, err
	}
	rules := landlock.Rules{Writable: r.Setup.Writable, Inherited: r.CommandFDs, UnixSockets: chosen.UnixSockets, AllowSockets: r.Setup.AllowSockets, MayWiden: r.Setup.StayUp}
	c := &Confinement{Ready: chosen.ready()}
	if c.ruleset, err = landlock.Restrict(chosen.LandlockABI, rules); err != nil {
		return nil, err
	}
	// Before the listener's filter, which this would spread to every thread.
	if err := filter.Install(chosen.allowedSockets()); err != nil {
		return nil, err
	}
	if chosen.needsListener() || chosen.redirects(r.Setup) || helpsRenames(r.Setup, host) {
		err = c.installListener(chosen, r.Setup, host, supervisor)
	}
	return c, err
}

// probe finds out what the host supports. It opens the broker if that would be chosen.
func probe(setup control.Setup, supervisor Supervisor) support {
	host := support{landlockABI: landlock.ABI()}
	if best, err := choose(setup, host); err == nil && best.brokered() {
		host.noBroker = supervisor.OpenBroker(setup.AllowSockets)
	}
	return host
}

// installListener passes calls to the supervisor. Only trying shows whether the
// kernel allows that, so a failure leads to a second, stricter choice.
func (c *Confinement) installListener(chosen protections, setup control.Setup, host support, supervisor Supervisor) error {
	intercept := filter.Intercept{Broker: chosen.brokered(), Connects: chosen.redirects(setup), UnixSockets: chosen.supervisorRefusesSockets(), Renames: helpsRenames(setup, host)}
	// A sandbox that stays up intercepts connects even with no host allowed, and its
	// file operations rely on being undumpable.
	intercept.KeepDumpable = intercept.Connects && !setup.StayUp
	intercept.Watched = chosen.Watching
	var listener filter.Listener
	if host.noListener = supervisor.CanListen(); host.noListener == nil {
		listener, host.noListener = filter.InstallListener(intercept)
	}
	if host.noListener != nil {
		stricter, err := choose(setup, host)
		if err != nil {
			return err
		}
		c.Ready = stricter.ready()
		// Filters add up, so this closes whatever was left open for the supervisor.
		return filter.Install(stricter.allowedSockets())
	}
	// From here there is no fallback, since a filter cannot be removed.
	if err := supervisor.Listen(listener); err != nil && chosen.brokered() {
		return cannotBroker(err).WithHint("use --unix-sockets none")
	}
	c.intercept = &intercept
	return nil
}
