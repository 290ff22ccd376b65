//go:build linux

package mcp

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/shared/fault"
)

const (
	usualTimeout   = 2 * time.Minute
	longestTimeout = 24 * time.Hour
	maxDenials     = 20
)

type runArguments struct {
	Command string  `json:"command"`
	Cwd     string  `json:"cwd"`
	Stdin   string  `json:"stdin"`
	Timeout float64 `json:"timeout"`
}

// runOutcome is the part of a report that a model can use, with the output.
type runOutcome struct {
	Status         outer.Status   `json:"status"`
	ExitCode       int            `json:"exit_code"`
	Stdout         string         `json:"stdout"`
	Stderr         string         `json:"stderr"`
	Denials        []outer.Denial `json:"denials"`
	DenialsOmitted int            `json:"denials_omitted,omitempty"`
	Error          *outer.Error   `json:"error,omitempty"`
	Notes          []string       `json:"notes,omitempty"`
}

func (s *server) defaultTimeout() time.Duration { return cmp.Or(s.Policy.Timeout, usualTimeout) }

// timeout is what the model asks for, but never more than the policy gives.
func (s *server) timeout(seconds float64) time.Duration {
	if seconds == 0 {
		return s.defaultTimeout()
	}
	seconds = min(seconds, cmp.Or(s.Policy.Timeout, longestTimeout).Seconds())
	return max(time.Duration(seconds*float64(time.Second)), time.Millisecond)
}

func (s *server) run(ctx context.Context, box *outer.Sandbox, a runArguments) (*result, error) {
	if a.Command == "" {
		return nil, invalid(`"command" is missing`)
	} else if a.Timeout < 0 {
		return nil, invalid(`"timeout" must not be negative`)
	}
	var stdout, stderr ends
	cmd := box.Command(ctx, "/bin/sh", "-c", "--", a.Command)
	cmd.Dir, cmd.Timeout, cmd.SkipChanges, cmd.Stdout, cmd.Stderr = a.Cwd, s.timeout(a.Timeout), true, &stdout, &stderr
	if a.Stdin != "" {
		cmd.Stdin = strings.NewReader(a.Stdin)
	}
	report, _ := cmd.Run() // The report has the error too.

	denials := report.Denials[:min(len(report.Denials), maxDenials)]
	outcome := &runOutcome{
		Status: report.Status, ExitCode: report.ExitCode, Stdout: stdout.String(), Stderr: stderr.String(), Error: report.Error,
		Denials: denials, DenialsOmitted: report.DenialsOmitted + len(report.Denials) - len(denials),
	}
	r := textResult(outcome.String())
	r.Structured, r.IsError = outcome, report.ExitCode != 0
	if report.Status == outer.StatusTimedOut {
		r.note(fmt.Sprintf("The command timed out after %v.", cmd.Timeout))
	}
	if len(denials) > 0 {
		r.note("Only the user can lift a denial: by adding its flags to `airlock mcp`, or, for a host or a path, with `airlock allow " + s.sandbox.name + " FLAGS`.")
	}
	for _, warning := range report.Warnings {
		r.note("warning: " + warning)
	}
	return r, nil
}

func (o *runOutcome) String() string {
	var lines []string
	if o.Stdout != "" {
		lines = append(lines, strings.TrimSuffix(o.Stdout, "\n"))
	}
	if o.Stderr != "" {
		lines = append(lines, "[stderr]", strings.TrimSuffix(o.Stderr, "\n"))
	}
	lines = append(lines, fmt.Sprintf("[exit code %d]", o.ExitCode))
	if o.Error != nil {
		lines = append(lines, "["+describe(o.Error)+"]")
	}
	for _, d := range o.Denials {
		line := fmt.Sprintf("denied: %s %s, by %s", d.Kind, d.Target, d.Rule)
		if len(d.Allow) > 0 {
			line += "; to allow: " + shellquote.Join(d.Allow...)
		}
		if d.Hint != "" {
			line += "; " + d.Hint
		}
		lines = append(lines, "["+fault.Printable(line)+"]")
	}
	if o.DenialsOmitted > 0 {
		lines = append(lines, fmt.Sprintf("[and %d more denials]", o.DenialsOmitted))
	}
	return strings.Join(lines, "\n")
}
