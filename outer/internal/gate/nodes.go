//go:build linux

package gate

import (
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gate/fuse"
	"github.com/airlock/airlock/outer/internal/hostfs"
)

// node is an inode that the kernel knows. A folder's stands for its name, whatever folder
// the host has there. Any other stands for one object, so that no two share a page cache.
type node struct {
	id      fuse.NodeID
	lookups uint64
	key     nodeKey
	kind    uint32

	// pinned is open on the object for a while after its lookup, or is -1. The open
	// that follows then succeeds even if the host has replaced the file in between.
	pinned int
	open   []*file

	// The kernel may keep the pages of a file for as long as it has not changed from how it was first seen.
	first   version
	ctime   unix.Timespec
	changed atomic.Bool
}

type nodeKey struct {
	share *share // nil for the root, whose entries are the shares
	name  string
}

// nodeTable is protected by the gate's mu.
type nodeTable struct {
	byID   map[fuse.NodeID]*node
	byKey  map[nodeKey]*node
	lastID fuse.NodeID
	recent [64]*node
	turn   int
}

func newNodeTable() nodeTable {
	root := &node{id: fuse.Root, lookups: 1, kind: unix.S_IFDIR, pinned: -1}
	return nodeTable{byID: map[fuse.NodeID]*node{root.id: root}, byKey: map[nodeKey]*node{}, lastID: root.id}
}

func (n *node) is(o *object) bool {
	return n.kind == o.kind() && (n.kind == unix.S_IFDIR || n.first.fileID == o.id())
}

// lookedUp counts a lookup that has found o, whose descriptor it takes over.
func (t *nodeTable) lookedUp(key nodeKey, o *object) *node {
	n := t.byKey[key]
	if n == nil || !n.is(o) {
		t.lastID++
		n = &node{id: t.lastID, key: key, kind: o.kind(), pinned: -1, first: o.version(), ctime: o.Ctim}
		n.changed.Store(o.mayChangeUnnoticed())
		t.byID[n.id], t.byKey[key] = n, n
	}
	if n.lookups++; n.kind != unix.S_IFREG {
		o.close()
		return n
	}
	if i := slices.Index(t.recent[:], n); i >= 0 {
		t.recent[i] = nil
	}
	t.turn = (t.turn + 1) % len(t.recent)
	t.recent[t.turn].unpin()
	n.unpin()
	t.recent[t.turn], n.pinned = n, o.fd
	return n
}

func (n *node) unpin() {
	if n != nil && n.pinned >= 0 {
		hostfs.Close(n.pinned)
		n.pinned = -1
	}
}

func (t *nodeTable) unpinAll() {
	for _, n := range t.recent {
		n.unpin()
	}
}

func (t *nodeTable) forget(id fuse.NodeID, lookups uint64) {
	n := t.byID[id]
	if n == nil || id == fuse.Root {
		return
	}
	if n.lookups -= lookups; n.lookups == 0 {
		n.unpin()
		if delete(t.byID, id); t.byKey[n.key] == n {
			delete(t.byKey, n.key)
		}
	}
}

func (t *nodeTable) rename(from, to nodeKey) {
	if n := t.byKey[from]; n != nil {
		delete(t.byKey, from)
		n.key, t.byKey[to] = to, n
	}
}

// node returns one that the kernel has named, and its name now.
func (g *Gate) node(id fuse.NodeID) (*node, nodeKey) {
	g.mu.Lock()
	defer g.mu.Unlock()
	n := g.nodes.byID[id]
	return n, n.key
}

// named opens a node's object if that still has the name. ESTALE makes the kernel look the name up again.
func (n *node) named(key nodeKey) (object, *pending, error) {
	o, p, err := key.share.find(key.name)
	if err == nil && !n.is(&o) {
		o.close()
		return o, nil, unix.ESTALE
	}
	return o, p, err
}

// reach opens a node's object even if it has lost its name, for reading only.
func (g *Gate) reach(n *node, key nodeKey) (object, error) {
	g.mu.Lock()
	held := n.pinned
	if held < 0 && len(n.open) > 0 {
		held = n.open[0].fd
	}
	if held >= 0 {
		defer g.mu.Unlock()
		return describe(dup(held))
	}
	g.mu.Unlock()
	o, _, err := n.named(key)
	return o, err
}

func (g *Gate) addFile(n *node, f *file) fuse.Handle {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.lastFH++
	g.files[g.lastFH], f.node, n.open = f, n, append(n.open, f)
	return g.lastFH
}

func (g *Gate) file(handle fuse.Handle) *file {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.files[handle]
}

func (g *Gate) release(handle fuse.Handle) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if f := g.files[handle]; f != nil {
		delete(g.files, handle)
		f.node.open = slices.DeleteFunc(f.node.open, func(other *file) bool { return other == f })
		f.close()
	}
}
