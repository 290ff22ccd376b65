package outer

import (
	"context"
	"strings"
	"sync"

	"github.com/airlock/airlock/outer/internal/policy"
)

// Sandbox is a sandbox that stays up. Its commands share /tmp, loopback and
// background processes. It may be used from many goroutines at once.
type Sandbox struct {
	backend backend

	mu     sync.Mutex
	notice string
}

// Start starts a sandbox that lasts until Stop, the policy's
// IdleTimeout, or this process's end. ctx bounds only the start.
//
// With a name, other processes of this user can use it too, through [Attach]
// or `airlock exec`. The name may be empty.
func Start(ctx context.Context, name string, p Policy) (*Sandbox, error) {
	b, notice, err := start(ctx, name, policy.Policy(p))
	if err != nil {
		return nil, typed(err)
	}
	return &Sandbox{backend: b, notice: notice}, nil
}

// Notice is a line for the user about how Start read the policy, or since then the latest Grant its paths, or "".
func (s *Sandbox) Notice() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.notice
}

// Attach returns the sandbox that was started under name, here or by
// `airlock start`. If it is not running, each use fails with [ErrSandboxDead].
func Attach(name string) (*Sandbox, error) {
	b, err := attach(name)
	if err != nil {
		return nil, typed(err)
	}
	return &Sandbox{backend: b}, nil
}

// Command returns a Cmd that runs in s. A timeout, the end of ctx or the death
// of this process kills the command and its descendants. If it exits by itself,
// they live on, and what they print from then on is discarded.
func (s *Sandbox) Command(ctx context.Context, program string, args ...string) *Cmd {
	return &Cmd{Args: append([]string{program}, args...), ctx: ctx, sandbox: s}
}

// Network is what [Sandbox.Allow] adds. The fields are as in a Policy.
type Network struct {
	AllowHosts, DenyHosts []string
	Publish               []PortMap
	HostPorts             []uint16
	AllowRegistries       []Registry
}

// Allow adds hosts and ports. If these are the first hosts, only commands that
// start afterwards have the variables that lead to the proxy.
func (s *Sandbox) Allow(n Network) error {
	return typed(allow(s.backend, policy.Policy{
		AllowHosts: n.AllowHosts, DenyHosts: n.DenyHosts, Publish: n.Publish, HostPorts: n.HostPorts, AllowRegistries: n.AllowRegistries,
	}))
}

// Paths is what [Sandbox.Grant] adds. The fields are as in a Policy, so a relative path starts at the workspace.
type Paths struct{ Write, Read []string }

// Grant adds paths as if the policy had named them, with every protection that
// a start would give them: all of the paths, or none. What is running goes on.
//
// Commands that start afterwards have the grant. So do the processes that are
// running, unless [Sandbox.Notice] then says otherwise. What only a start can
// grant, such as the home folder itself, fails with [ErrFeatureUnavailable].
func (s *Sandbox) Grant(paths Paths) error {
	notices, err := s.backend.Grant(policy.Policy{Write: paths.Write, Read: paths.Read})
	if err != nil {
		return typed(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notice = strings.Join(notices, "; ")
	return nil
}

// Stop gives everything inside TERM, and KILL two seconds later, and frees the name.
func (s *Sandbox) Stop() error { return typed(s.backend.Stop()) }

// Wait waits until a sandbox that this process started has ended, and says why
// unless it was stopped or idle.
func (s *Sandbox) Wait() error { return typed(s.backend.Wait()) }

// Warnings says what the host's changes may have exposed since the last
// command's [Result]. Call it after Stop or Wait.
func (s *Sandbox) Warnings() []string { return s.backend.Unreported() }

// List describes this user's named sandboxes.
func List() ([]Listing, error) {
	listings, err := list()
	return listings, typed(err)
}

// Clean frees the caches and state that Airlock keeps, and returns how many
// caches it left because sandboxes are using them.
func Clean() (inUse int, err error) {
	freed, err := Free()
	return freed.InUse, err
}

// Freed says what Free removed.
type Freed struct {
	Bytes  int64 // the disk space of all that was removed
	Layers int   // workspaces' layers of private writes
	Caches int   // workspaces' tool caches, which stand in where there are no layers
	InUse  int   // layers and caches that were left because sandboxes are using them
}

// Free is Clean with a full account, which is valid even with an error.
func Free() (Freed, error) {
	freed, err := clean()
	return freed, typed(err)
}
