package policy

import (
	"strconv"
	"time"
)

// Setting is one flag, and the policy file key of the same name.
type Setting struct {
	Name        string
	Placeholder string // stands for the value in help; empty for a boolean
	Usage       string
	List        bool     // repeats add up; otherwise the last value wins
	Choices     []string // every valid value, where they are few

	form   form
	secret bool // what follows the first = stays out of messages

	// Values travel as the text of a flag, so that flags, files and Validate
	// share one parser.
	set    func(p *Policy, text string) error
	values func(p *Policy) []string // none for the default
}

// form says which JSON values a policy file may give for a setting.
type form int

const (
	formText    form = iota // a string, or {"base64": "..."}
	formNumeric             // a string or a number
	formBoolean
)

// Settings lists every setting, in the order of help and of written files.
func Settings() []Setting {
	path := syntax[string]{parse: parsePath, format: verbatim}
	host := syntax[string]{parse: parseText, format: verbatim}
	variable := syntax[string]{parse: parseVariable, format: verbatim, secret: true}
	mount := syntax[Mount]{parse: parseMount, format: formatMount}
	portMap := syntax[PortMap]{parse: parsePortMap, format: formatPortMap, form: formNumeric}
	port := syntax[uint16]{parse: parsePort, format: formatPort, form: formNumeric}
	descriptor := syntax[int]{parse: parseDescriptor, format: strconv.Itoa, form: formNumeric}

	return []Setting{
		choice("profile", "PROFILE", "the starting point to which the other settings add",
			func(p *Policy) *Profile { return &p.Profile }, ProfileWorkspace, ProfileReadOnly, ProfileStrict),
		scalar("workspace", "DIR", "the project's folder (default: the current one)",
			func(p *Policy) *string { return &p.Workspace }, path),
		scalar("chdir", "DIR", "start the command here; grants nothing",
			func(p *Policy) *string { return &p.Chdir }, path),
		list("write", "PATH", "make an existing path writable",
			func(p *Policy) *[]string { return &p.Write }, path),
		list("read", "PATH", "make a path or glob read-only",
			func(p *Policy) *[]string { return &p.Read }, path),
		list("hide", "PATH", "make a path or glob unreadable",
			func(p *Policy) *[]string { return &p.Hide }, path),
		list("hide-except", "PATH", "exempt a path or glob from the globs of --hide",
			func(p *Policy) *[]string { return &p.HideExcept }, path),
		list("mount", "SRC:DEST[:rw]", "show a host path under another name, read-only unless :rw",
			func(p *Policy) *[]Mount { return &p.Mounts }, mount),
		scalar("tmp", "DIR", "use a host folder as /tmp, in place of a fresh one",
			func(p *Policy) *string { return &p.Tmp }, path),
		choice("git", "MODE", "whether git may only read the repository, or commit too",
			func(p *Policy) *GitMode { return &p.Git }, GitRead, GitCommit),
		list("env", "NAME[=VALUE]", "pass a variable on, or set it",
			func(p *Policy) *[]string { return &p.Env }, variable),
		boolean("clear-env", "start from a minimal environment",
			func(p *Policy) *bool { return &p.ClearEnv }),
		choice("net", "MODE", "a private loopback only, or the host's whole network",
			func(p *Policy) *NetMode { return &p.Net }, NetNone, NetHost),
		list("allow-host", "HOST[:PORT]", "reach a host through the proxy; *.example.com covers subdomains",
			func(p *Policy) *[]string { return &p.AllowHosts }, host),
		list("deny-host", "HOST[:PORT]", "refuse a host even if it is allowed",
			func(p *Policy) *[]string { return &p.DenyHosts }, host),
		list("publish", "[HOSTPORT:]PORT", "expose a server inside on the host's loopback",
			func(p *Policy) *[]PortMap { return &p.Publish }, portMap),
		list("host-port", "PORT", "expose a server on the host's loopback inside",
			func(p *Policy) *[]uint16 { return &p.HostPorts }, port),
		choice("unix-sockets", "MODE", "which Unix sockets work",
			func(p *Policy) *SocketMode { return &p.UnixSockets }, SocketsPrivate, SocketsBrokered, SocketsNone, SocketsAny),
		list("allow-socket", "PATH", "let the command connect to one of the host's sockets",
			func(p *Policy) *[]string { return &p.AllowSockets }, path),
		duration("timeout", "stop the command after this long",
			func(p *Policy) *time.Duration { return &p.Timeout }),
		duration("idle-timeout", "end a sandbox that stays up after this long unused",
			func(p *Policy) *time.Duration { return &p.IdleTimeout }),
		list("keep-fd", "N", "pass one more descriptor to the command",
			func(p *Policy) *[]int { return &p.KeepFDs }, descriptor),
		boolean("no-proc", "leave /proc empty, for containers that refuse a fresh one",
			func(p *Policy) *bool { return &p.NoProc }),
		boolean("explain", "watch the command and report what it was denied",
			func(p *Policy) *bool { return &p.Explain }),
		scalar("bwrap", "PATH", "use this bubblewrap; it must lie outside the writable grants",
			func(p *Policy) *string { return &p.Bwrap }, path),
	}
}
