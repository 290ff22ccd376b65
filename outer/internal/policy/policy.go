// Package policy holds what the caller asked for, as a plain value, and reads
// it from flags and policy files. It never looks at the paths that it names.
//
// To add a setting, give it a field in Policy and a row in settings, and run
// `go generate ./outer`. A new kind of value also needs a codec, in value.go.
package policy

import (
	"sync"
	"time"
)

// Policy says what a sandbox may reach. The zero value is the default: the host
// is readable, the current folder is writable, and there is no network.
//
// Relative paths start at the workspace, and a leading ~ is the home folder.
// All fields but the last three are flags of the airlock command.
type Policy struct {
	Profile   Profile // the starting point to which the other fields add
	Workspace string  // the project's folder; defaults to the current one
	Chdir     string  // where commands start; grants nothing

	Write  []string // writable paths, which must exist
	Read   []string // read-only paths or globs
	Hide   []string // unreadable paths or globs
	Mounts []Mount  // host paths under another name
	Tmp    string   // a host folder as /tmp, in place of a fresh one
	Git    GitMode  // whether git may only read the repository, or commit too

	HideExcept []string // paths or globs that the globs in Hide leave alone
	Home       HomeMode // what commands may write in the home folder, always privately

	Draft    string // the draft that takes the writes to the workspace
	Undoable bool   // run in a fresh draft, and apply it at exit

	Env      []string // NAME passes a variable on, NAME=VALUE sets it
	ClearEnv bool     // start from a minimal environment

	Net        NetMode   // a private loopback only, public addresses too, or the host's whole network
	AllowHosts []string  // HOST[:PORT] that commands may connect to
	DenyHosts  []string  // HOST[:PORT] that is refused even so
	Publish    []PortMap // servers inside, exposed on the host's loopback
	HostPorts  []uint16  // servers on the host's loopback, exposed inside

	AllowRegistries []Registry // tools whose registries, by the user's own settings, are allowed
	Secrets         []Secret   // tokens that commands can use at some hosts, and never see

	UnixSockets  SocketMode // which Unix sockets work
	AllowSockets []string   // host sockets that the command may connect to

	Devices []string // device nodes, or folders of them, that commands may open
	GPU     bool     // this host's GPUs too

	// For an agent, -1 in Memory, Pids or TmpSize also lifts the default.
	Memory  int64   // bytes, for all commands together. Zero sets no limit, here and in the next three
	CPUs    float64 // how many processors' time they get
	Pids    int     // how many processes and threads they may have
	TmpSize int64   // bytes in each of /tmp, /dev and the other folders in memory

	Timeout     time.Duration // for each command; zero means none
	IdleTimeout time.Duration // ends a sandbox that stays up unused
	KeepFDs     []int         // descriptors of this process to pass on
	NoProc      bool          // leave /proc empty
	Explain     bool          // watch the command and report denials

	Bwrap string // the bubblewrap to use, in place of the one on PATH
	Inner string // airlock-inner, for a program that is not installed beside it and has no airlock on PATH

	Pins    []Pin    // the objects that granted paths must still name
	Sources []Source // where the settings came from
}

// Settings lists every setting, in the order of help and of written files.
// The list is shared, and must not be changed.
func Settings() []Setting { return settings() }

var settings = sync.OnceValue(func() []Setting {
	return []Setting{
		single("profile", modeValue(ProfileWorkspace, ProfileReadOnly, ProfileStrict), "the starting point to which the other settings add",
			func(p *Policy) *Profile { return &p.Profile }),
		single("workspace", folderValue, "the project's folder (default: the current one)",
			func(p *Policy) *string { return &p.Workspace }).takenBy(newSandbox | Drafts),
		single("chdir", folderValue, "start the command here; grants nothing",
			func(p *Policy) *string { return &p.Chdir }).takenBy(newSandbox | Exec),
		list("write", pathValue, "make an existing path writable",
			func(p *Policy) *[]string { return &p.Write }).takenBy(newSandbox | Allow),
		list("read", pathValue, "make a path or glob read-only",
			func(p *Policy) *[]string { return &p.Read }).takenBy(newSandbox | Allow),
		list("hide", pathValue, "make a path or glob unreadable",
			func(p *Policy) *[]string { return &p.Hide }),
		list("hide-except", pathValue, "exempt a path or glob from the globs of --hide",
			func(p *Policy) *[]string { return &p.HideExcept }),
		list("mount", mountValue, "show a host path under another name, read-only unless :rw",
			func(p *Policy) *[]Mount { return &p.Mounts }),
		single("tmp", folderValue, "use a host folder as /tmp, in place of a fresh one",
			func(p *Policy) *string { return &p.Tmp }),
		single("git", modeValue(GitRead, GitCommit), "whether git may only read the repository, or commit too",
			func(p *Policy) *GitMode { return &p.Git }),
		single("home", modeValue(HomeReadOnly, HomeCaches, HomePrivate), "what the command may write in the home folder, always privately (default: caches)",
			func(p *Policy) *HomeMode { return &p.Home }),
		single("draft", draftValue, "write to this draft of the workspace, and leave the host's files as they are",
			func(p *Policy) *string { return &p.Draft }).takenBy(Run | Start | Files),
		single("undoable", booleanValue, "run in a fresh draft and apply it at exit, so that `airlock undo` can take it back",
			func(p *Policy) *bool { return &p.Undoable }).takenBy(Run | Files),
		list("env", variableValue, "pass a variable on, or set it",
			func(p *Policy) *[]string { return &p.Env }).takenBy(newSandbox | Exec),
		single("clear-env", booleanValue, "start from a minimal environment",
			func(p *Policy) *bool { return &p.ClearEnv }),
		single("net", modeValue(NetNone, NetPublic, NetHost), "a private loopback only, any public address too, or the host's whole network",
			func(p *Policy) *NetMode { return &p.Net }),
		list("allow-host", hostValue, "reach a host; *.example.com covers subdomains",
			func(p *Policy) *[]string { return &p.AllowHosts }).takenBy(newSandbox | Allow),
		list("deny-host", hostValue, "refuse a host even if it is allowed",
			func(p *Policy) *[]string { return &p.DenyHosts }).takenBy(newSandbox | Allow),
		list("allow-registry", modeValue(RegistryNPM, RegistryGo, RegistryPip, RegistryCargo, RegistryMaven), "reach the hosts that your own settings for this tool name",
			func(p *Policy) *[]Registry { return &p.AllowRegistries }).takenBy(newSandbox | Allow),
		list("secret", secretValue, "keep a variable's value outside, and put it into requests to these hosts",
			func(p *Policy) *[]Secret { return &p.Secrets }),
		list("publish", portMapValue, "expose a server inside on the host's loopback",
			func(p *Policy) *[]PortMap { return &p.Publish }).takenBy(newSandbox | Allow),
		list("host-port", portValue, "expose a server on the host's loopback inside",
			func(p *Policy) *[]uint16 { return &p.HostPorts }).takenBy(newSandbox | Allow),
		single("unix-sockets", modeValue(SocketsPrivate, SocketsBrokered, SocketsNone, SocketsAny), "which Unix sockets work",
			func(p *Policy) *SocketMode { return &p.UnixSockets }),
		list("allow-socket", pathValue, "let the command connect to one of the host's sockets",
			func(p *Policy) *[]string { return &p.AllowSockets }),
		list("device", pathValue, "let the command open a device node, or those in a folder",
			func(p *Policy) *[]string { return &p.Devices }),
		single("gpu", booleanValue, "let the command use this host's GPUs",
			func(p *Policy) *bool { return &p.GPU }),
		single(LimitMemory, sizeValue, "limit the sandbox's memory; a size is bytes, or ends in K, M or G",
			func(p *Policy) *int64 { return &p.Memory }),
		single(LimitCPUs, cpusValue, "limit the sandbox to the time of this many processors",
			func(p *Policy) *float64 { return &p.CPUs }),
		single(LimitPids, pidsValue, "limit the sandbox's processes and threads",
			func(p *Policy) *int { return &p.Pids }),
		single(LimitTmpSize, sizeValue, "limit each of /tmp, /dev/shm and the other folders in memory",
			func(p *Policy) *int64 { return &p.TmpSize }),
		single("timeout", durationValue, "stop the command after this long",
			func(p *Policy) *time.Duration { return &p.Timeout }).takenBy(Run | Start | Exec | Files),
		single("idle-timeout", durationValue, "end a sandbox that stays up after this long unused",
			func(p *Policy) *time.Duration { return &p.IdleTimeout }).takenBy(Start),
		list("keep-fd", descriptorValue, "pass one more descriptor to the command",
			func(p *Policy) *[]int { return &p.KeepFDs }).takenBy(Run | Exec),
		single("no-proc", booleanValue, "leave /proc empty, for containers that refuse a fresh one",
			func(p *Policy) *bool { return &p.NoProc }),
		single("explain", booleanValue, "watch the command and report what it was denied",
			func(p *Policy) *bool { return &p.Explain }),
		single("bwrap", pathValue, "use this bubblewrap; it must lie outside the writable grants",
			func(p *Policy) *string { return &p.Bwrap }),
	}
})
