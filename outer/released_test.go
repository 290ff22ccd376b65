package outer_test

import (
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/airlock/airlock/outer"
)

// This file stops compiling if a released name goes or changes its type.

var (
	_ func(context.Context, outer.Policy, string, ...string) *outer.Cmd   = outer.Command
	_ func(context.Context, string, outer.Policy) (*outer.Sandbox, error) = outer.Start
	_ func(string) (*outer.Sandbox, error)                                = outer.Attach
	_ func() ([]outer.Listing, error)                                     = outer.List
	_ func() (int, error)                                                 = outer.Clean
	_ func(outer.Policy) *outer.Files                                     = outer.FilesOf
	_ func(string) (outer.Policy, error)                                  = outer.LoadPolicy
	_ func(outer.Policy) (outer.Policy, error)                            = outer.Pin
	_ func(context.Context, outer.Policy) *outer.Checkup                  = outer.Doctor
	_ func(string, []string) error                                        = outer.ExecBwrap
)

var _ interface {
	Run() (*outer.Result, error)
	Start() error
	Wait() (*outer.Result, error)
	Signal(os.Signal) error
	Output() ([]byte, error)
	CombinedOutput() ([]byte, error)
	DryRun(io.Writer) error
} = &outer.Cmd{
	Args: []string{}, Dir: "", Env: []string{}, Timeout: time.Second, KeepFDs: []int{},
	Stdin: io.Reader(nil), Stdout: io.Discard, Stderr: io.Discard, Notices: io.Discard, ReportFile: "",
}

var _ interface {
	Command(context.Context, string, ...string) *outer.Cmd
	Files() *outer.Files
	Allow(outer.Network) error
	Notice() string
	Stop() error
	Wait() error
} = &outer.Sandbox{}

var _ interface {
	Read(context.Context, string, io.Writer) error
	Write(context.Context, string, io.Reader) error
	List(context.Context, string) ([]outer.FileInfo, error)
	Stat(context.Context, string) (outer.FileInfo, error)
	Remove(context.Context, string) error
	RemoveAll(context.Context, string) error
} = &outer.Files{Timeout: time.Second, Notices: io.Discard, ReportFile: ""}

var _ interface {
	Set(string, string) error
	Merge(string, []byte) error
	Marshal() ([]byte, error)
	Validate() error
	SourceNames() []string
} = &outer.Policy{
	Profile: outer.ProfileStrict, Workspace: "", Chdir: "", Tmp: "", Git: outer.GitRead,
	Write: []string{}, Read: []string{}, Hide: []string{}, Mounts: []outer.Mount{{Source: "", Dest: "", Writable: true}},
	Env: []string{}, ClearEnv: true, Net: outer.NetNone, AllowHosts: []string{}, DenyHosts: []string{},
	Publish: []outer.PortMap{{Host: uint16(1), Inside: uint16(1)}}, HostPorts: []uint16{},
	UnixSockets: outer.SocketsAny, AllowSockets: []string{}, Timeout: time.Second, IdleTimeout: time.Second,
	KeepFDs: []int{}, NoProc: true, Explain: true, Bwrap: "", Inner: "",
}

// The types of these had no public name, but programs could use them all the same.
var _ = func(p outer.Policy, r outer.Result) []any {
	pin, source := p.Pins[0], p.Sources[0]
	return []any{p.MergeFile("policy", ""), pin.Path, pin.Device, pin.Inode, pin.Birth, pin.Handle, source.Kind, source.Path, source.String(), r.Observed[0] == "write"}
}

var _ interface{ Fail(error) } = &outer.Result{
	Version: 1, Status: outer.StatusExited, ExitCode: 0, Signal: 0, DurationMS: int64(0), Error: &outer.Error{},
	Protections:   &outer.Protections{Network: "", UnixSockets: "", Seccomp: true, Landlock: true},
	PolicySources: []string{}, EnvDropped: []string{}, Warnings: []string{}, DenialsOmitted: 0,
	Denials: []outer.Denial{{Kind: "write", Target: "", Rule: "", Count: 0, Allow: []string{}, Hint: ""}},
}

var _ interface {
	error
	Is(error) bool
	WithHint(string, ...any) *outer.Error
} = &outer.Error{Code: outer.ErrSetupFailed, Message: "", Hint: ""}

var _ interface {
	error
	ExitStatus() int
} = outer.Code("")

var (
	_ error          = &outer.ExitError{Result: &outer.Result{}}
	_ json.Marshaler = outer.FileInfo{Name: "", Type: outer.TypeFile, Size: int64(0), Mode: fs.ModePerm, ModTime: time.Time{}, Target: "", Hidden: true}

	_ = outer.Network{AllowHosts: []string{}, DenyHosts: []string{}, Publish: []outer.PortMap{}, HostPorts: []uint16{}}
	_ = outer.Listing{Name: "", State: outer.StateRunning, PID: 0, Workspace: "", Started: time.Time{}, Error: &outer.Error{}}
	_ = outer.Checkup{
		OK: true, Cause: "", FixCommands: []string{}, NeedsRoot: true, Error: &outer.Error{},
		Bwrap: "", BwrapLegacy: true, Inner: "", Protections: &outer.Protections{}, Warnings: []string{},
	}

	_ = []outer.Profile{outer.ProfileWorkspace, outer.ProfileReadOnly, outer.ProfileStrict}
	_ = []outer.GitMode{outer.GitRead, outer.GitCommit}
	_ = []outer.NetMode{outer.NetNone, outer.NetHost}
	_ = []outer.SocketMode{outer.SocketsPrivate, outer.SocketsBrokered, outer.SocketsNone, outer.SocketsAny}
	_ = []outer.Status{outer.StatusExited, outer.StatusSignaled, outer.StatusTimedOut, outer.StatusRefused}
	_ = []outer.Listing{{State: outer.StateRunning}, {State: outer.StateDead}}
	_ = []outer.FileType{outer.TypeFile, outer.TypeDirectory, outer.TypeSymlink, outer.TypeFIFO, outer.TypeSocket, outer.TypeDevice}
	_ = []outer.Code{
		outer.ErrUnsupportedPlatform, outer.ErrBwrapMissing, outer.ErrBwrapUnusable, outer.ErrInnerUnusable,
		outer.ErrNamespacesUnavailable, outer.ErrHandoffInvalid, outer.ErrSocketUnresolved, outer.ErrFDMountInvalid,
		outer.ErrMountMismatch, outer.ErrPathVanished, outer.ErrPathReplaced, outer.ErrPathEscapes,
		outer.ErrPathForbidden, outer.ErrPathMissing, outer.ErrFileFailed, outer.ErrProtectionLost,
		outer.ErrPolicyInvalid, outer.ErrLimitExceeded, outer.ErrPortInUse, outer.ErrNameTaken,
		outer.ErrSandboxDead, outer.ErrCommandNotFound, outer.ErrCommandNotExecutable, outer.ErrSetupFailed,
	}
)
