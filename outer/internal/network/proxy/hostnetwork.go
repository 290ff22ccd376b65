package proxy

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/airlock/airlock/outer/internal/network/names"
)

// ownAddrsAge is short, since a sandbox may outlive a DHCP lease or a VPN.
const ownAddrsAge = time.Second

// network is the host's resolver, sockets and interfaces. Tests replace it.
type network interface {
	lookup(ctx context.Context, name string) ([]netip.Addr, error)
	// listedNames returns the names that /etc/hosts gives addr. It asks no server.
	listedNames(ctx context.Context, addr netip.Addr) []string
	// listedAddrs is the reverse.
	listedAddrs(ctx context.Context, name string) []netip.Addr
	searchDomains() []string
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

// etcHosts is a resolver that reaches no server.
func etcHosts() *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) { return nil, errors.ErrUnsupported }}
}

func (*hostNetwork) listedNames(ctx context.Context, addr netip.Addr) []string {
	found, _ := etcHosts().LookupAddr(ctx, addr.String())
	return found
}

func (*hostNetwork) listedAddrs(ctx context.Context, name string) []netip.Addr {
	found, _ := etcHosts().LookupNetIP(ctx, "ip", name)
	return found
}

func (*hostNetwork) searchDomains() []string { return names.SearchDomains() }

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
