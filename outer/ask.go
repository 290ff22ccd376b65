package outer

import (
	"context"

	"github.com/airlock/airlock/shared/fault"
)

// asker is a backend whose network is served by this process.
type asker interface {
	OnRefusedHost(ask func(ctx context.Context, target string) bool) error
}

// OnRefusedHost makes a connection that the policy would refuse wait while ask
// decides. True allows target, which is HOST:PORT, as `--allow-host` would and
// for as long as the sandbox lasts. False refuses the connections that wait, as
// does the end of ctx, which comes after two minutes or with the sandbox's.
// What a deny rule covers is never asked about.
//
// The target is valid and normalised, but the command chose it: it may be an
// address on the host's loopback. ask is called from up to 64 goroutines at
// once, each for another target.
//
// Call it once, on a sandbox from [Start], and before the first command:
// earlier ones may lack the proxy's variables.
func (s *Sandbox) OnRefusedHost(ask func(ctx context.Context, target string) bool) error {
	own, ok := s.backend.(asker)
	switch {
	case ask == nil:
		return fault.New(fault.PolicyInvalid, "OnRefusedHost needs a function").WithHint("without the call, every host that is not allowed is refused")
	case !ok:
		return fault.New(fault.PolicyInvalid, "only the process that started a sandbox can be asked about its hosts").
			WithHint("read a command's denials, and pass their hosts to Allow")
	}
	return typed(own.OnRefusedHost(ask))
}
