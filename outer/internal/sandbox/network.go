//go:build linux

package sandbox

import (
	"cmp"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"

	"github.com/airlock/airlock/outer/internal/network/proxy"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/policy/hostrule"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/handoff"
)

// firstProxyPort is above the ephemeral ports, where servers seldom listen.
const firstProxyPort = 61080

// network is all that crosses the sandbox's private network.
type network struct {
	sandbox *Sandbox

	mu                    sync.Mutex
	proxy                 *proxy.Proxy // also does the forwarding
	proxyPort             uint16       // zero until hosts are named
	listening             bool         // on proxyPort
	claimed               []publication
	published             []policy.PortMap
	hostPorts             []uint16
	allowHosts, denyHosts []string
	forwards              forwards
	closed                bool

	asking sync.Mutex // one question at a time on the control connection
}

// publication is the host's side of a --publish.
type publication struct {
	policy.PortMap
	listeners []net.Listener
}

func wantsProxy(p policy.Policy) bool { return len(p.AllowHosts)+len(p.DenyHosts) > 0 }

func needsSetup(p policy.Policy) bool { return wantsProxy(p) || len(p.Publish)+len(p.HostPorts) > 0 }

func networkName(mode policy.NetMode, proxied bool) string {
	if proxied {
		return "proxy"
	}
	return string(cmp.Or(mode, policy.NetNone))
}

// CheckPolicy refuses a policy that no host could run.
func CheckPolicy(p policy.Policy) error { return cmp.Or(p.Validate(), checkHosts(p)) }

func checkHosts(p policy.Policy) error {
	for flag, hosts := range map[string][]string{"--allow-host": p.AllowHosts, "--deny-host": p.DenyHosts} {
		for _, host := range hosts {
			if _, err := hostrule.Parse(host); err != nil {
				return fault.New(fault.PolicyInvalid, "%s %s: %v", flag, host, err).WithHint("write HOST or HOST:PORT; *.example.com covers the subdomains")
			}
		}
	}
	return nil
}

// claimHostPorts comes before anything starts, so that a taken port costs nothing.
func (n *network) claimHostPorts() error {
	p := n.sandbox.spec.Survey.Policy
	n.choosePort(p)
	return n.claim(p.Publish)
}

func (n *network) choosePort(p policy.Policy) {
	taken := func(port uint16) bool {
		inside := func(m policy.PortMap) bool { return m.Inside == port }
		return slices.Contains(p.HostPorts, port) || slices.Contains(n.hostPorts, port) || slices.ContainsFunc(p.Publish, inside) || slices.ContainsFunc(n.published, inside)
	}
	if wantsProxy(p) && n.proxyPort == 0 {
		for n.proxyPort = firstProxyPort; taken(n.proxyPort); {
			n.proxyPort++
		}
	}
}

func (n *network) claim(ports []policy.PortMap) error {
	for _, ports := range ports {
		if slices.Contains(n.published, ports) {
			continue
		}
		listeners, err := onBothLoopbacks(ports.Host, func(address netip.AddrPort) (net.Listener, error) {
			return net.ListenTCP("tcp", net.TCPAddrFromAddrPort(address))
		})
		if err != nil {
			return portInUse("--publish", ports.Host, "on the host", err)
		}
		n.claimed = append(n.claimed, publication{ports, listeners})
	}
	return nil
}

func (n *network) open() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !needsSetup(n.sandbox.spec.Survey.Policy) {
		return nil
	}
	return n.serve(n.sandbox.spec.Survey.Policy)
}

// Allow adds the hosts and ports of p to a running sandbox: all of them, or none.
func (s *Sandbox) Allow(p policy.Policy) error {
	p.Net = s.spec.Survey.Policy.Net
	if err := CheckPolicy(p); err != nil {
		return err
	}
	n := &s.network
	n.mu.Lock()
	defer n.mu.Unlock()
	defer n.dropClaims()
	if n.closed {
		return errEnded()
	}
	if err := n.claim(p.Publish); err != nil {
		return err
	}
	before := n.proxyPort
	n.choosePort(p)
	err := n.serve(p)
	if err != nil {
		n.proxyPort = before
	}
	return err
}

// serve opens every port before it serves any, so that a failure changes nothing.
func (n *network) serve(p policy.Policy) (err error) {
	inside := map[uint16][]net.Listener{}
	var forProxy []net.Listener
	defer func() {
		if err != nil {
			closeAll(slices.Concat(append(slices.Collect(maps.Values(inside)), forProxy)...))
		}
	}()
	for _, port := range p.HostPorts {
		if slices.Contains(n.hostPorts, port) {
			continue
		}
		if inside[port], err = onBothLoopbacks(port, n.listenInside); err != nil {
			return portInUse("--host-port", port, "inside the sandbox", err)
		}
	}
	if n.proxyPort != 0 && !n.listening {
		listener, err := n.listenInside(loopbacks(n.proxyPort)[0])
		if err != nil {
			return portInUse("the proxy", n.proxyPort, "inside the sandbox", err)
		}
		forProxy = append(forProxy, listener)
	}
	if n.proxy == nil {
		s := n.sandbox
		onLimit := func(limit *fault.Error) { s.spec.options.Notice(limit.Message) }
		if n.proxy, err = proxy.New(proxy.Config{Environ: s.spec.Survey.Caller.Env, OnDenial: s.proxyRefused, OnLimit: onLimit}); err != nil {
			return err
		}
	}
	if err := n.proxy.Add(p.AllowHosts, p.DenyHosts); err != nil {
		return err
	}

	n.allowHosts, n.denyHosts = append(n.allowHosts, p.AllowHosts...), append(n.denyHosts, p.DenyHosts...)
	for _, port := range slices.Sorted(maps.Keys(inside)) {
		n.hostPorts = append(n.hostPorts, port)
		n.forwards.add(n.proxy, inside[port], port, dialHost)
	}
	for _, listener := range forProxy {
		n.listening = true
		go n.proxy.Serve(listener)
	}
	for _, claimed := range n.claimed {
		n.published = append(n.published, claimed.PortMap)
		n.forwards.add(n.proxy, claimed.listeners, claimed.Inside, n.dialInside)
	}
	n.claimed = nil
	return nil
}

// environ returns the variables that point clients at the proxy, if there is one.
func (n *network) environ(base []string) []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.proxyPort == 0 {
		return nil
	}
	return proxy.Environ(n.proxyPort, handoff.InnerPath, base)
}

func (n *network) proxying() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.listening
}

// served returns the ports on which the outer stage listens inside, and whether it does anything at all.
func (n *network) served() (ports []uint16, active bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return append(slices.Clone(n.hostPorts), n.proxyPort), n.proxy != nil
}

func (n *network) dropClaims() {
	for _, claimed := range n.claimed {
		closeAll(claimed.listeners)
	}
	n.claimed = nil
}

func (n *network) close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.dropClaims()
	if n.closed = true; n.proxy != nil {
		n.forwards.finish()
		n.proxy.Close()
	}
}
