// Package policy holds what the caller asked for, as a plain value, and reads
// it from flags and policy files. It never looks at the paths that it names.
package policy

import "time"

// Policy says what a sandbox may reach. The zero value is the default:
// the host is readable, the current folder is writable, there is no network.
//
// Relative paths start at the workspace, and a leading ~ is the home folder.
type Policy struct {
	Profile   Profile
	Workspace string // defaults to the current folder
	Chdir     string // where commands start; grants nothing

	Write  []string // writable paths, which must exist
	Read   []string // read-only paths or globs
	Hide   []string // unreadable paths or globs
	Mounts []Mount  // host paths under another name
	Tmp    string   // a host folder as /tmp, in place of a fresh one
	Git    GitMode

	HideExcept []string // paths or globs that the globs in Hide leave alone

	Env      []string // NAME passes a variable on, NAME=VALUE sets it
	ClearEnv bool     // start from a minimal environment

	Net        NetMode
	AllowHosts []string  // HOST[:PORT] that the proxy lets through
	DenyHosts  []string  // HOST[:PORT] that it refuses even so
	Publish    []PortMap // servers inside, exposed on the host's loopback
	HostPorts  []uint16  // servers on the host's loopback, exposed inside

	UnixSockets  SocketMode
	AllowSockets []string // host sockets that the command may connect to

	Timeout     time.Duration // for each command; zero means none
	IdleTimeout time.Duration // ends a sandbox that stays up unused
	KeepFDs     []int         // descriptors of this process to pass on
	NoProc      bool          // leave /proc empty
	Explain     bool          // watch the command and report denials

	Bwrap string // the bubblewrap to use, in place of the one on PATH
	Inner string // airlock-inner, for programs that are not installed beside it

	Pins    []Pin    // the objects that granted paths must still name
	Sources []Source // where the settings came from
}

// Profile is the starting point to which the other settings add.
type Profile string

// The profiles. The empty Profile means ProfileWorkspace.
const (
	ProfileWorkspace Profile = "workspace"
	ProfileReadOnly  Profile = "read-only"
	ProfileStrict    Profile = "strict"
)

// GitMode says how much of a repository's own data is writable.
type GitMode string

// The git modes. The empty GitMode means GitRead.
const (
	GitRead   GitMode = "read"
	GitCommit GitMode = "commit"
)

// NetMode says whose network the sandbox has.
type NetMode string

// The network modes. The empty NetMode means NetNone.
const (
	NetNone NetMode = "none"
	NetHost NetMode = "host"
)

// SocketMode says which Unix sockets work.
type SocketMode string

// The socket modes. The empty SocketMode means the first of SocketsPrivate,
// SocketsBrokered and SocketsNone that the kernel supports.
const (
	SocketsPrivate  SocketMode = "private"
	SocketsBrokered SocketMode = "brokered"
	SocketsNone     SocketMode = "none"
	SocketsAny      SocketMode = "any"
)

// Mount shows the host path Source at Dest.
type Mount struct {
	Source   string
	Dest     string // absolute; need not exist on the host
	Writable bool
}

// PortMap exposes the sandbox's port Inside as the host's loopback port Host.
type PortMap struct {
	Host   uint16
	Inside uint16
}

// Pin records which object a canonical path named when it was granted.
// An inode number alone would not do: ext4 hands a freed one straight out again.
type Pin struct {
	Path   string
	Device uint64
	Inode  uint64
	Birth  int64  // nanoseconds since 1970, or zero where the filesystem keeps none
	Handle string // the file handle in hexadecimal, or empty likewise
}

// Source is one origin of settings.
type Source struct {
	Kind SourceKind
	Path string // absolute, for the kinds that are files
}

// SourceKind is a layer of settings. Later layers add to earlier ones.
type SourceKind string

// The layers, in the order in which they apply.
const (
	SourceUserFile    SourceKind = "user policy"
	SourceEnvironment SourceKind = "AIRLOCK_FLAGS"
	SourceFile        SourceKind = "policy"
	SourceFlags       SourceKind = "flags"
)

// String is the file's path, or else the layer's name.
func (s Source) String() string {
	if s.Path != "" {
		return s.Path
	}
	return string(s.Kind)
}

// SourceNames names the Sources, for a report.
func (p *Policy) SourceNames() []string {
	names := make([]string, len(p.Sources))
	for i, source := range p.Sources {
		names[i] = source.String()
	}
	return names
}
