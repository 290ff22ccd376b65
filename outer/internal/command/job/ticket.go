//go:build linux

// Package job runs one command in a sandbox: its streams, its signals and its end.
// It works the same whether this process keeps the sandbox or another does.
package job

import (
	"time"

	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/shared/control"
)

// Request asks a sandbox's keeper to admit a command.
type Request struct {
	Chdir string
	Argv  []string // only to tell which tool caches it needs
	// Timeout, if set, replaces the policy's.
	Timeout time.Duration
}

// Session is a keeper's leave to run one command. It must be settled.
type Session struct {
	Defaults
	// Conn is the job connection to PID 1.
	Conn *control.Conn
	// Begin, if set, waits until the sandbox is ready. It follows the Spawn.
	AwaitReady func() error
	// MaySuspend, if set, is called before anything that could suspend this
	// process, which is then the keeper too.
	MaySuspend func()
	// Finish ends the ticket, and has the keeper judge the command's attempts.
	Finish func([]control.Attempt) *Outcome
}

// Defaults are what the sandbox's policy says about each command.
type Defaults struct {
	Env     []string
	Dir     string
	Timeout time.Duration
	// Guarded are the protected host paths inside writable grants.
	Guarded []string
	// StayUp says that what the command leaves running will outlive it.
	StayUp bool
}

// Outcome is the keeper's share of a report.
type Outcome struct {
	Report *report.Report
	// Notices are lines for the user.
	Notices []string
}
