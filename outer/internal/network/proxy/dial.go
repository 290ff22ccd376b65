package proxy

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"time"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

const (
	dialStagger = 250 * time.Millisecond // as in RFC 8305
	maxAttempts = 4                      // in flight for one connection; whoever runs a name's DNS chooses how many addresses it has
)

// serverConn is a connection to a target, directly or through an upstream proxy.
type serverConn struct {
	*stream
	close  func()
	redial func() (*serverConn, error) // makes another like it, with the same checks
	direct bool
	relay  *upstream // set when the peer is a proxy that reads the request itself
}

// connect checks a target, as [Proxy.namesOf] spells it, and dials it.
// It is the only way from a client's request to a socket.
func (p *Proxy) connect(spellings []hostrule.Target, kind traffic) (*serverConn, error) {
	ctx, cancel := context.WithTimeout(p.ctx, connectTimeout)
	defer cancel()
	r, err := p.route(ctx, spellings, kind)
	if err != nil {
		return nil, err
	}
	dial := p.dialDirect
	if r.via != nil {
		dial = p.dialUpstream
	}
	server, err := dial(ctx, r, kind)
	if err != nil {
		return nil, err
	}
	server.redial = func() (*serverConn, error) { return p.connect(spellings, kind) }
	if p.config.OnConnect != nil {
		p.config.OnConnect(r.judged)
	}
	return server, nil
}

func (p *Proxy) dialDirect(ctx context.Context, r route, _ traffic) (*serverConn, error) {
	conn, err := dialFirst(ctx, p.network, r.addrs, r.target.Port)
	if err != nil {
		return nil, badGateway("could not connect to %s: %v", r.target, err).because(err)
	}
	return &serverConn{stream: newStream(conn), close: p.track(conn), direct: true}, nil
}

func (p *Proxy) dialForward(dial Dialer) (*serverConn, error) {
	ctx, cancel := context.WithTimeout(p.ctx, connectTimeout)
	defer cancel()
	conn, err := dial(ctx)
	if err != nil {
		return nil, err
	}
	return &serverConn{stream: newStream(conn), close: p.track(conn), direct: true, redial: func() (*serverConn, error) { return p.dialForward(dial) }}, nil
}

// peer is the server's address. It is invalid behind an upstream proxy.
func (s *serverConn) peer() netip.AddrPort {
	if !s.direct {
		return netip.AddrPort{}
	}
	return addrPort(s.conn.RemoteAddr())
}

func addrPort(addr net.Addr) netip.AddrPort {
	tcp, _ := addr.(*net.TCPAddr)
	return netip.AddrPortFrom(tcp.AddrPort().Addr().Unmap(), tcp.AddrPort().Port())
}

func (p *Proxy) dialUpstream(ctx context.Context, r route, kind traffic) (*serverConn, error) {
	if r.via.invalid != nil {
		return nil, r.via.failed(r.via.invalid)
	}
	conn, err := p.network.dial(ctx, r.via.address)
	if err != nil {
		return nil, r.via.failed(errUnreachable)
	}
	server := &serverConn{stream: newStream(conn), close: p.track(conn)}
	defer context.AfterFunc(ctx, server.close)()
	if err := r.via.handshake(ctx, server, r.target, kind); err != nil {
		server.close()
		return nil, r.via.failed(err)
	}
	return server, nil
}

// dialFirst returns the first of addrs to answer. Attempts overlap, so that an
// address that drops packets, as broken IPv6 does, costs only a moment.
// Past maxAttempts, the oldest makes room.
func dialFirst(ctx context.Context, n network, addrs []netip.Addr, port uint16) (net.Conn, error) {
	type outcome struct {
		conn net.Conn
		err  error
	}
	outcomes, decided := make(chan outcome), make(chan struct{})
	defer close(decided)
	attempt := func(ctx context.Context, addr netip.Addr) {
		conn, err := n.dial(ctx, netip.AddrPortFrom(addr, port).String())
		select {
		case outcomes <- outcome{conn, err}:
		case <-decided:
			if err == nil {
				_ = conn.Close()
			}
		}
	}
	var firstErr error
	var cancels []context.CancelFunc // of each attempt so far
	for failed := 0; failed < len(addrs); {
		var stagger <-chan time.Time
		if next := len(cancels); next < len(addrs) {
			if next >= maxAttempts {
				cancels[next-maxAttempts]()
			}
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			go attempt(ctx, addrs[next])
			cancels, stagger = append(cancels, cancel), time.After(dialStagger)
		}
		for waiting := true; waiting && failed < len(addrs); {
			select {
			case <-stagger:
				waiting = false
			case o := <-outcomes:
				if o.err == nil {
					return o.conn, nil
				}
				failed++
				if ctx.Err() != nil || !errors.Is(o.err, context.Canceled) { // One that made room starts no other.
					firstErr, waiting = cmp.Or(firstErr, o.err), false
				}
			}
		}
	}
	return nil, cmp.Or(firstErr, ctx.Err(), errors.New("it has no address"))
}
