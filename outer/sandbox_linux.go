package outer

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/airlock/airlock/outer/internal/agent"
	"github.com/airlock/airlock/outer/internal/bwrap/install"
	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/network"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/sandbox"
	"github.com/airlock/airlock/outer/internal/sandbox/named"
	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/shared/fault"
)

// backend is a sandbox that stays up: in this process, or in another behind a name.
type backend interface {
	NewSession(context.Context, job.Request) (*job.Session, error)
	DryRun(job.Request) (string, error)
	Allow(policy.Policy) error
	Grant(policy.Policy) (notices []string, _ error)
	Stop() error
	Wait() error
	Unreported() []string
	// Roots lists where the sandbox can write.
	Roots() []string
}

// local is a sandbox that this process started.
type local struct {
	*sandbox.Sandbox
	server *named.Server // nil if it has no name
}

func (l local) Allow(p policy.Policy) error {
	if l.server != nil {
		return l.server.Allow(p)
	}
	return l.Sandbox.Allow(p)
}

func (l local) Grant(p policy.Policy) ([]string, error) {
	if l.server != nil {
		return l.server.Grant(p)
	}
	return l.Sandbox.Grant(p)
}

func (l local) Stop() error {
	l.Sandbox.Stop()
	_ = l.Wait() // However it ended, it is stopped.
	return nil
}

func (l local) Wait() error {
	<-l.Closed()
	if l.server != nil {
		l.server.Wait()
	}
	return l.Failure()
}

func prepare(ctx context.Context, c caller.Caller, p policy.Policy, options sandbox.Options) (*sandbox.Spec, error) {
	scope, err := resolve(ctx, c, p, options.DryRun)
	if err != nil {
		scope.Pins.Close()
		return nil, err
	}
	return sandbox.Prepare(ctx, scope, options)
}

func start(ctx context.Context, name string, p policy.Policy) (_ backend, notice string, err error) {
	if len(p.KeepFDs) > 0 {
		return nil, "", fault.New(fault.PolicyInvalid, "a sandbox that stays up has no descriptors to keep").WithHint("give --keep-fd to each command")
	}
	if p.Undoable {
		return nil, "", fault.New(fault.PolicyInvalid, "a sandbox that stays up cannot be undoable").WithHint("start it with --draft NAME, and `airlock draft apply` that; --no-config leaves your policy file out")
	}
	c, options := caller.Current(), sandbox.Options{StayUp: true}
	var l local
	if name == "" {
		l.Sandbox, err = launch(ctx, c, p, options)
	} else {
		l.Sandbox, l.server, err = named.Serve(c, name, func() (*sandbox.Sandbox, error) { return launch(ctx, c, p, options) })
	}
	if err != nil {
		return nil, "", err
	}
	return l, strings.Join(l.Notices(), "; "), nil
}

// launch starts a sandbox that stays up, and waits until it is ready.
func launch(ctx context.Context, c caller.Caller, p policy.Policy, options sandbox.Options) (launched *sandbox.Sandbox, err error) {
	err = sandbox.Retry(options, func(options sandbox.Options) error {
		spec, err := prepare(ctx, c, p, options)
		if err != nil {
			return err
		}
		if launched, err = sandbox.Launch(ctx, spec); err != nil {
			return err
		}
		if err = launched.AwaitReady(); err != nil {
			launched.Close()
		}
		return err
	})
	return launched, err
}

func attach(name string) (backend, error) { return named.NewClient(caller.Current(), name) }

func list() ([]Listing, error) {
	dir, err := state.Find(caller.Current(), false)
	if err != nil {
		return nil, err
	}
	return named.List(dir)
}

func clean() (Freed, error) {
	dir, err := state.Find(caller.Current(), false)
	if err != nil {
		return Freed{}, err
	}
	placeholder.Reclaim(dir.Placeholders())
	cleaned, err := dir.Clean()
	return Freed(cleaned), errors.Join(err, named.Clean(dir), agent.Clean(caller.Current()))
}

func pin(p policy.Policy) (policy.Policy, error) {
	if err := cmp.Or(install.CheckPlatform(), p.Validate(), network.CheckHosts(p)); err != nil {
		return p, err
	}
	scope, err := survey.Resolve(caller.Current(), p)
	dir, stateErr := state.Find(scope.Trust.Caller, false)
	defer scope.Pins.Close()
	if err = cmp.Or(err, stateErr); err != nil {
		return p, err
	}
	surveyed, err := survey.Take(context.Background(), scope, survey.Options{State: dir, NoCaches: true})
	if err != nil {
		return p, err
	}
	return scope.Pinned(surveyed)
}
