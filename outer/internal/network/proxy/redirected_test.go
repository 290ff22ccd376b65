package proxy

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"strings"
	"syscall"
	"testing"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

// redirect connects as PID 1 does, for a client that wanted a port of 127.0.0.1.
func (w *testNetwork) redirect(p *Proxy, server string) *peer {
	l := w.listen()
	go p.ServeRedirected(l)
	client := w.client(l.Addr().String())
	check(w.t, binary.Write(client.conn, binary.BigEndian, netip.MustParseAddrPort(server).Port()))
	return client.say("\x00") // The socket does not block.
}

func TestRedirectedConnectionsPassTheSameRules(t *testing.T) {
	w := newTestNetwork(t)
	server := w.server(echo)
	p := w.newProxy(settings{})
	w.redirect(p, server).hear(string(rune(syscall.EACCES))).expectEcho("")
	expect(w, &w.denials, Denial{server, "127.0.0.1", "not in --allow-host", []string{"--allow-host", server}})
	expect(w, &w.dials)
	p.Add(w.rules([]string{server}, nil))
	w.redirect(p, server).hear("\x00").say("hello").expectEcho("hello")
}

type failingLate struct {
	*testNetwork
	fail chan struct{}
}

func (f failingLate) dial(context.Context, string) (net.Conn, error) {
	<-f.fail
	return nil, syscall.ECONNREFUSED
}

func TestFailureAfterTheAnswerIsAReset(t *testing.T) {
	w := newTestNetwork(t)
	const server = "127.0.0.1:9"
	p, late := w.newProxy(settings{Allow: []string{server}}), failingLate{w, make(chan struct{})}
	target, _ := hostrule.ParseTarget(server, 0)
	p.network = late
	p.reached.set(target, true)
	client := w.redirect(p, server).hear("\x00")
	close(late.fail)
	if _, err := io.ReadAll(client.in); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("the client got %v", err)
	}
}

func TestWhichNameOfAnAddressDecides(t *testing.T) {
	for _, c := range []struct{ allow, deny, want string }{
		{"", "", "a.test:80"}, {"b.test", "", "b.test:80"}, {"192.0.2.1 b.test", "", "192.0.2.1:80"},
		{"", "b.test", "b.test:80"}, {"*.test", "a.test", "a.test:80"}, {"192.0.2.1", "b.test", "b.test:80"},
	} {
		w := newTestNetwork(t)
		w.listed = []string{"a.test.", "b.test"}
		p := w.newProxy(settings{Allow: strings.Fields(c.allow), Deny: strings.Fields(c.deny)})
		target, _ := hostrule.ParseTarget("192.0.2.1:80", 0)
		if got := decisive(p.currentRules(), p.namesOf(target)); got.String() != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
