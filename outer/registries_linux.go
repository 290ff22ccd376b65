package outer

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/network/registry"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/outer/internal/trust"
)

// resolve is survey.Resolve for a sandbox that is to start: it also turns the registries into hosts.
func resolve(ctx context.Context, c caller.Caller, p policy.Policy, dryRun bool) (*survey.Scope, error) {
	scope, err := survey.Resolve(c, p)
	if err != nil || len(p.AllowRegistries) == 0 {
		return scope, err
	}
	if p, err = withRegistries(ctx, scope.Trust, p, !dryRun); err != nil {
		return scope, err
	}
	scope.Pins.Close()
	return survey.Resolve(c, p)
}

// allow adds to a sandbox that is up.
func allow(b backend, p policy.Policy) error {
	err := p.Validate()
	if err == nil && len(p.AllowRegistries) > 0 {
		p, err = withRegistries(context.Background(), trust.Model{Caller: caller.Current(), WritableRoots: b.Roots()}, p, true)
	}
	if err != nil {
		return err
	}
	return b.Allow(p)
}

func withRegistries(ctx context.Context, model trust.Model, p policy.Policy, remember bool) (policy.Policy, error) {
	dir, err := state.Find(model.Caller, remember)
	if err != nil {
		return p, err
	}
	asker := registry.Asker{Trust: model, Policy: p, State: dir, Remember: remember, Run: func(p policy.Policy, argv ...string) (string, error) {
		var stderr bytes.Buffer
		cmd := &Cmd{Args: argv, Stderr: &stderr, ctx: ctx, policy: p}
		printed, err := cmd.Output()
		if first, _, _ := strings.Cut(stderr.String(), "\n"); err != nil && first != "" {
			err = fmt.Errorf("%w: %.300s", err, first)
		}
		return string(printed), err
	}}
	for _, name := range p.AllowRegistries {
		hosts, err := asker.Hosts(name)
		if err != nil {
			return p, cmp.Or(ctx.Err(), err)
		}
		p.AllowHosts = slices.Concat(p.AllowHosts, hosts)
	}
	p.AllowRegistries = nil
	return p, nil
}
