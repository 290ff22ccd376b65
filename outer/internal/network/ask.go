//go:build linux

package network

import (
	"context"
	"net"

	"github.com/airlock/airlock/outer/internal/network/proxy"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/policy/hostrule"
	"github.com/airlock/airlock/shared/fault"
)

// OnRefusedHost puts refused targets to ask, and allows each that gets a yes.
// It starts the proxy if there is none. After Close it returns net.ErrClosed.
func (n *Network) OnRefusedHost(ask func(ctx context.Context, target string) bool) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case n.closed:
		return net.ErrClosed
	case n.initial.Net == policy.NetHost:
		return fault.New(fault.PolicyInvalid, "under --net host no host is refused, so there is nothing to ask about").WithHint("start the sandbox without --net host")
	case n.asks:
		return fault.New(fault.PolicyInvalid, "this sandbox already asks about refused hosts").WithHint("call OnRefusedHost once")
	}
	n.asks = true
	if err := n.serve(policy.Policy{}, nil); err != nil {
		n.asks = false
		return err
	}
	n.proxy.SetApprover(proxy.Approver{
		Ask:   func(ctx context.Context, t hostrule.Target) bool { return ask(ctx, t.String()) },
		Allow: func(t hostrule.Target) error { return n.Allow(policy.Policy{AllowHosts: []string{t.String()}}) },
	})
	return nil
}
