//go:build linux

// Package network serves all that crosses a sandbox's private network:
// the proxy, DNS, redirected connections, --publish and --host-port.
package network

import (
	"cmp"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"

	"github.com/airlock/airlock/outer/internal/network/names"
	"github.com/airlock/airlock/outer/internal/network/proxy"
	"github.com/airlock/airlock/outer/internal/network/secret"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/policy/hostrule"
	"github.com/airlock/airlock/shared/control"
)

// firstProxyPort is above the ephemeral ports, where servers seldom listen.
const firstProxyPort = 61080

// Sandbox is PID 1 of a private network.
type Sandbox interface {
	// Socket makes one there. It stays in the network in which it was made,
	// whoever holds it, so no relay has to run inside.
	Socket(family, kind int) (fd int, err error)
	// CanRedirect says why Redirect would have no effect, if so.
	CanRedirect() error
	Redirect(*control.Redirect) error
}

// Network is the proxy and the forwarded ports of one sandbox.
type Network struct {
	sandbox Sandbox
	initial policy.Policy
	config  proxy.Config

	mu           sync.Mutex
	current      policy.Policy // with the hosts and ports that are being served
	published    []forward     // listening on the host, until Open serves them
	proxy        *proxy.Proxy  // also does the forwarding
	proxyPort    uint16        // zero until hosts are named
	proxyListens bool
	asks         bool // refused targets are put to the caller, so there is a proxy even without hosts
	forwarder    forwarder
	redirection  *redirection     // nil until hosts are named
	noRedirect   error            // why there is none even then
	loopback     []netip.AddrPort // the ports of the host's that the rules open
	closed       bool
}

// UsesProxy reports whether commands under p get a proxy.
func UsesProxy(p policy.Policy) bool {
	return p.Net == policy.NetPublic || len(p.AllowHosts)+len(p.DenyHosts)+len(p.AllowRegistries)+len(p.Secrets) > 0
}

func needsListeners(p policy.Policy) bool { return UsesProxy(p) || len(p.Publish)+len(p.HostPorts) > 0 }

// Name is the kind of network that p gives, as a report has it.
func Name(p policy.Policy) string {
	if UsesProxy(p) && p.Net != policy.NetPublic {
		return "proxy"
	}
	return string(cmp.Or(p.Net, policy.NetNone))
}

// CheckHosts refuses a policy with a host rule that cannot be parsed.
func CheckHosts(p policy.Policy) error {
	_, err := rulesOf(p)
	return err
}

func rulesOf(p policy.Policy) (hostrule.Set, error) {
	rules, err := hostrule.ParseSet(p.AllowHosts, p.DenyHosts)
	forSecrets, invalid := secret.Hosts(p.Secrets...)
	rules.Allow, rules.Public = append(rules.Allow, forSecrets...), p.Net == policy.NetPublic
	return rules, cmp.Or(err, invalid)
}

// New listens on the host's side of each published port, so that a taken port
// is found before anything starts. It does not use the sandbox before Open.
func New(sandbox Sandbox, p policy.Policy, config proxy.Config) (_ *Network, err error) {
	n := &Network{sandbox: sandbox, initial: p, config: config, current: p}
	n.current.AllowHosts, n.current.DenyHosts, n.current.Publish, n.current.HostPorts = nil, nil, nil, nil
	n.proxyPort = n.chooseProxyPort(p)
	n.published, err = n.publish(p.Publish)
	return n, err
}

// Open starts to serve the policy.
func (n *Network) Open() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if !needsListeners(n.initial) {
		return nil
	}
	published := n.published
	n.published = nil
	return n.serve(n.initial, published)
}

// Allow adds the hosts and ports of p: all of them, or none. After Close it returns net.ErrClosed.
func (n *Network) Allow(p policy.Policy) error {
	p.Net = n.initial.Net
	if err := cmp.Or(p.Validate(), CheckHosts(p)); err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed {
		return net.ErrClosed
	}
	published, err := n.publish(p.Publish)
	if err != nil {
		return err
	}
	return n.serve(p, published)
}

func (n *Network) needsProxy(p policy.Policy) bool { return n.asks || UsesProxy(p) }

// chooseProxyPort returns the port that the proxy has once p is added, or zero.
func (n *Network) chooseProxyPort(p policy.Policy) uint16 {
	if n.proxyPort != 0 || !n.needsProxy(p) {
		return n.proxyPort
	}
	taken := slices.Concat(n.current.HostPorts, p.HostPorts)
	for _, ports := range slices.Concat(n.current.Publish, p.Publish) {
		taken = append(taken, ports.Inside)
	}
	port := uint16(firstProxyPort)
	for slices.Contains(taken, port) {
		port++
	}
	return port
}

// publish listens on the host for those of the ports that are new.
func (n *Network) publish(wanted []policy.PortMap) (forwards []forward, _ error) {
	for _, ports := range without(wanted, n.current.Publish) {
		listeners, err := onBothLoopbacks(ports.Host, listenHost)
		if err != nil {
			closeForwards(forwards)
			return nil, portInUse("--publish", ports.Host, "on the host", err)
		}
		forwards = append(forwards, forward{listeners, ports.Inside, n.dialInside, (*proxy.Proxy).Forward})
	}
	return forwards, nil
}

// serve opens every port before it serves any, so that a failure changes nothing.
// It takes over the forwards, which are those of p.Publish.
func (n *Network) serve(p policy.Policy, forwards []forward) (err error) {
	defer func() {
		if err != nil {
			closeForwards(forwards)
		}
	}()
	rules, err := rulesOf(p)
	if err != nil {
		return err
	}
	hostPorts, proxyPort := without(p.HostPorts, n.current.HostPorts), n.chooseProxyPort(p)
	for _, port := range hostPorts {
		listeners, err := onBothLoopbacks(port, n.listenInside)
		if err != nil {
			return portInUse("--host-port", port, "inside the sandbox", err)
		}
		forwards = append(forwards, forward{listeners, port, dialHost, (*proxy.Proxy).ForwardToHost})
	}
	var forProxy net.Listener
	if n.needsProxy(p) && !n.proxyListens {
		if forProxy, err = n.listenInside(loopbacks(proxyPort)[0]); err != nil {
			return portInUse("the proxy", proxyPort, "inside the sandbox", err)
		}
	}

	if n.proxy == nil {
		n.config.Hostname, _ = os.Hostname() // Without it, that name is one like any other.
		n.config.Search, n.config.Ndots = names.SearchDomains(), names.Ndots()
		n.proxy = proxy.New(n.config)
	}
	n.proxy.Add(rules)
	if forProxy != nil {
		n.proxyListens = true
		go n.proxy.Serve(forProxy)
	}
	for _, next := range forwards {
		n.forwarder.serve(n.proxy, next)
	}
	n.proxyPort = proxyPort
	n.current.AllowHosts = slices.Concat(n.current.AllowHosts, p.AllowHosts)
	n.current.DenyHosts = slices.Concat(n.current.DenyHosts, p.DenyHosts)
	n.current.Publish = slices.Concat(n.current.Publish, without(p.Publish, n.current.Publish))
	n.current.HostPorts = slices.Concat(n.current.HostPorts, hostPorts)
	if n.needsProxy(p) && n.noRedirect == nil {
		n.noRedirect = n.redirect(rules.Loopback())
	}
	return nil
}

// redirect serves the clients that ignore the proxy. The others work without it.
func (n *Network) redirect(loopback []netip.AddrPort) (err error) {
	if n.redirection == nil {
		if err := n.sandbox.CanRedirect(); err != nil {
			return err
		}
		if n.redirection, err = n.openRedirection(n.current.HostPorts); err != nil {
			return err
		}
		go n.proxy.ServeRedirected(n.redirection.listener)
		go serveDNS(n.redirection.dns, n.proxy.DNS())
	}
	n.loopback = append(n.loopback, without(loopback, n.loopback)...)
	order := &control.Redirect{Port: n.redirection.port}
	for _, address := range n.loopback {
		order.Loopback = append(order.Loopback, address.String())
	}
	for _, addr := range n.proxy.MachineAddrs() {
		order.Machine = append(order.Machine, addr.Unmap().String())
	}
	return n.sandbox.Redirect(order)
}

// FlushDenials reports those that are being held back, before a command's report is made.
func (n *Network) FlushDenials() {
	n.mu.Lock()
	serving := n.proxy
	n.mu.Unlock()
	if serving != nil {
		serving.DNS().Refusals.Flush()
	}
}

func without[T comparable](list, known []T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return slices.Contains(known, item) })
}

// Status is a Network at one moment.
type Status struct {
	// Policy has the hosts and ports that are being served, those of Allow too.
	Policy     policy.Policy
	ProxyPort  uint16 // known before Open; zero if there is no proxy
	Serving    bool   // a proxy or a port
	Offline    bool   // nothing crosses, and Open will not change that
	NoRedirect error  // why only the clients that use the proxy reach the allowed hosts
}

// Status returns the present state.
func (n *Network) Status() Status {
	n.mu.Lock()
	defer n.mu.Unlock()
	return Status{
		Policy: n.current, ProxyPort: n.proxyPort, Serving: n.proxy != nil, NoRedirect: n.noRedirect,
		Offline: n.proxy == nil && n.initial.Net != policy.NetHost && !needsListeners(n.initial),
	}
}

// Close delivers what is still on its way, and closes every port.
func (n *Network) Close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	closeForwards(n.published)
	n.published, n.closed = nil, true
	if n.proxy != nil {
		n.forwarder.finish()
		n.proxy.Close()
	}
	if n.redirection != nil {
		_ = n.redirection.dns.Close() // Nobody is left to ask.
	}
}
