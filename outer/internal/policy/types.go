package policy

// Profile is the starting point to which the other settings add.
type Profile string

// The profiles. The empty Profile means ProfileWorkspace.
const (
	ProfileWorkspace Profile = "workspace" // the workspace is writable
	ProfileReadOnly  Profile = "read-only" // it is not
	ProfileStrict    Profile = "strict"    // only the system's folders, the workspace and the grants are visible
)

// GitMode says how much of a repository's own data is writable.
type GitMode string

// The git modes. The empty GitMode means GitRead.
const (
	GitRead   GitMode = "read"
	GitCommit GitMode = "commit"
)

// HomeMode says what a command may write in the home folder. Such writes are
// private to the workspace, and never reach the host.
type HomeMode string

// The home modes. The empty HomeMode means HomeCaches.
const (
	HomeReadOnly HomeMode = "read-only" // nothing
	HomeCaches   HomeMode = "caches"    // the folders in which tools keep caches, state and data
	HomePrivate  HomeMode = "private"   // all of it
)

// NetMode says whose network the sandbox has.
type NetMode string

// The network modes. The empty NetMode means NetNone.
const (
	NetNone   NetMode = "none"   // its own, and whichever hosts and ports are allowed
	NetPublic NetMode = "public" // that, and any public address
	NetHost   NetMode = "host"   // the host's
)

// Registry is a tool whose settings name the hosts that it downloads from.
type Registry string

// The tools that can be asked.
const (
	RegistryNPM   Registry = "npm"
	RegistryGo    Registry = "go"
	RegistryPip   Registry = "pip"
	RegistryCargo Registry = "cargo"
	RegistryMaven Registry = "maven"
)

// Secret is a variable whose value stays outside. Commands get a stand-in,
// which the proxy replaces in the headers of their requests to Hosts.
type Secret struct {
	Name  string   // a variable of the caller's, or one that the policy's Env sets
	Hosts []string // HOST[:PORT], which this also allows
}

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
	Source   string // a file or folder on the host
	Dest     string // absolute; need not exist on the host
	Writable bool   // otherwise it is read-only
}

// PortMap exposes the sandbox's port Inside as the host's loopback port Host.
type PortMap struct {
	Host   uint16 // where clients on the host connect
	Inside uint16 // where the server in the sandbox listens
}

// Pin records which object a canonical path named when it was granted.
// An inode number alone would not do: ext4 hands a freed one straight out again.
type Pin struct {
	Path   string // absolute, with no symlink in it
	Device uint64 // st_dev
	Inode  uint64 // st_ino
	Birth  int64  // nanoseconds since 1970, or zero where the filesystem keeps none
	Handle string // the file handle in hexadecimal, or empty likewise
}

// Source is one origin of settings.
type Source struct {
	Kind SourceKind // the layer
	Path string     // absolute, for the kinds that are files
}

// SourceKind is a layer of settings. Later layers add to earlier ones.
type SourceKind string

// The layers, in the order in which they apply.
const (
	SourcePreset      SourceKind = "preset"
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
