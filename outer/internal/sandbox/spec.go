//go:build linux

package sandbox

import (
	"cmp"
	"context"
	"time"

	"github.com/airlock/airlock/outer/internal/bwrap"
	"github.com/airlock/airlock/outer/internal/bwrap/install"
	"github.com/airlock/airlock/outer/internal/caller/environ"
	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/draft"
	"github.com/airlock/airlock/outer/internal/network"
	"github.com/airlock/airlock/outer/internal/network/secret"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/sandbox/mounter"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/shared/control"
)

// Options are what a sandbox needs beyond its policy.
type Options struct {
	StayUp bool
	DryRun bool     // change nothing on the host
	Report string   // a file to keep read-only
	Argv   []string // the one command of a sandbox that does not stay up
	// Agent is set for a coding agent's sandbox. With a StandInSeed, each run has the same stand-ins.
	Agent       *survey.Agent
	StandInSeed string
	// Defaults are limits that hold where the policy has none, and the host can enforce them.
	Defaults policy.Limits
	// TriesLimits says that they only stand for flags, to find out what those could enforce.
	TriesLimits bool
	// Quiet are the targets whose denials are only in the report.
	Quiet []string
	// NoMounter asks for a plan that does without the mounter, where there is a choice.
	NoMounter bool
	// NoLayers says why an earlier attempt could make none.
	NoLayers string
	// NoGate says why it could have no git gate.
	NoGate string
	// Notice takes lines for the user that should not wait for the command's end,
	// and Progress those about slow work. Either may be nil.
	Notice, Progress func(string)
}

// Spec is a sandbox that is planned to the last argument, and not yet built.
type Spec struct {
	Survey *survey.Survey
	Bwrap  *bwrap.Binary
	Inner  string
	// NoGate says why --git commit has, or would have, mounts in place of the gate.
	NoGate string

	scope     *survey.Scope
	options   Options
	noMounter string // why there is none, if so
	state     state.Dir
	line
	early   *early // nil unless one is yet to be taken
	masks   map[string]state.Mask
	limits  limits
	files   fileMountPoints
	draft   *draft.Draft // nil unless the policy has one
	secrets *secret.Set  // nil unless it has some
}

// Prepare plans a sandbox. Closing the Spec closes the scope's pins, as does an error.
func Prepare(ctx context.Context, scope *survey.Scope, options Options) (*Spec, error) {
	s := &Spec{scope: scope, options: options, limits: newLimits(policy.LimitsOf(scope.Policy()), options.Defaults)}
	err := job.Prepare(ctx, options.timeout(scope.Policy()), func(ctx context.Context) error {
		if err := s.findPrograms(ctx); err != nil {
			return err
		} else if s.secrets, err = secret.New(scope.Policy().Secrets, s.callerEnv(), options.StandInSeed); err != nil {
			return err
		} else if err := s.openDraft(ctx); err != nil {
			return err
		}
		return s.plan(ctx, false)
	})
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// timeout is the command's timeout if that applies to the start too, and else zero.
func (o Options) timeout(p policy.Policy) time.Duration {
	if o.StayUp || o.DryRun {
		return 0
	}
	return p.Timeout
}

func (o Options) notice(line string) {
	if o.Notice != nil {
		o.Notice(line)
	}
}

// callerEnv is where the secrets' values come from.
func (s *Spec) callerEnv() environ.List {
	env := s.scope.Trust.Caller.Env
	return env.Grant(env, s.scope.Policy().Env)
}

func (s *Spec) findPrograms(ctx context.Context) (err error) {
	p, model := s.scope.Policy(), s.scope.Trust
	if err := cmp.Or(install.CheckPlatform(), network.CheckHosts(p)); err != nil {
		return err
	}
	if s.Bwrap, err = bwrap.Find(s.scope.Bwrap(), model); err != nil {
		return err
	}
	if s.Inner, err = install.Inner(p.Inner, model); err != nil {
		return err
	}
	if s.state, err = state.Find(model.Caller, !s.options.DryRun); err != nil {
		return err
	}
	return s.Bwrap.Probe(ctx, s.state.Bwrap(), !s.options.DryRun)
}

// plan surveys the host, and turns the result into a command line.
func (s *Spec) plan(ctx context.Context, noCaches bool) error {
	delegate, noLayers := !s.options.NoMounter, s.options.NoLayers
	if err := mounter.CheckKernel(); err != nil {
		delegate, noLayers = false, err.Error()
	}
	if !delegate {
		s.noMounter = noLayers
	}
	if s.draft != nil && !delegate {
		return errNoDraft(noLayers)
	}
	if s.NoGate = s.options.NoGate; !delegate {
		s.NoGate = noLayers
	} else if err := s.checkGate(); err != nil {
		s.NoGate = err.Error()
	}
	options := survey.Options{
		State: s.state, Inner: s.Inner, ReadOnly: []string{s.options.Report, s.Bwrap.Path},
		StayUp: s.options.StayUp, NoCaches: noCaches, NoMounter: s.options.NoMounter,
		Delegate: delegate, NoLayers: noLayers, NoGate: s.NoGate, Before050: s.Bwrap.Before050, Remember: !s.options.DryRun, Draft: s.draft,
		Agent: s.options.Agent, Limited: s.limits.BindProcesses(),
	}
	files, err := s.secrets.Files()
	if err != nil {
		return err
	}
	if delegate && !noCaches && !s.options.DryRun && s.draft == nil {
		s.startEarly(ctx, options, files)
	}
	surveyed, err := survey.Take(ctx, s.scope, options)
	if err != nil {
		return err
	}
	s.Survey, s.masks = surveyed, map[string]state.Mask{}
	if s.files, err = noteFileMountPoints(surveyed.Plan, s.Bwrap.Before050); err != nil {
		return err
	}
	layout := bwrap.Layout{Source: s.source, Files: files}
	if layout.TmpSize, err = s.tmpSizeForBubblewrap(ctx); err != nil {
		return err
	}
	s.line, err = s.assemble(surveyed, layout)
	return err
}

// setup tells the inner stage what to verify and what to allow.
func (s *Spec) setup(guards []control.Guard, covers []control.Object, layers []control.Layer) *control.Setup {
	setup, p := s.command.Setup, s.Survey.Policy
	setup.Guards, setup.Covers, setup.Layers, setup.Drafts = guards, covers, layers, draftMounts(s.Survey.Plan)
	setup.KnownSockets, setup.AllowSockets = s.Survey.DeniedSockets, s.Survey.AllowedSockets
	setup.UnixSockets = control.SocketMode(p.UnixSockets)
	setup.NoProc, setup.Explain, setup.StayUp = p.NoProc, p.Explain, s.options.StayUp
	setup.MayRedirect = network.UsesProxy(p) || s.options.StayUp && p.Net != policy.NetHost // Hosts can be allowed later.
	return &setup
}

// Close releases what the Spec holds open.
func (s *Spec) Close() {
	s.dropEarly()
	if !s.options.DryRun {
		s.files.removeCreated()
	}
	s.scope.Pins.Close()
	s.draft.Close()
	if s.Bwrap != nil {
		s.Bwrap.Close()
	}
}
