//go:build linux

// Package sandbox takes a sandbox from its plan to its end:
//
//	Prepare     find the programs, survey the host, assemble bubblewrap's arguments
//	Launch      prepare the host, start bubblewrap unless it was started early with those
//	AwaitReady  wait for the inner stage, open the network, start to check the guards
//	NewSession  connect one command to PID 1, and report on it afterwards
//	Close       end every process, check the guards a last time, clean up the host
package sandbox

import (
	"cmp"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/draft"
	"github.com/airlock/airlock/outer/internal/gate"
	"github.com/airlock/airlock/outer/internal/network"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/sandbox/guard"
	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// Sandbox is a sandbox that has been launched. It must be closed.
type Sandbox struct {
	// These are set during the start.
	spec              *Spec
	survey            *survey.Survey
	options           Options
	warnings, notices []string // the survey's, and the start's
	locks             []int    // on the caches and the masks
	placeholders      *placeholder.Set
	layers            *layers
	draft             *draft.Use                // nil unless the policy has one
	gate              atomic.Pointer[gate.Gate] // nil while nothing is gated
	network           *network.Network
	guards            *guard.Set
	monitor           guard.Monitor
	covers            []control.Object // what the mounter's must show
	started
	ready          *control.Ready
	stopStartTimer func() error // says if the start was cut short

	asking   sync.Mutex // one request at a time on conn
	stopping atomic.Bool
	closing  sync.Once
	closed   chan struct{}

	granting sync.Mutex // one grant at a time, and none during Close
	grants   []*grant
	widened  atomic.Pointer[survey.Survey] // see current

	mu            sync.Mutex // never held while calling the monitor
	failure       error      // why it was stopped
	sessions      map[*session]bool
	idle          *time.Timer
	grantWarnings []string

	told         []string // warnings that did not wait for the command's end; the monitor adds them
	telling      sync.WaitGroup
	lastWarnings func() []string
	gateWarnings []string // those of its last audit

	defaultsMu     sync.Mutex
	cachedDefaults *job.Defaults // of a command without --chdir
}

// Socket has PID 1 make a socket in the sandbox's network.
func (s *Sandbox) Socket(family, kind int) (int, error) {
	s.asking.Lock()
	defer s.asking.Unlock()
	request := &control.Socket{Family: family, Type: kind}
	if err := s.conn.Send(request); err != nil {
		return -1, err
	}
	return s.conn.ExpectFD(request)
}

// CanRedirect says why PID 1 cannot redirect connections, if so.
func (s *Sandbox) CanRedirect() error {
	if s.ready.NoRedirect != "" {
		return errors.New(s.ready.NoRedirect)
	}
	return nil
}

// Redirect passes the order to PID 1.
func (s *Sandbox) Redirect(order *control.Redirect) error { return s.conn.Send(order) }

// Allow adds the hosts and ports of p: all of them, or none.
func (s *Sandbox) Allow(p policy.Policy) error {
	err := s.network.Allow(p)
	if errors.Is(err, net.ErrClosed) {
		return errEnded()
	}
	s.forgetDefaults()
	return err
}

func (s *Sandbox) forgetDefaults() {
	s.defaultsMu.Lock()
	defer s.defaultsMu.Unlock()
	s.cachedDefaults = nil
}

func (s *Sandbox) restorer() guard.Restorer {
	return guard.Restorer{Mounter: s.mounter, Source: s.spec.source, Placeholders: s.placeholders}
}

// tell shows a warning at once, where there is a command's user to see it. It does not wait for the reader.
func (s *Sandbox) tell(warning string) {
	if s.options.StayUp {
		return
	}
	s.told = append(s.told, warning)
	s.telling.Go(func() { s.options.notice("warning: " + warning) })
}

// stopForLoss is the reaction to a lost protection.
func (s *Sandbox) stopForLoss(loss guard.Loss) { s.stopFor(s.explainLoss(loss)) }

func (s *Sandbox) stopFor(err error) {
	if s.Failure() != nil {
		return
	}
	s.fail(err)
	s.conn.Close() // PID 1 exits at once, with no grace for anyone.
	time.AfterFunc(control.Grace, s.process.Kill)
}

func (s *Sandbox) explainLoss(loss guard.Loss) error {
	switch {
	case loss.Reason != "":
		return fault.New(fault.ProtectionLost, "the host replaced or removed %s, and %s; the sandbox was stopped", loss.Path, loss.Reason).
			WithHint("a command may have done that, so check the path; then run again")
	case loss.Path != "":
		lost := fault.New(fault.ProtectionLost, "the host replaced or removed %s, which ended its protection; the sandbox was stopped", loss.Path).
			WithHint("run again, which protects the new one; or grant the path, if it changes often and needs no protection")
		return cmp.Or(s.guards.CheckGrants(), error(lost))
	case loss.Store != nil:
		return fault.New(fault.ProtectionLost, "the host put %s in %s, which had nothing to hide at the start; the sandbox was stopped", loss.Store.Exposes, loss.Store.Path).
			WithHint("run again, which protects it; or grant the path with --read")
	default:
		return fault.New(fault.ProtectionLost, "a protected path or a credential store changed while airlock was suspended; the sandbox was stopped").
			WithHint("run again")
	}
}

// fail records why the sandbox was stopped, unless that is known.
func (s *Sandbox) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = cmp.Or(s.failure, err)
}

// Failure returns why the sandbox was stopped, if not on request.
func (s *Sandbox) Failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure
}

// awaitExit closes a sandbox that stays up once its processes are gone.
func (s *Sandbox) awaitExit() {
	<-s.process.Done()
	s.conn.Close() // In case PID 1 has outlived a killed bubblewrap.
	if !s.options.StayUp {
		return
	}
	s.monitor.Finish()
	if !s.stopping.Load() {
		s.fail(fault.New(fault.SandboxDead, "its first process was killed").WithHint("start the sandbox again"))
	}
	s.Close()
}

func (s *Sandbox) ended() bool {
	select {
	case <-s.process.Done():
		return true
	default:
		return false
	}
}

// resetIdleTimer starts the idle time afresh, if no command is running. The caller holds mu.
func (s *Sandbox) resetIdleTimer() {
	if s.idle != nil {
		s.idle.Stop()
	}
	if limit := s.survey.Policy.IdleTimeout; limit > 0 && s.options.StayUp && len(s.sessions) == 0 {
		s.idle = time.AfterFunc(limit, s.Stop)
	}
}

// Stop gives everything inside TERM and its grace, and then closes the sandbox.
func (s *Sandbox) Stop() {
	s.stopping.Store(true)
	if s.conn.Send(&control.Terminate{}) == nil {
		select {
		case <-s.process.Done():
		case <-time.After(2 * control.Grace):
		}
	}
	s.Close()
}

// Close kills whatever is inside, and undoes what Launch did on the host.
func (s *Sandbox) Close() {
	s.closing.Do(func() {
		s.endProcess()
		s.granting.Lock()
		defer s.granting.Unlock()
		s.monitor.Finish()
		if s.options.StayUp { // Else the one command's report has had them.
			s.gateWarnings = s.gate.Load().Audit()
		}
		s.gate.Load().Close()
		if s.network != nil {
			s.network.Close()
		}
		s.closeProcess()
		if s.stopStartTimer != nil {
			_ = s.stopStartTimer()
		}
		s.releaseHost()
		s.spec.limits.group.Close()

		s.mu.Lock()
		defer s.mu.Unlock()
		if s.idle != nil {
			s.idle.Stop()
		}
		s.guards.Close()
		s.spec.Close()
		close(s.closed)
	})
}

// Closed is closed once the sandbox is.
func (s *Sandbox) Closed() <-chan struct{} { return s.closed }

// Unreported returns the warnings that no command's report has had, once the sandbox is closed.
func (s *Sandbox) Unreported() []string {
	select {
	case <-s.closed:
		return s.lastWarnings()
	default:
		return nil
	}
}

// errEnded is the refusal of any use of a sandbox that is over.
func errEnded() error {
	return fault.New(fault.SandboxDead, "the sandbox has ended").WithHint("start it again")
}

// Notices are lines for the user about how the policy was read.
func (s *Sandbox) Notices() []string { return s.notices }

// HasSecret reports whether text holds the value of a --secret.
func (s *Sandbox) HasSecret(text string) bool { return s.spec.conceal([]string{text})[0] != text }

// Workspace is the workspace, whether or not it is granted.
func (s *Sandbox) Workspace() string { return s.survey.Workspace }

// Roots lists where the sandbox can write.
func (s *Sandbox) Roots() []string { return s.current().Trust.Roots() }

// LandlockABI is the version of Landlock in force, or zero. It is known once a command has started.
func (s *Sandbox) LandlockABI() int { return s.ready.LandlockABI }

// RestartPolicy returns a policy that, with no other layer, starts this sandbox again.
// Its Workspace is empty if that was too broad to grant, since naming it would grant it.
func (s *Sandbox) RestartPolicy() policy.Policy {
	p, now := s.network.Status().Policy, s.current()
	p.Write, p.Read = now.Policy.Write, now.Policy.Read
	if s.survey.Trust.Workspace == "" {
		p.Workspace = ""
	}
	for _, source := range p.Sources { // The files that it came from stay read-only, unless they are hidden.
		if source.Path != "" && s.guards.Covers(source.Path) && len(now.Plan.ReadableAt(source.Path)) > 0 && !slices.Contains(p.Read, source.Path) {
			p.Read = append(slices.Clip(p.Read), source.Path)
		}
	}
	return p
}
