package proxy

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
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
	return p.connectOrWait(spellings, kind, func(time.Time) {})
}

// connectOrWait is connect. It calls waits before it waits for an approval, with the time of the question.
func (p *Proxy) connectOrWait(spellings []hostrule.Target, kind traffic, waits func(asked time.Time)) (*serverConn, error) {
	server, err := p.checkAndDial(spellings, kind)
	if refused, ok := errors.AsType[*refusedTarget](err); ok && p.approved(refused, waits) {
		server, err = p.checkAndDial(spellings, kind) // An approval adds a rule, and skips no check.
	}
	if refused, ok := errors.AsType[*refusedTarget](err); ok {
		return nil, p.deny(refused.target, refused.refusal)
	}
	return server, err
}

func (p *Proxy) checkAndDial(spellings []hostrule.Target, kind traffic) (*serverConn, error) {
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
	type attempt struct {
		cancel context.CancelFunc
		conn   net.Conn
		err    error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended, decided := make(chan *attempt), make(chan struct{})
	defer close(decided)
	start := func(addr netip.Addr) *attempt {
		ctx, cancel := context.WithCancel(ctx)
		a := &attempt{cancel: cancel}
		go func() {
			a.conn, a.err = n.dial(ctx, netip.AddrPortFrom(addr, port).String())
			select {
			case ended <- a:
			case <-decided:
				if a.err == nil {
					_ = a.conn.Close()
				}
			}
		}()
		return a
	}
	var firstErr error
	var open []*attempt
	var stagger <-chan time.Time
	for due := true; len(open)+len(addrs) > 0; {
		if due && len(addrs) > 0 {
			if len(open) == maxAttempts {
				open[0].cancel()
				open = open[1:]
			}
			open, addrs, stagger = append(open, start(addrs[0])), addrs[1:], time.After(dialStagger)
		}
		select {
		case <-stagger:
			due = true
		case a := <-ended:
			if a.err == nil {
				return a.conn, nil
			}
			i := slices.Index(open, a)
			if due = i >= 0; due { // One that made room starts no other.
				open, firstErr = slices.Delete(open, i, i+1), cmp.Or(firstErr, a.err)
			}
		}
	}
	return nil, cmp.Or(firstErr, errors.New("it has no address"))
}
