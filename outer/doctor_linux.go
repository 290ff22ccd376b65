package outer

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/sandbox"
	"github.com/airlock/airlock/outer/internal/trust"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/handoff"
)

// doctorLimit is for a sandbox that hangs. A host that is only slow must not reach it.
const doctorLimit = 15 * time.Second

func examine(ctx context.Context, p policy.Policy, c *Checkup) error {
	var system unix.Utsname
	if unix.Uname(&system) == nil {
		c.Kernel = unix.ByteSliceToString(system.Release[:])
	}
	p.Timeout = max(p.Timeout, doctorLimit)
	spec, err := prepare(ctx, caller.Current(), p, sandbox.Options{})
	if errors.Is(err, job.TimedOut) {
		return tooSlow(p.Timeout)
	} else if err != nil {
		return err
	}
	c.Bwrap, c.BwrapLegacy, c.Inner = spec.Bwrap.Path, spec.Bwrap.Legacy, spec.Inner
	c.Warnings = slices.Concat(c.Warnings, installWarnings(spec), gitWarnings(spec))
	launched, err := sandbox.Launch(ctx, spec)
	if errors.Is(err, job.TimedOut) {
		return tooSlow(p.Timeout)
	} else if err != nil {
		return err
	}
	// The inner binary is the one program that is sure to be there.
	command := job.Spec{Argv: []string{handoff.InnerPath, handoff.Succeed}}
	session, err := launched.NewSession(ctx, job.Request{})
	if err != nil {
		return err
	}
	started, err := job.Start(ctx, session, command)
	outcome, _ := started.Wait()
	switch r := outcome.Report; {
	case err != nil:
		return err // With its diagnosis, which a report does not keep.
	case r.Error != nil:
		return r.Error
	case r.Status == StatusTimedOut:
		return tooSlow(p.Timeout)
	case r.ExitCode != 0:
		return fault.New(fault.SetupFailed, "a command that cannot fail exited with %d in the sandbox", r.ExitCode).WithHint("reinstall Airlock")
	default:
		c.Protections, c.Warnings = r.Protections, append(c.Warnings, r.Warnings...)
	}
	c.LandlockABI = launched.LandlockABI()
	c.Warnings = append(c.Warnings, landlockWarnings(c.LandlockABI)...)
	return nil
}

func tooSlow(limit time.Duration) error {
	return fault.New(fault.SetupFailed, "a command that does nothing took more than %v in the sandbox", limit).
		WithHint("check this host's load, and try again")
}

func installWarnings(b *sandbox.Spec) []string {
	dir := path.Dir(b.Inner)
	if b.Survey.Trust.Is(trust.Granted|trust.InRepository, b.Inner) {
		return []string{fmt.Sprintf("Airlock is installed inside a project (%s), where whatever builds the project can replace it; install it elsewhere", dir)}
	}
	return nil
}

// gitWarnings is about a risk that no mount can remove: a new folder laid out as a bare repository.
func gitWarnings(b *sandbox.Spec) []string {
	switch value, err := b.Survey.UserGitSetting("safe.barerepository"); {
	case err != nil:
		return []string{fmt.Sprintf("your git config could not be checked: %v", err)}
	case value != "explicit":
		return []string{"a command can lay out a subfolder as a bare repository, whose config git obeys when you run it there; " +
			"to prevent that, run: git config --global safe.bareRepository explicit"}
	default:
		return nil
	}
}

// landlockTruncate is the first version of Landlock that governs truncation.
const landlockTruncate = 3

// landlockWarnings says what a sandbox cannot stop under this version of Landlock.
func landlockWarnings(abi int) []string {
	switch {
	case abi == 0:
		return []string{"Landlock is unavailable, so a command can write to a FIFO on the host, or reopen its standard input to write or truncate it"}
	case abi < landlockTruncate:
		return []string{"this kernel's Landlock does not govern truncation (Linux 6.2 does), so a command can truncate a file that is its standard input; pipe the file in instead"}
	default:
		return nil
	}
}
