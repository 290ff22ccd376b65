// Package proxy is a sandbox's only route to the network.
//
//	p := proxy.New(proxy.Config{})
//	p.Add(rules)
//	go p.Serve(listener) // HTTP and SOCKS5 on a listener made inside the sandbox
//	defer p.Close()
//
// It runs on the host, so it trusts no byte from a client. It has five parts:
//
//   - http.go, socks.go and redirected.go read a client's target, and pass it to [Proxy.connect];
//   - route.go applies the rules to its names, from spellings.go, and to its addresses, from resolve.go;
//   - ask.go puts a refused target to the caller, if that wants to be asked;
//   - dial.go connects to the addresses that passed, or to an upstream proxy;
//   - intercept.go hands a connection to package secret, if its target has one.
//
// It decides where a connection goes. Towards any other target it does not decrypt
// TLS, so it cannot tell which of an allowed server's sites a client talks to.
package proxy

import (
	"context"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/airlock/airlock/outer/internal/caller/environ"
	"github.com/airlock/airlock/outer/internal/network/names"
	"github.com/airlock/airlock/outer/internal/network/secret"
	"github.com/airlock/airlock/outer/internal/policy/hostrule"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

const (
	maxConnections = 1024     // open at once on one listener
	maxHeadBytes   = 64 << 10 // of one request or response
	maxHeadFields  = 256      // each costs more memory than its bytes

	headTimeout    = 10 * time.Second       // for a whole head or SOCKS handshake
	idleTimeout    = 2 * time.Minute        // between requests on one connection
	connectTimeout = control.ConnectTimeout // to resolve, dial and pass an upstream proxy
	lingerTimeout  = time.Second            // for a peer to read its last answer
)

// Config ties a Proxy to its host. The callbacks may be nil, and are called from any goroutine.
type Config struct {
	Environ environ.List // the host's environment, which may name upstream proxies
	Secrets *secret.Set  // nil if there are none

	// Hostname and Search are the sandbox's own name, and its resolver's search domains.
	Hostname string
	Search   []string
	Ndots    int // that resolver tries a name with fewer dots under those first

	OnDenial  func(Denial)          // for each refusal by the rules
	OnConnect func(hostrule.Target) // for each target that was reached
	OnLimit   func(*fault.Error)    // the first time that a listener refuses a connection over its limit
}

// Denial is a connection that the rules refused.
type Denial struct {
	Target string   // the normalised HOST:PORT, or the name alone if its lookup was refused
	Host   string   // the normalised host alone
	Rule   string   // the cause, such as "not in --allow-host"
	Allow  []string // the narrowest flags that would allow it; nil if none would
}

// Proxy serves any number of listeners under one set of rules.
type Proxy struct {
	config      Config
	upstreams   upstreams
	network     network
	headTimeout time.Duration
	dns         names.Server
	reached     recentTargets
	questions   questions
	published   sync.Map // the set of the host's loopback ports that lead into the sandbox

	ctx    context.Context // done once the Proxy is closed
	cancel context.CancelFunc
	open   sync.Map // the set of *io.Closer that Close closes

	mu    sync.Mutex
	rules hostrule.Set // replaced, never changed in place
}

// New returns a Proxy that allows nothing yet. It does no I/O.
func New(config Config) *Proxy {
	p := &Proxy{config: config, upstreams: readUpstreams(config.Environ), network: &hostNetwork{}, headTimeout: headTimeout}
	p.dns = names.Server{
		Table: new(names.Table), Check: func(name hostrule.Host) *hostrule.Refusal { return p.currentRules().CheckName(name) }, Exists: p.exists, Askable: p.askable,
		Hostname: config.Hostname, Refusals: names.Refusals{Search: config.Search, Report: func(name hostrule.Host, refusal *hostrule.Refusal) { p.report(name, name.String(), refusal) }},
	}
	p.questions.timeout = askTimeout
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p
}

// Add extends the rules for later requests; open tunnels stay open.
func (p *Proxy) Add(more hostrule.Set) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules = hostrule.Set{Allow: slices.Concat(p.rules.Allow, more.Allow), Deny: slices.Concat(p.rules.Deny, more.Deny), Public: p.rules.Public || more.Public}
}

// DNS is the server for the sandbox's questions, under the same rules.
func (p *Proxy) DNS() *names.Server { return &p.dns }

// MachineAddrs returns the addresses that /etc/hosts gives the machine's own name.
func (p *Proxy) MachineAddrs() []netip.Addr { return p.network.listedAddrs(p.ctx, p.config.Hostname) }

// Serve answers HTTP and SOCKS5 clients on l until l or p is closed.
func (p *Proxy) Serve(l net.Listener) { p.accept(l, p.serveClient, refuseBusy) }

// Dialer connects to the server behind a forwarded port.
type Dialer func(context.Context) (net.Conn, error)

// Forward relays each connection on l, which is on the host, to one that dial makes,
// until l or p is closed. It returns when the last has ended. The rules do not apply.
func (p *Proxy) Forward(l net.Listener, dial Dialer) {
	p.published.Store(addrPort(l.Addr()).Port(), nil) // Before anything can pass, so that no secret does.
	p.accept(l, func(client *stream) {
		if server, err := p.dialForward(dial); err == nil { // An unknown protocol has no way to say why not.
			defer server.close()
			tunnel(client, server.stream)
		}
	}, func(*stream) {})
}

// ForwardToHost is Forward the other way, to a server on the host's loopback, which may have a secret.
func (p *Proxy) ForwardToHost(l net.Listener, dial Dialer) {
	p.accept(l, func(client *stream) {
		if server, err := p.dialForward(dial); err == nil {
			defer server.close()
			p.relay(client, server, p.namesOf(hostrule.Target{Host: hostrule.AddrHost(server.peer().Addr()), Port: server.peer().Port()}))
		}
	}, func(*stream) {})
}

// Close closes every listener and connection. It does not wait for callbacks
// that are under way.
func (p *Proxy) Close() {
	p.cancel()
	for c := range p.open.Range {
		_ = (*c.(*io.Closer)).Close()
	}
}

// track makes Close close c, and returns a function that closes it sooner.
func (p *Proxy) track(c io.Closer) (closeNow func()) {
	p.open.Store(&c, nil)
	if p.ctx.Err() != nil { // Close may have missed it.
		_ = c.Close()
	}
	return func() {
		_ = c.Close()
		p.open.Delete(&c)
	}
}

func (p *Proxy) serveClient(client *stream) {
	client.setReadTimeout(p.headTimeout)
	switch first, err := client.in.Peek(1); {
	case err != nil:
		return
	case first[0] == socksVersion:
		p.serveSOCKS(client)
	case httpguts.IsTokenRune(rune(first[0])):
		p.serveHTTP(client)
	default: // Do not wait for a line end that TLS or SOCKS4 may never send.
		sendFailure(client, badRequest("this port speaks HTTP and SOCKS5 only"))
	}
	client.linger()
}

func (p *Proxy) currentRules() hostrule.Set {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.rules
}
