package outer

import (
	"context"
	"errors"
	"fmt"

	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/shared/fault"
)

// Result describes one command, whether or not it started. It is what
// --report writes: Status, Started, ExitCode, Signal, DurationMS, Protections,
// PolicySources, EnvDropped, Warnings, Observed, Denials, DenialsOmitted and Error.
type Result report.Report

// Fail records err as the reason why the command did not run to its end.
func (r *Result) Fail(err error) { (*report.Report)(r).Fail(err) }

// Listing describes a named sandbox: Name, State, PID, Workspace, Started, Policy and Error.
type Listing = report.Listing

// The values of Listing.State. A dead sandbox's name can be used again.
const (
	StateRunning = report.Running
	StateDead    = report.Dead
)

// The types of a Result's fields.
type (
	// Status says how a command ended.
	Status = report.Status
	// Protections says which walls stood.
	Protections = report.Protections
	// Denial is something that the policy kept the command from doing.
	Denial = report.Denial
)

// The values of Result.Status.
const (
	StatusExited   = report.Exited
	StatusSignaled = report.Signaled
	StatusTimedOut = report.TimedOut
	StatusRefused  = report.Refused
)

// ExitError is a command that ran and did not exit with 0.
type ExitError struct{ *Result }

func (e *ExitError) Error() string {
	if e.Status == StatusTimedOut {
		return "the command timed out"
	}
	return fmt.Sprintf("exit status %d", e.ExitCode)
}

// Error is a refusal or failure of Airlock itself, with a Code, a Message and a Hint.
type Error = fault.Error

// Code names a kind of Error. Test for one with errors.Is.
type Code = fault.Code

// The codes, which docs/errors.md describes.
const (
	ErrUnsupportedPlatform   = fault.UnsupportedPlatform
	ErrBwrapMissing          = fault.BwrapMissing
	ErrBwrapUnusable         = fault.BwrapUnusable
	ErrInnerUnusable         = fault.InnerUnusable
	ErrNamespacesUnavailable = fault.NamespacesUnavailable
	ErrHandoffInvalid        = fault.HandoffInvalid
	ErrSocketUnresolved      = fault.SocketUnresolved
	ErrFDMountInvalid        = fault.FDMountInvalid
	ErrMountMismatch         = fault.MountMismatch
	ErrPathVanished          = fault.PathVanished
	ErrPathReplaced          = fault.PathReplaced
	ErrPathEscapes           = fault.PathEscapes
	ErrPathForbidden         = fault.PathForbidden
	ErrPathMissing           = fault.PathMissing
	ErrFileFailed            = fault.FileFailed
	ErrProtectionLost        = fault.ProtectionLost
	ErrPolicyInvalid         = fault.PolicyInvalid
	ErrLimitExceeded         = fault.LimitExceeded
	ErrPortInUse             = fault.PortInUse
	ErrNameTaken             = fault.NameTaken
	ErrSandboxDead           = fault.SandboxDead
	ErrCommandNotFound       = fault.CommandNotFound
	ErrCommandNotExecutable  = fault.CommandNotExecutable
	ErrFeatureUnavailable    = fault.FeatureUnavailable
	ErrSetupFailed           = fault.SetupFailed
)

// typed makes err an *Error, unless it is nil or a context's.
func typed(err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fault.From(err)
}

func refusal(err error) *report.Report {
	r := report.New()
	r.Fail(err)
	return r
}
