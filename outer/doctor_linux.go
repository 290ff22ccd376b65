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
	"github.com/airlock/airlock/outer/internal/survey"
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
	p.Timeout, p.Draft, p.Undoable = max(p.Timeout, doctorLimit), "", false
	err := sandbox.Retry(sandbox.Options{Defaults: trialLimits(), TriesLimits: true}, func(options sandbox.Options) error { return trySandbox(ctx, p, options, c) })
	if errors.Is(err, job.TimedOut) {
		return fault.New(fault.SetupFailed, "a command that does nothing took more than %v in the sandbox", p.Timeout).
			WithHint("check this host's load, and try again")
	} else if err != nil {
		return err
	}
	if err := tryDraft(ctx, p); err != nil {
		c.NoDrafts = fault.From(err).Message
	}
	c.Drafts = c.NoDrafts == ""
	return nil
}

func tryDraft(ctx context.Context, p policy.Policy) error {
	s, err := Workspace{Dir: p.Workspace}.open(ctx)
	if err != nil {
		return err
	}
	p.Draft = freshDraft("doctor")
	defer s.Store.Borrow(p.Draft)()
	return sandbox.Retry(sandbox.Options{}, func(options sandbox.Options) error { return trySandbox(ctx, p, options, new(Checkup)) })
}

// trySandbox runs a command that does nothing, and notes in c what it learns on the way.
func trySandbox(ctx context.Context, p policy.Policy, options sandbox.Options, c *Checkup) error {
	spec, err := prepare(ctx, caller.Current(), p, options)
	if err != nil {
		return err
	}
	c.Bwrap, c.BwrapLegacy, c.Inner = spec.Bwrap.Path, spec.Bwrap.Legacy, spec.Inner
	c.Warnings = append(c.Warnings[:0], slices.Concat(installWarnings(spec), gitWarnings(spec))...)
	launched, err := sandbox.Launch(ctx, spec)
	if err != nil {
		return err
	}
	// The inner binary is the one program that is sure to be there.
	command := job.Spec{Argv: []string{handoff.InnerPath, handoff.Succeed}}
	session, err := launched.NewSession(ctx, job.Request{NoChanges: true})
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
		return job.TimedOut
	case r.ExitCode != 0:
		return fault.New(fault.SetupFailed, "a command that cannot fail exited with %d in the sandbox", r.ExitCode).WithHint("reinstall Airlock")
	}
	c.Protections, c.LandlockABI = outcome.Report.Protections, launched.LandlockABI()
	c.noteLimits(launched.Unenforced())
	if spec.NoGate != "" {
		c.Protections.GitFallback = spec.NoGate
	} else if err := survey.CheckFUSE(); err != nil {
		c.Protections.GitFallback = err.Error()
	}
	c.Warnings = append(c.Warnings, slices.Concat(outcome.Report.Warnings, landlockWarnings(c.LandlockABI))...)
	return nil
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
