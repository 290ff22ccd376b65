//go:build linux

package sandbox

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/airlock/airlock/outer/internal/bwrap"
	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/network"
	"github.com/airlock/airlock/outer/internal/network/proxy"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/sandbox/guard"
	"github.com/airlock/airlock/outer/internal/sandbox/mounter"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// startLimit bounds bubblewrap's work. The most mounts allowed take about a fifth.
const startLimit = time.Minute

// perMount is each mount's share of that.
const perMount = startLimit / plan.MaxMounts

// maxStarts bounds the attempts to start a sandbox on a host that keeps changing.
const maxStarts = 5

// These mark the failures of a start that can do with less.
type (
	mounterFailed struct{ error }
	layersFailed  struct{ error }
	gateFailed    struct{ error }
)

func (e mounterFailed) Unwrap() error { return e.error }
func (e layersFailed) Unwrap() error  { return e.error }

func (e gateFailed) Unwrap() error { return e.error }

func markMounterFailure(err error) error {
	if errors.Is(err, fault.FeatureUnavailable) {
		return mounterFailed{err}
	}
	return err
}

// Retry calls start again while it fails because the host changed a path that
// Airlock found by itself; once more without layers or the gate, if they fail; and once more
// without the mounter, if that does. Such errors come only before the command begins.
func Retry(options Options, start func(Options) error) error {
	for starts := 1; ; {
		err := start(options)
		_, granted := errors.AsType[guard.GrantChanged](err)
		_, noLayers := errors.AsType[layersFailed](err)
		_, noGate := errors.AsType[gateFailed](err)
		_, noMounter := errors.AsType[mounterFailed](err)
		changed := errors.Is(err, fault.PathVanished) || errors.Is(err, fault.PathReplaced)
		switch {
		case changed && !granted && starts < maxStarts:
			starts++
		case noLayers && options.NoLayers == "":
			options.NoLayers = fault.From(err).Message
		case noGate && options.NoGate == "":
			options.NoGate = fault.From(err).Message
		case noMounter && !options.NoMounter:
			options.NoMounter, options.NoLayers = true, cmp.Or(options.NoLayers, fault.From(err).Message)
		default:
			return err
		}
	}
}

// Launch starts bubblewrap and the mounter. It does not wait for the inner stage: AwaitReady does. ctx bounds
// the start only. The Sandbox takes over the Spec, even on an error.
func Launch(ctx context.Context, spec *Spec) (*Sandbox, error) {
	s := &Sandbox{spec: spec, options: spec.options, closed: make(chan struct{}), sessions: map[*session]bool{}}
	s.lastWarnings = sync.OnceValue(func() []string { return append(s.hostWarnings(s.monitor.Reported()), s.gateWarnings...) })
	s.useSurvey(spec.Survey)
	err := inOrder(ctx,
		s.newNetwork,
		func(ctx context.Context) error {
			return job.Prepare(ctx, s.options.timeout(s.survey.Policy), s.prepareHost)
		},
		s.startBubblewrap,
		s.sendSetup,
	)
	if err != nil {
		s.Close()
		return nil, markMounterFailure(err)
	}
	return s, nil
}

// inOrder runs the steps until one fails or ctx ends.
func inOrder(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) useSurvey(surveyed *survey.Survey) {
	s.survey, s.warnings, s.notices = surveyed, slices.Clone(surveyed.Warnings), slices.Clone(surveyed.Notices)
}

func (s *Sandbox) newNetwork(context.Context) (err error) {
	if s.spec.secrets != nil {
		s.spec.secrets.Notice = s.recordWarning
	}
	s.network, err = network.New(s, s.survey.Policy, proxy.Config{
		Environ:   s.survey.Caller.Env,
		Secrets:   s.spec.secrets,
		OnDenial:  s.recordProxyDenial,
		OnConnect: s.recordConnection,
		OnLimit:   func(limit *fault.Error) { s.options.notice(limit.Message) },
	})
	return err
}

func (s *Sandbox) startBubblewrap(context.Context) (err error) {
	s.warnings = append(s.warnings, s.survey.RecordWritable(s.spec.state)...)
	if s.started, err = s.spec.takeEarly(); err != nil {
		return cmp.Or(s.guards.FindChange(), err)
	} else if s.process == nil {
		s.started, err = s.spec.start(s.spec.line, s.draftTasks(), s.pin)
	}
	return err
}

// sendSetup tells the inner stage what to verify, and kills the sandbox unless that is ready in time.
func (s *Sandbox) sendSetup(ctx context.Context) error {
	limit := startLimit
	if timeout := s.options.timeout(s.survey.Policy); timeout > 0 {
		// A short timeout is no reason to wait for a hung bubblewrap, nor to kill a slow one.
		limit = min(limit, max(timeout, 5*time.Second)+time.Duration(s.survey.Plan.Size(plan.ByBubblewrap))*perMount)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	stop := context.AfterFunc(ctx, func() {
		s.process.Kill()
		s.conn.Close() // Whatever else holds its other end must not keep AwaitReady waiting.
		s.mounter.Close()
	})
	s.stopStartTimer = func() error {
		defer cancel()
		stop()
		return ctx.Err()
	}
	layers, err := s.runMounter(ctx)
	if err != nil {
		return s.diagnose(err, s.stopStartTimer())
	}
	if err := s.conn.Send(s.spec.setup(s.guards.Inside(), s.covers, layers)); errors.Is(err, fault.LimitExceeded) {
		return err
	}
	return nil
}

// runMounter has the layers built while bubblewrap works, and then the mounter's share mounted.
func (s *Sandbox) runMounter(ctx context.Context) ([]control.Layer, error) {
	if s.mounter == nil {
		return nil, nil
	}
	trees, err := s.layers.firstMasks(ctx) // While the mounter starts.
	if mounter.Refused(err) {
		return nil, layersFailed{err}
	}
	var masks *mounter.Masks
	if err == nil {
		masks, err = s.mounter.Masks()
	}
	var layers []control.Layer
	if err == nil {
		if layers, err = s.layers.stack(s.mounter, masks, trees); mounter.Refused(err) {
			err = layersFailed{err}
		}
	}
	if mounter.Refused(err) {
		return nil, err
	}
	// If the mounter is gone, this tells why: its last words, or bubblewrap's failure.
	pidfd, unanswered := s.conn.ExpectFD(&control.Locate{})
	if unanswered != nil {
		return nil, unanswered
	}
	defer hostfs.Close(pidfd)
	if err == nil {
		err = s.mounter.Enter(pidfd, s.spec.state.Masks())
	}
	if err == nil {
		err = s.mounter.Protect(s.spec.command.Protect)
	}
	if err == nil {
		err = s.resizeTmp()
	}
	if err != nil || s.gate.Load() == nil {
		return layers, err
	}
	shares, err := s.mountGate()
	return append(layers, shares...), err
}

// AwaitReady waits until the inner stage has verified the sandbox and its
// network is up, and then lets commands begin. After an error, none has.
func (s *Sandbox) AwaitReady() error {
	ready := new(control.Ready)
	_, err := s.conn.Expect(ready)
	if err == nil {
		if err := s.limitProcesses(); err != nil {
			return s.diagnose(err, s.stopStartTimer())
		}
		s.ready = ready
		err = cmp.Or(s.process.DieWithCaller(), s.network.Open(), s.guards.CheckMounted(), s.startDraft())
	}
	if late := s.stopStartTimer(); err != nil || late != nil {
		return markMounterFailure(s.diagnose(err, late))
	}
	go s.layers.keepFresh(s.process.Done())
	go s.keepDraftFresh()
	s.monitor.Start(s.guards, s.restorer(), s.conn, s.process, guard.Reactions{Warn: s.tell, Stop: s.stopForLoss})
	if !s.options.StayUp {
		_ = s.conn.Send(&control.Go{}) // If it has died since, the command's connection says so.
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.resetIdleTimer()
	go s.awaitExit()
	return nil
}

// diagnose says why the start failed. A normal start pays for none of this.
func (s *Sandbox) diagnose(err, late error) error {
	if errors.Is(err, fault.MountMismatch) || errors.Is(err, fault.PathReplaced) {
		return cmp.Or(s.guards.FindChange(), err)
	} else if _, refused := errors.AsType[*fault.Error](err); refused {
		return err
	}
	s.endProcess()
	binary := s.spec.Bwrap
	if late == context.DeadlineExceeded {
		binary.Forget()
		return bwrap.Unusable(binary.Path, "it did not start the sandbox in time")
	} else if late != nil {
		return late
	}
	if err := s.guards.FindChange(); err != nil {
		return err
	}
	binary.Forget()
	return binary.Diagnose(s.process.Output())
}
