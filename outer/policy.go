package outer

import "github.com/airlock/airlock/outer/internal/policy"

// Policy says what a sandbox may reach. The zero value is the default: the host
// is readable, the current folder is writable, and there is no network.
//
// Its fields are the flags of `airlock run`: Profile, Workspace, Chdir, Write,
// Read, Hide, Mounts, Tmp, Git, Env, ClearEnv, Net, AllowHosts, DenyHosts,
// Publish, HostPorts, UnixSockets, AllowSockets, Timeout, IdleTimeout, KeepFDs,
// NoProc, Explain and Bwrap. Inner names airlock-inner, for a program that is
// not installed beside it and has no airlock on its PATH.
//
// Set applies one flag, Merge applies the text of a policy file, and Marshal writes one.
type Policy policy.Policy

// Set acts as the flag --name=value: a list grows, and a single value is replaced.
// After an error p is unchanged.
func (p *Policy) Set(name, value string) error { return (*policy.Policy)(p).Set(name, value) }

// Merge applies the text of a policy file on top of p; name is for messages.
// After an error p is unchanged.
func (p *Policy) Merge(name string, data []byte) error { return (*policy.Policy)(p).Merge(name, data) }

// MergeFile is Merge for the file at path, which it adds to Sources.
// A [SourceFile] may be a pipe, and a [SourceUserFile] may be missing.
func (p *Policy) MergeFile(kind policy.SourceKind, path string) error {
	return (*policy.Policy)(p).MergeFile(kind, path)
}

// Marshal writes p as a policy file that Merge reads back to the same Policy,
// less Sources and Inner. It refuses what Validate refuses.
func (p *Policy) Marshal() ([]byte, error) { return (*policy.Policy)(p).Marshal() }

// Validate refuses a malformed value, and settings that contradict each other.
// It does not look at the host. Starting a sandbox includes it.
func (p *Policy) Validate() error { return (*policy.Policy)(p).Validate() }

// Clone returns a copy that shares no list with p.
func (p *Policy) Clone() Policy { return Policy((*policy.Policy)(p).Clone()) }

// SourceNames names the Sources, as [Result.PolicySources] does.
func (p *Policy) SourceNames() []string { return (*policy.Policy)(p).SourceNames() }

// The types of a Policy's fields.
type (
	// Profile is the starting point to which the other settings add.
	Profile = policy.Profile
	// GitMode says how much of a repository's own data is writable.
	GitMode = policy.GitMode
	// NetMode says whose network the sandbox has.
	NetMode = policy.NetMode
	// SocketMode says which Unix sockets work.
	SocketMode = policy.SocketMode
	// Mount shows the host path Source at Dest, read-only unless Writable.
	Mount = policy.Mount
	// PortMap exposes the sandbox's port Inside as the host's loopback port Host.
	PortMap = policy.PortMap
)

// The values of --profile, --git, --net and --unix-sockets.
const (
	ProfileWorkspace = policy.ProfileWorkspace
	ProfileReadOnly  = policy.ProfileReadOnly
	ProfileStrict    = policy.ProfileStrict

	GitRead   = policy.GitRead
	GitCommit = policy.GitCommit

	NetNone = policy.NetNone
	NetHost = policy.NetHost

	SocketsPrivate  = policy.SocketsPrivate
	SocketsBrokered = policy.SocketsBrokered
	SocketsNone     = policy.SocketsNone
	SocketsAny      = policy.SocketsAny
)

// Pin returns p with the canonical name and the identity of each granted path.
// A sandbox with that policy is refused if one has vanished or been replaced.
func Pin(p Policy) (Policy, error) {
	pinned, err := pin(policy.Policy(p))
	return Policy(pinned), typed(err)
}

// LoadPolicy reads a policy file, such as `airlock pin` writes.
// The file is read-only in every sandbox that has the policy.
func LoadPolicy(path string) (Policy, error) {
	var p Policy
	err := p.MergeFile(policy.SourceFile, path)
	return p, typed(err)
}
