//go:build linux

// Package job runs one command in a sandbox: its streams, its signals and its end.
// It works the same whether this process started the sandbox or another did.
package job

import (
	"context"
	"time"

	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// Request asks a sandbox for a Session.
type Request struct {
	Chdir string
	Argv  []string // only to tell which tool caches it needs
	// Timeout, if set, replaces the policy's.
	Timeout time.Duration
	// NoChanges says that nobody will read what the report says of a draft.
	NoChanges bool
}

// Session is a connection on which one command can run. Finish must be called.
type Session struct {
	Defaults
	// Conn is the job connection to PID 1.
	Conn *control.Conn
	// AwaitReady, if set, waits for the sandbox to start. The command is sent first, to save a round trip.
	AwaitReady func() error
	// CheckGuards is called before anything that could suspend this process, and before
	// the command is continued. That matters if it is the one that checks the sandbox's guards.
	CheckGuards func()
	// Finish ends the session, and finds the denials among the command's attempts.
	Finish func([]control.Attempt) *Outcome
}

// Defaults are what the sandbox's policy says about each command.
type Defaults struct {
	Env []string
	// StandIns are NAME=STAND-IN for each secret. They outrank any other setting of those variables.
	StandIns []string
	Dir      string
	Timeout  time.Duration
	// Guarded are the protected host paths inside writable grants.
	Guarded []string
	// StayUp says that what the command leaves running will outlive it.
	StayUp bool
}

// Outcome is the sandbox's part of a report.
type Outcome struct {
	Report *report.Report
	// Notices are lines for the user.
	Notices []string
}

// TimedOut is the code of a command whose time ran out before it began.
// A report shows it as a status, never as an error.
const TimedOut fault.Code = "timed-out"

// leastPreparation keeps a very short timeout from ending every run on a busy host before it begins.
const leastPreparation = time.Second

// Prepare runs a step that comes before a command, and cancels it at the
// command's timeout, unless that is zero.
func Prepare(ctx context.Context, timeout time.Duration, step func(context.Context) error) error {
	limited := ctx
	if timeout > 0 {
		var cancel func()
		limited, cancel = context.WithTimeout(ctx, max(timeout, leastPreparation))
		defer cancel()
	}
	switch err := step(limited); {
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		return fault.New(TimedOut, "the time ran out before the command began")
	default:
		return err
	}
}
