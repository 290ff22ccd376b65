package outer

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/sandbox"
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
