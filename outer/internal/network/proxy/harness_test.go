package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
	"github.com/airlock/airlock/shared/fault"
)

// hangTimeout turns a hang into a failure. No test depends on its length.
const hangTimeout = time.Minute

// testNetwork is a fake network in which names under .test are loopback, no others exist,
// and only servers that the test started can be dialled.
type testNetwork struct {
	t       testing.TB
	mu      sync.Mutex
	servers map[string]bool
	listed  []string // the names of every address
	lookups []string
	dials   []string
	denials []Denial
}

func newTestNetwork(t testing.TB) *testNetwork { return &testNetwork{t: t, servers: map[string]bool{}} }

func (w *testNetwork) lookup(_ context.Context, name string) ([]netip.Addr, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lookups = append(w.lookups, name)
	if !strings.HasSuffix(name, ".test") {
		return nil, &net.DNSError{Err: "no such host", IsNotFound: true}
	}
	return []netip.Addr{netip.IPv6Loopback(), netip.MustParseAddr("::ffff:127.0.0.1")}, nil
}

func (w *testNetwork) listedNames(context.Context, netip.Addr) []string { return w.listed }

func (w *testNetwork) listedAddrs(context.Context, string) []netip.Addr { return nil }

func (w *testNetwork) searchDomains() []string { return nil }

func (w *testNetwork) dial(ctx context.Context, address string) (net.Conn, error) {
	w.mu.Lock()
	w.dials = append(w.dials, address)
	ours := w.servers[address]
	w.mu.Unlock()
	if !ours {
		return nil, errors.New("connection refused")
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func (w *testNetwork) ownAddrs() ([]netip.Addr, error) { return nil, nil }

// expect compares what was looked up, dialled or denied with want.
func expect[T any](w *testNetwork, got *[]T, want ...T) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if fmt.Sprint(*got) != fmt.Sprint(want) {
		w.t.Errorf("got %v; want %v", *got, want)
	}
}

func (w *testNetwork) listen() net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(w.t, err)
	w.t.Cleanup(func() { _ = l.Close() })
	w.mu.Lock()
	defer w.mu.Unlock()
	w.servers[l.Addr().String()] = true
	return l
}

// server starts a raw server and returns its address.
func (w *testNetwork) server(handle func(*peer)) string {
	l := w.listen()
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go func() {
				handle(&peer{w.t, newStream(conn)})
				_ = conn.Close()
			}()
		}
	}()
	return l.Addr().String()
}

// web starts an HTTP server and returns its address.
func (w *testNetwork) web(handle http.HandlerFunc) string {
	l := w.listen()
	go func() { _ = (&http.Server{Handler: handle, ReadHeaderTimeout: hangTimeout}).Serve(l) }()
	return l.Addr().String()
}

// settings is a Config, and the rules to start with.
type settings struct {
	Allow, Deny, Environ []string
	OnLimit              func(*fault.Error)
}

func (w *testNetwork) newProxy(s settings) *Proxy {
	config := Config{Environ: s.Environ, OnLimit: s.OnLimit}
	config.OnDenial = func(d Denial) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.denials = append(w.denials, d)
	}
	p := New(config)
	p.Add(w.rules(s.Allow, s.Deny))
	p.network = w
	w.t.Cleanup(p.Close)
	return p
}

func (w *testNetwork) rules(allow, deny []string) hostrule.Set {
	rules, err := hostrule.ParseSet(allow, deny)
	check(w.t, err)
	return rules
}

func (w *testNetwork) serve(p *Proxy) string {
	l := w.listen()
	go p.Serve(l)
	return l.Addr().String()
}

// proxy starts a proxy with those allow rules and returns its address.
func (w *testNetwork) proxy(allow ...string) string {
	return w.serve(w.newProxy(settings{Allow: allow}))
}

// named is a server's address with a name in place of 127.0.0.1.
func named(name, address string) string { return strings.Replace(address, "127.0.0.1", name, 1) }

// peer is one end of a scripted conversation.
type peer struct {
	t testing.TB
	*stream
}

func (w *testNetwork) client(address string) *peer {
	conn, err := net.Dial("tcp", address)
	check(w.t, err)
	check(w.t, conn.SetDeadline(time.Now().Add(hangTimeout)))
	w.t.Cleanup(func() { _ = conn.Close() })
	return &peer{w.t, newStream(conn)}
}

// crlf lets scripts end a line with a bar.
func crlf(text string) string { return strings.ReplaceAll(text, "|", "\r\n") }

func (p *peer) say(text string) *peer {
	_ = p.send(crlf(text)) // A loss shows in what the other side hears.
	return p
}

func (p *peer) hear(want string) *peer {
	p.t.Helper()
	got, err := readBytes(p.in, len(crlf(want)))
	if string(got) != crlf(want) {
		p.t.Errorf("heard %q, %v; want %q", got, err, crlf(want))
	}
	return p
}

// rest returns all up to the end of the stream.
func (p *peer) rest() string {
	p.t.Helper()
	data, err := io.ReadAll(p.in)
	if err != nil {
		p.t.Errorf("after %q: %v", data, err)
	}
	return string(data)
}

// refused expects a last response with that status and those words.
func (p *peer) refused(status int, words string) {
	p.t.Helper()
	got := p.rest()
	_, body, _ := strings.Cut(got, "\r\n\r\n")
	if !strings.HasPrefix(got, fmt.Sprintf("HTTP/1.1 %d %s", status, http.StatusText(status))) || !strings.Contains(body, words) {
		p.t.Errorf("got %q; want %d with %q", got, status, words)
	}
}

func (p *peer) connect(target string) *peer {
	p.t.Helper()
	return p.say("CONNECT " + target + " HTTP/1.1||").hear(established)
}

const established = "HTTP/1.1 200 Connection established||"

// echo answers only once the client has half-closed.
func echo(p *peer) {
	data, _ := io.ReadAll(p.in)
	_ = p.send(string(data))
}

func (p *peer) expectEcho(want string) {
	p.t.Helper()
	p.closeWrite()
	if got := p.rest(); got != want {
		p.t.Errorf("the echo has %d bytes, %.40q; want %d, %.40q", len(got), got, len(want), want)
	}
}

func httpClient(t testing.TB, scheme, proxy string) *http.Client {
	transport := &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: scheme, Host: proxy})}
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, Timeout: hangTimeout}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
