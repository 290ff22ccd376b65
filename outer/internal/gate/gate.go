//go:build linux

// Package gate serves git folders to a sandbox through FUSE, and lets through only
// the changes that package rules allows.
//
// One filesystem holds a share for each folder. What a command writes under a
// temporary name or a lock stays in a file that has no name on the host. When
// git renames it, it is sealed, judged whole, and only then linked into place.
//
// The server opens nothing but by a descriptor of its folder, and follows no symlink.
package gate

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gate/fuse"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/shared/fault"
)

// Denial is a change that the gate has refused.
type Denial struct {
	Path, Why string
	// Folder is the git folder, or the submodule's, that Path lies in.
	Folder string
}

// Hooks are what the gate needs of its sandbox.
type Hooks struct {
	// Guard makes a host path in a writable folder read-only, and holds it in place.
	Guard func(hostPath string, isDir bool) error
	// Mount shows a share on such a folder.
	Mount  func(hostPath, share string) error
	Denied func(Denial)
	// Stop is called if a command has got round the guard on a new submodule.
	Stop func(hostPath string)
}

// Gate is the server. It must be closed.
type Gate struct {
	survey atomic.Pointer[survey.Survey] // a grant swaps it
	hooks  Hooks
	ctx    context.Context // ends with Close
	cancel func()

	// changing is held while a change is judged and made. Reading does not need it.
	changing sync.Mutex
	worktrees
	// beingCovered is set by ExpectMounts, under changing.
	beingCovered bool

	// mu protects the tables, for moments only.
	mu     sync.Mutex
	shares []*share
	nodes  nodeTable
	files  map[fuse.Handle]*file
	lastFH fuse.Handle
	served bool
}

// New opens the folders that the survey wants gated.
func New(surveyed *survey.Survey, pins hostfs.Pins, hooks Hooks) (*Gate, error) {
	g := &Gate{hooks: hooks, nodes: newNodeTable(), files: map[fuse.Handle]*file{}, worktrees: newWorktrees(surveyed.Git)}
	g.survey.Store(surveyed)
	g.ctx, g.cancel = context.WithCancel(context.Background())
	if err := g.AddShares(surveyed.Git.Gated, pins); err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

func checkFilesystem(dir int, name string, tried map[uint64]bool) error {
	folder, err := hostfs.Fstat(dir)
	if err != nil || tried[folder.ID.Device] {
		return err
	}
	tried[folder.ID.Device] = true
	fd, err := unix.Openat(dir, ".", unix.O_TMPFILE|unix.O_RDWR|unix.O_CLOEXEC, 0o600)
	if err == nil {
		hostfs.Close(fd)
	} else if errors.Is(err, unix.EOPNOTSUPP) {
		return fault.New(fault.FeatureUnavailable, "the filesystem of %s has no unnamed temporary files", name)
	}
	return nil // Any other failure is one that git would meet too.
}

// Share returns the name under which a gated folder is served.
func (g *Gate) Share(hostPath string) string {
	if s := g.shareOf(hostPath); s != nil {
		return strconv.Itoa(s.number)
	}
	return ""
}

// Serve takes over the descriptor of a FUSE connection, and answers on it until the last mount is gone.
func (g *Gate) Serve(connection int) error {
	server, err := fuse.NewConnection(connection, newFilesystem(g))
	if err != nil {
		hostfs.Close(connection)
		return fault.New(fault.FeatureUnavailable, "FUSE did not start: %v", err)
	}
	g.served = true
	go func() {
		server.Serve()
		g.closeDescriptors()
	}()
	return nil
}

// Close ends all changes, and gives up the locks that commands have left. Every process inside must be dead.
func (g *Gate) Close() {
	if g == nil || g.ctx.Err() != nil {
		return
	}
	g.cancel()
	if g.dropPending(); !g.served {
		g.closeDescriptors()
	}
}

func (g *Gate) dropPending() {
	g.changing.Lock()
	defer g.changing.Unlock()
	for _, s := range g.shares {
		for name := range s.pending {
			s.drop(name)
		}
	}
}

// closeDescriptors runs once no request is left that could use one.
func (g *Gate) closeDescriptors() {
	<-g.ctx.Done()
	g.dropPending()
	g.changing.Lock()
	defer g.changing.Unlock()
	for _, s := range g.shares {
		hostfs.Close(s.root)
	}
	for _, f := range g.files {
		f.close()
	}
	g.nodes.unpinAll()
}

// change runs one change, alone.
func (g *Gate) change(act func() error) error {
	g.changing.Lock()
	defer g.changing.Unlock()
	if g.ctx.Err() != nil {
		return unix.EROFS
	}
	return act()
}
