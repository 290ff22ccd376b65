package outer

import (
	"context"
	"errors"

	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/shared/fault"
)

// Checkup says whether this host can sandbox, and if not, what to do.
type Checkup struct {
	// OK says that a command ran in a sandbox.
	OK bool `json:"ok"`
	// Cause is stable; docs/errors.md lists the values. It is empty if OK.
	Cause string `json:"cause"`
	// FixCommands are shell commands that would remove the cause.
	FixCommands []string `json:"fix_commands"`
	// NeedsRoot says that only root can run them.
	NeedsRoot bool `json:"needs_root"`
	// Error says what failed. It is nil if OK.
	Error *Error `json:"error,omitempty"`

	// These say what was tried, as far as the checkup got.
	Kernel      string       `json:"kernel,omitempty"`      // as from uname -r
	Bwrap       string       `json:"bwrap,omitempty"`       // bubblewrap's path
	BwrapLegacy bool         `json:"bwrap_legacy"`          // it cannot bind by descriptor
	Inner       string       `json:"inner,omitempty"`       // airlock-inner's path
	LandlockABI int          `json:"landlock_abi"`          // zero if Landlock is not in force
	Protections *Protections `json:"protections,omitempty"` // nil unless OK
	Drafts      bool         `json:"drafts"`                // a command ran in a draft of the workspace too
	NoDrafts    string       `json:"no_drafts,omitempty"`   // why not, if OK
	Warnings    []string     `json:"warnings"`              // weaknesses of this host that stop no sandbox

	// Limits lists those of memory, cpus, pids and tmp-size that this host can enforce, if OK.
	Limits []string `json:"limits"`
	// NoLimits says, for each of the others, why not.
	NoLimits map[string]string `json:"no_limits,omitempty"`
}

// Doctor runs a command in a real sandbox with the policy p, under a time limit.
func Doctor(ctx context.Context, p Policy) *Checkup {
	c := &Checkup{FixCommands: []string{}, Warnings: []string{}, Limits: []string{}}
	err := examine(ctx, policy.Policy(p), c)
	if c.OK = err == nil; c.OK {
		return c
	}
	if c.Error = fault.From(err); c.Error.Undiagnosed() {
		c.Error.Hint = "the cause is not a known one; report this message with the kernel and the two programs that were tried, " +
			"the output of `bwrap --version`, and the mounts that `airlock --dry-run -- true` shows"
	}
	c.Cause = string(c.Error.Code)
	if d := new(report.Diagnosis); errors.As(err, &d) {
		c.Cause, c.FixCommands, c.NeedsRoot = string(d.Cause), append(c.FixCommands, d.Fix...), d.NeedsRoot
	}
	return c
}

// ExecBwrap replaces this process with a trusted bubblewrap, or the chosen one,
// running a hand-written command line. Binds by descriptor are translated for
// a bubblewrap that lacks them. It returns only on failure.
func ExecBwrap(chosen string, args []string) error { return typed(execBwrap(chosen, args)) }
