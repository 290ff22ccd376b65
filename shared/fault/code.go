package fault

import (
	"errors"
	"syscall"
)

// Code names a kind of Error. It is also a target for errors.Is.
type Code string

// The codes are a public contract; docs/errors.md describes each.
const (
	UnsupportedPlatform   Code = "unsupported-platform"
	BwrapMissing          Code = "bwrap-missing"
	BwrapUnusable         Code = "bwrap-unusable"
	InnerUnusable         Code = "inner-unusable"
	NamespacesUnavailable Code = "namespaces-unavailable"
	HandoffInvalid        Code = "handoff-invalid"
	SocketUnresolved      Code = "socket-unresolved"
	FDMountInvalid        Code = "fd-mount-invalid"
	MountMismatch         Code = "mount-mismatch"
	PathVanished          Code = "path-vanished"
	PathReplaced          Code = "path-replaced"
	PathEscapes           Code = "path-escapes"
	PathForbidden         Code = "path-forbidden"
	PathMissing           Code = "path-missing"
	FileFailed            Code = "file-failed"
	ProtectionLost        Code = "protection-lost"
	PolicyInvalid         Code = "policy-invalid"
	LimitExceeded         Code = "limit-exceeded"
	PortInUse             Code = "port-in-use"
	NameTaken             Code = "name-taken"
	SandboxDead           Code = "sandbox-dead"
	CommandNotFound       Code = "command-not-found"
	CommandNotExecutable  Code = "command-not-executable"
	FeatureUnavailable    Code = "feature-unavailable"
	Conflict              Code = "conflict"
	DraftBusy             Code = "draft-busy"
	DraftMissing          Code = "draft-missing"
	SetupFailed           Code = "setup-failed"
)

// Exit statuses that are Airlock's own rather than the command's.
const (
	ExitForbidden     = 65
	ExitMissing       = 66
	ExitTimedOut      = 124
	ExitRefused       = 125
	ExitNotExecutable = 126
	ExitNotFound      = 127
)

func (c Code) Error() string { return string(c) }

// ExitStatus is the status with which either binary exits after such an error.
func (c Code) ExitStatus() int {
	switch c {
	case PathEscapes, PathForbidden:
		return ExitForbidden
	case PathMissing:
		return ExitMissing
	case CommandNotExecutable:
		return ExitNotExecutable
	case CommandNotFound:
		return ExitNotFound
	default:
		return ExitRefused
	}
}

// remedy is the hint for an error that has no more particular one.
func (c Code) remedy() string {
	switch c {
	case UnsupportedPlatform:
		return "run it on Linux, in WSL2 or in a Linux virtual machine"
	case PolicyInvalid:
		return "see `airlock help run` for the settings and their values"
	case HandoffInvalid:
		return "start the sandbox with `airlock run`, which writes the handoff itself"
	case FDMountInvalid:
		return "write --ro-bind-fd FD /DEST ... -- airlock-inner --apply-seccomp-then-exec -- CMD, with each FD above 2 and used once"
	case MountMismatch:
		return "something changed the path while the sandbox was starting; check it and run again"
	case PathEscapes, PathForbidden:
		return "name a path inside the workspace, or grant this one with --write"
	case PathMissing, FileFailed:
		return "check the path with `airlock ls`; paths are as the sandbox sees them"
	case CommandNotFound:
		return "check the name and PATH; a program under /tmp or a hidden folder needs --read"
	case CommandNotExecutable:
		return "check the file's mode and its #! line"
	default:
		return askDoctor
	}
}

// askDoctor is the remedy where the cause is not known.
const askDoctor = "run `airlock doctor` to check this host"

// remedyFor knows the system errors whose remedy is the same wherever they occur.
func remedyFor(err error) string {
	switch {
	case errors.Is(err, syscall.EMFILE):
		return "raise the hard limit on open files (ulimit -n; LimitNOFILE for a service)"
	case IsDiskFull(err):
		return "free some space or inodes on that filesystem; `airlock clean` removes the private caches"
	default:
		return ""
	}
}

// IsDiskFull reports whether err says that a filesystem or a quota is full.
func IsDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
