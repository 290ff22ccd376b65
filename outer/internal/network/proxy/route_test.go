package proxy

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
	"github.com/airlock/airlock/shared/fault"
)

func TestRefusedNameIsNeverResolved(t *testing.T) {
	w := newTestNetwork(t)
	proxy := w.serve(w.newProxy(settings{Allow: []string{"*.a.test"}, Deny: []string{"no.a.test"}}))
	w.client(proxy).say("CONNECT B.test.:443 HTTP/1.1||").refused(http.StatusForbidden, "--allow-host b.test:443")
	w.client(proxy).say("GET http://no.a.test/ HTTP/1.1||").refused(http.StatusForbidden, "--deny-host no.a.test")
	expect(w, &w.lookups)
	expect(w, &w.dials)
	expect(w, &w.denials,
		Denial{"b.test:443", "b.test", "not in --allow-host", []string{"--allow-host", "b.test:443"}},
		Denial{"no.a.test:80", "no.a.test", "--deny-host no.a.test", nil})
}

func TestOnlyCheckedAddressesAreDialled(t *testing.T) {
	w := newTestNetwork(t)
	server := w.server(echo)
	target := named("a.test", server)
	p := w.newProxy(settings{Allow: []string{"a.test", "127.0.0.1"}})
	proxy := w.serve(p)

	w.client(proxy).say("CONNECT "+target+" HTTP/1.1||").refused(http.StatusForbidden, "is a loopback address")
	expect(w, &w.dials)

	p.Add(w.rules([]string{server}, nil))
	w.client(proxy).connect(target).say("hello").expectEcho("hello")
	expect(w, &w.lookups, "a.test", "a.test")
	expect(w, &w.dials, server)
}

func TestEachPermittedAddressIsTried(t *testing.T) {
	w := newTestNetwork(t)
	server := w.server(echo)
	dead := named("[::1]", server)
	w.client(w.proxy("a.test", server, dead)).connect(named("a.test", server)).expectEcho("")
	expect(w, &w.dials, dead, server)
}

type silentIPv6 struct{ *testNetwork }

func (s silentIPv6) dial(ctx context.Context, address string) (net.Conn, error) {
	if netip.MustParseAddrPort(address).Addr().Is6() {
		<-ctx.Done()
	}
	return s.testNetwork.dial(ctx, address)
}

func TestSilentAddressDoesNotHoldUpTheNext(t *testing.T) {
	w := newTestNetwork(t)
	server := netip.MustParseAddrPort(w.server(echo))
	conn, err := dialFirst(t.Context(), silentIPv6{w}, []netip.Addr{netip.IPv6Loopback(), server.Addr()}, server.Port())
	check(t, err)
	check(t, conn.Close())
}

type silentNetwork struct {
	*testNetwork
	tried, open atomic.Int32
}

func (s *silentNetwork) dial(ctx context.Context, _ string) (net.Conn, error) {
	s.tried.Add(1)
	s.open.Add(1)
	defer s.open.Add(-1)
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestFewAddressesAreTriedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := &silentNetwork{testNetwork: newTestNetwork(t)}
		go func() { _, _ = dialFirst(t.Context(), n, slices.Repeat([]netip.Addr{netip.IPv6Loopback()}, 200), 7) }()
		time.Sleep(19 * dialStagger)
		if synctest.Wait(); n.tried.Load() != 20 || n.open.Load() != maxAttempts {
			t.Errorf("%d of %d attempts are open", n.open.Load(), n.tried.Load())
		}
	})
}

// slowIPv4 has no IPv6.
type slowIPv4 struct{ *testNetwork }

func (slowIPv4) dial(ctx context.Context, address string) (net.Conn, error) {
	if address[0] == '[' {
		return nil, errors.New("no route")
	}
	time.Sleep(2 * dialStagger)
	conn, _ := net.Pipe()
	return conn, ctx.Err()
}

func TestFailedAttemptsTakeNoRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		addrs := append([]netip.Addr{netip.MustParseAddr("192.0.2.1")}, slices.Repeat([]netip.Addr{netip.IPv6Loopback()}, 2*maxAttempts)...)
		_, err := dialFirst(t.Context(), slowIPv4{newTestNetwork(t)}, addrs, 7)
		check(t, err)
	})
}

type unlistable struct{ *testNetwork }

func (unlistable) ownAddrs() ([]netip.Addr, error) { return nil, errors.New("no netlink") }

func TestUnknownOwnAddressesFailClosed(t *testing.T) {
	w := newTestNetwork(t)
	server := w.server(echo)
	p := w.newProxy(settings{Allow: []string{server}})
	p.network = unlistable{w}
	w.client(w.serve(p)).say("CONNECT "+server+" HTTP/1.1||").refused(http.StatusBadGateway, "no netlink")
	expect(w, &w.dials)
}

func TestUnreachableIsNoDenial(t *testing.T) {
	w := newTestNetwork(t)
	proxy := w.proxy("a.invalid", "127.0.0.1:1")
	w.client(proxy).say("CONNECT a.invalid:1 HTTP/1.1||").refused(http.StatusBadGateway, "could not resolve a.invalid")
	w.client(proxy).say("CONNECT 127.0.0.1:1 HTTP/1.1||").refused(http.StatusBadGateway, "could not connect")
	expect(w, &w.denials)
}

func TestBadRulesChangeNothing(t *testing.T) {
	if _, err := hostrule.ParseSet([]string{"https://a.test"}, nil); !errors.Is(err, fault.PolicyInvalid) {
		t.Errorf("a bad allow rule: %v", err)
	}
	rules, err := hostrule.ParseSet([]string{"a.test"}, []string{"*"})
	if !errors.Is(err, fault.PolicyInvalid) {
		t.Errorf("a bad deny rule: %v", err)
	}
	w := newTestNetwork(t)
	p := w.newProxy(settings{})
	p.Add(rules)
	w.client(w.serve(p)).say("CONNECT a.test:1 HTTP/1.1||").refused(http.StatusForbidden, "not in --allow-host")
}
