package proxy

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"
)

const (
	dialStagger = 250 * time.Millisecond // as in RFC 8305
	ownAddrsAge = time.Second            // a sandbox may outlive a DHCP lease or a VPN
)

// network is all that the proxy asks of the outside.
type network interface {
	lookup(ctx context.Context, name string) ([]netip.Addr, error)
	dial(ctx context.Context, address string) (net.Conn, error)
	ownAddrs() ([]netip.Addr, error)
}

type hostNetwork struct {
	mu     sync.Mutex
	own    []netip.Addr
	listed time.Time
}

func (*hostNetwork) lookup(ctx context.Context, name string) ([]netip.Addr, error) {
	return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
}

func (*hostNetwork) dial(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func (n *hostNetwork) ownAddrs() ([]netip.Addr, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if time.Since(n.listed) < ownAddrsAge {
		return n.own, nil
	}
	listed, err := net.InterfaceAddrs()
	if err != nil {
		return nil, err
	}
	n.own, n.listed = nil, time.Now()
	for _, entry := range listed {
		if subnet, ok := entry.(*net.IPNet); ok {
			addr, _ := netip.AddrFromSlice(subnet.IP)
			n.own = append(n.own, addr.Unmap())
		}
	}
	return n.own, nil
}

// dialFirst returns the first of addrs to answer. Attempts overlap, so that an
// address that drops packets, as broken IPv6 does, costs only a moment.
func dialFirst(ctx context.Context, n network, addrs []netip.Addr, port uint16) (net.Conn, error) {
	type outcome struct {
		conn net.Conn
		err  error
	}
	outcomes, decided := make(chan outcome), make(chan struct{})
	defer close(decided)
	attempt := func(addr netip.Addr) {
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
	for started, failed := 0, 0; failed < len(addrs); {
		var stagger <-chan time.Time
		if started < len(addrs) {
			go attempt(addrs[started])
			started++
			stagger = time.After(dialStagger)
		}
		select {
		case <-stagger:
		case o := <-outcomes:
			if o.err == nil {
				return o.conn, nil
			}
			firstErr = cmp.Or(firstErr, o.err)
			failed++
		}
	}
	return nil, cmp.Or(firstErr, errors.New("it has no address"))
}
