package outer

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/airlock/airlock/outer/internal/bwrap/install"
	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/sandbox"
	"github.com/airlock/airlock/outer/internal/sandbox/named"
	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/shared/fault"
)

// keeper is whoever keeps a sandbox: this process, or another behind a name.
type keeper interface {
	Admit(context.Context, job.Request) (*job.Session, error)
	DryRun(job.Request) (string, error)
	Allow(policy.Policy) error
	Stop() error
	// Roots lists where the sandbox can write.
	Roots() []string
}

// ownKeeper is a sandbox that this process keeps.
type ownKeeper struct {
	*sandbox.Sandbox
	server *named.Server // nil if it has no name
}

func (k ownKeeper) Allow(p policy.Policy) error {
	if k.server != nil {
		return k.server.Allow(p)
	}
	return k.Sandbox.Allow(p)
}

func (k ownKeeper) Roots() []string { return k.Survey().Trust.Roots() }

func (k ownKeeper) Stop() error {
	k.Sandbox.Stop()
	if k.server != nil {
		k.server.Wait()
	}
	return nil
}

func prepare(ctx context.Context, p policy.Policy, options sandbox.Options) (*sandbox.Spec, error) {
	scope, err := survey.Resolve(caller.Current(), p)
	if err != nil {
		scope.Pins.Close()
		return nil, err
	}
	options.Notice = func(string) {} // Each command is told what concerns it.
	return sandbox.Prepare(ctx, scope, options)
}

func start(ctx context.Context, name string, p policy.Policy) (_ keeper, notice string, err error) {
	if len(p.KeepFDs) > 0 {
		return nil, "", fault.New(fault.PolicyInvalid, "a sandbox that stays up has no descriptors to keep").WithHint("give --keep-fd to each command")
	}
	var k ownKeeper
	if name == "" {
		k.Sandbox, err = launch(ctx, p)
	} else if k.server, err = named.Claim(caller.Current(), name); err == nil {
		k.Sandbox, err = k.server.Keep(func() (*sandbox.Sandbox, error) { return launch(ctx, p) })
	}
	if err != nil {
		return nil, "", err
	}
	return k, strings.Join(k.Survey().Notices, "; "), nil
}

// launch starts a sandbox that stays up, and looks again if the host changes meanwhile.
func launch(ctx context.Context, p policy.Policy) (*sandbox.Sandbox, error) {
	for attempt := 1; ; attempt++ {
		if launched, err := launchOnce(ctx, p); !sandbox.ShouldRetry(attempt, err) {
			return launched, err
		}
	}
}

func launchOnce(ctx context.Context, p policy.Policy) (*sandbox.Sandbox, error) {
	spec, err := prepare(ctx, p, sandbox.Options{StayUp: true})
	if err != nil {
		return nil, err
	}
	launched, err := spec.Launch(ctx)
	if err == nil {
		if err = launched.Await(); err != nil {
			launched.Close()
		}
	}
	return launched, err
}

func attach(name string) (keeper, error) { return named.NewClient(caller.Current(), name) }

func wait(k keeper) error {
	own, ok := k.(ownKeeper)
	if !ok {
		return errors.New("only the process that started a sandbox can wait for it")
	}
	if <-own.Closed(); own.server != nil {
		own.server.Wait()
	}
	return own.Failure()
}

func list() ([]Listing, error) { return named.List(caller.Current()) }

func clean() (int, error) {
	c := caller.Current()
	dir, err := state.Find(c, false)
	if err != nil {
		return 0, err
	}
	placeholder.Reclaim(dir.Placeholders())
	inUse, err := dir.Clean()
	return inUse, errors.Join(err, named.Clean(c))
}

func pin(p policy.Policy) (policy.Policy, error) {
	if err := cmp.Or(install.CheckPlatform(), sandbox.CheckPolicy(p)); err != nil {
		return p, err
	}
	scope, err := survey.Resolve(caller.Current(), p)
	defer scope.Pins.Close()
	dir, stateErr := state.Find(scope.Trust.Caller, false)
	if err = cmp.Or(err, stateErr); err != nil {
		return p, err
	}
	surveyed, err := survey.Take(context.Background(), scope, survey.Options{State: dir})
	if err != nil {
		return p, err
	}
	return scope.Pinned(surveyed)
}
