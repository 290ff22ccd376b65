// Package names answers the DNS questions of a sandbox. No question is passed
// on: an allowed name gets a made-up address, which stands for that name when
// a client connects to it.
package names

import (
	"net/netip"
	"sync"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
	"github.com/airlock/airlock/shared/control"
)

// MaxNames bounds a Table, which never forgets: some clients cache an address for good.
const MaxNames = 1 << 16

// Table pairs names with made-up addresses. The zero Table is empty.
type Table struct {
	mu     sync.Mutex
	addrs  map[hostrule.Host]netip.Addr
	names  map[netip.Addr]hostrule.Host
	newest netip.Addr
}

// Name returns the name that addr was made up for.
func (t *Table) Name(addr netip.Addr) (hostrule.Host, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	name, ok := t.names[addr]
	return name, ok
}

func (t *Table) addr(name hostrule.Host) (netip.Addr, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	addr, ok := t.addrs[name]
	return addr, ok
}

// add returns the address of name, unless it has none and the Table is full.
func (t *Table) add(name hostrule.Host) (netip.Addr, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if addr, known := t.addrs[name]; known || len(t.addrs) >= MaxNames {
		return addr, known
	}
	if t.addrs == nil {
		t.addrs, t.names, t.newest = map[hostrule.Host]netip.Addr{}, map[netip.Addr]hostrule.Host{}, control.OwnAddresses()[0]
	}
	t.newest = t.newest.Next()
	t.addrs[name], t.names[t.newest] = t.newest, name
	return t.newest, true
}
