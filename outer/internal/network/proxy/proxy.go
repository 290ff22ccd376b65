// Package proxy is a sandbox's only route to the network.
//
//	p, err := proxy.New(proxy.Config{Allow: []string{"example.com:443"}})
//	go p.Serve(listener) // HTTP and SOCKS5 on a listener made inside the sandbox
//	defer p.Close()
//
// It runs on the host, so it trusts no byte from a client. It has three parts:
//
//   - http.go and socks.go read a client's target, and pass it to [Proxy.connect];
//   - route.go applies the rules, and resolves the name once;
//   - dial.go connects to the addresses that passed, or to an upstream proxy.
//
// It decides where a connection goes. It does not decrypt TLS, so it cannot
// tell which of an allowed server's sites a client talks to.
package proxy

import (
	"context"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
	"github.com/airlock/airlock/shared/fault"
)

const (
	maxConnections = 1024     // open at once on one listener
	maxHeadBytes   = 64 << 10 // of one request or response
	maxHeadFields  = 256      // each costs more memory than its bytes

	headTimeout    = 10 * time.Second // for a whole head or SOCKS handshake
	idleTimeout    = 2 * time.Minute  // between requests on one connection
	connectTimeout = 30 * time.Second // to resolve, dial and pass an upstream proxy
	lingerTimeout  = time.Second      // for a peer to read its last answer
)

// Config says what a Proxy lets through. The callbacks may be nil, and are
// called from any goroutine.
type Config struct {
	Allow, Deny []string // HOST[:PORT], as for hostrule.Parse
	Environ     []string // the host's environment, which may name upstream proxies

	OnDenial func(Denial)       // for each refusal by the rules, before the client is answered
	OnLimit  func(*fault.Error) // the first time that a listener refuses a connection over its limit
}

// Denial is a connection that the rules refused.
type Denial struct {
	Target string   // the normalised HOST:PORT
	Host   string   // the normalised host alone
	Rule   string   // the cause, such as "not in --allow-host"
	Allow  []string // the narrowest flags that would allow it; nil if none would
}

// Proxy serves any number of listeners under one set of rules.
type Proxy struct {
	onDenial    func(Denial)
	onLimit     func(*fault.Error)
	upstreams   func() upstreams
	network     network
	headTimeout time.Duration

	ctx    context.Context // done once the Proxy is closed
	cancel context.CancelFunc
	open   closers

	mu    sync.Mutex
	rules hostrule.Set // replaced, never changed in place
}

// New checks the rules and returns a Proxy. It does no I/O.
func New(config Config) (*Proxy, error) {
	p := &Proxy{
		onDenial:    config.OnDenial,
		onLimit:     config.OnLimit,
		upstreams:   sync.OnceValue(func() upstreams { return readUpstreams(config.Environ) }),
		network:     &hostNetwork{},
		headTimeout: headTimeout,
	}
	if err := p.Add(config.Allow, config.Deny); err != nil {
		return nil, err
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p, nil
}

// Add extends the rules for later requests; open tunnels stay open.
// After an error nothing has changed.
func (p *Proxy) Add(allow, deny []string) error {
	allowed, err := parseRules("--allow-host", allow)
	if err != nil {
		return err
	}
	denied, err := parseRules("--deny-host", deny)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rules = hostrule.Set{Allow: slices.Concat(p.rules.Allow, allowed), Deny: slices.Concat(p.rules.Deny, denied)}
	return nil
}

// Serve answers HTTP and SOCKS5 clients on l until l or p is closed.
func (p *Proxy) Serve(l net.Listener) { p.accept(l, p.serveClient, refuseBusy) }

// Forward relays each connection on l to one that dial makes, until l or p is
// closed, and returns when the last has ended. The rules do not apply.
func (p *Proxy) Forward(l net.Listener, dial func(context.Context) (net.Conn, error)) {
	relay := func(client *stream) {
		ctx, cancel := context.WithTimeout(p.ctx, connectTimeout)
		defer cancel()
		conn, err := dial(ctx)
		if err != nil {
			return // An unknown protocol has no way to say why.
		}
		defer p.open.add(conn)()
		tunnel(client, newStream(conn))
	}
	p.accept(l, relay, func(*stream) {})
}

// Close closes every listener and connection. It does not wait for callbacks
// that are under way.
func (p *Proxy) Close() {
	p.cancel()
	p.open.closeAll()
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

func parseRules(flag string, texts []string) ([]hostrule.Rule, error) {
	rules := make([]hostrule.Rule, len(texts))
	for i, text := range texts {
		var err error
		if rules[i], err = hostrule.Parse(text); err != nil {
			return nil, fault.New(fault.PolicyInvalid, "%s %q: %v", flag, text, err).
				WithHint("write HOST[:PORT], such as example.com, '*.example.com:443' or 192.0.2.1:8080")
		}
	}
	return rules, nil
}
