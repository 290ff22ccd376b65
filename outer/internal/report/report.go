// Package report defines what Airlock tells programs about a run.
package report

import "github.com/airlock/airlock/shared/fault"

// Version is the report format's version.
const Version = 1

// MaxDenials bounds the distinct denials in one report.
const MaxDenials = 1000

// Report describes one command, whether or not it started.
type Report struct {
	Version int    `json:"version"`
	Status  Status `json:"status"`
	// Started says that the command began, or may have, so repeating it could repeat its effects.
	Started bool `json:"started"`
	// ExitCode is what the airlock command exits with.
	ExitCode int `json:"exit_code"`
	// Signal is the signal of which the command died, if it did.
	Signal     int   `json:"signal,omitempty"`
	DurationMS int64 `json:"duration_ms"`
	// Protections is nil if no sandbox started.
	Protections   *Protections `json:"protections,omitempty"`
	PolicySources []string     `json:"policy_sources"`
	EnvDropped    []string     `json:"env_dropped"`
	Warnings      []string     `json:"warnings"`
	// Observed lists the kinds of denial that were watched for.
	// Denials says nothing about the others.
	Observed []Kind   `json:"observed"`
	Denials  []Denial `json:"denials"`
	// DenialsOmitted counts the denials past MaxDenials.
	DenialsOmitted int `json:"denials_omitted,omitempty"`
	// Error says why the command was refused or stopped, or could not be executed.
	Error *fault.Error `json:"error,omitempty"`
}

// Status says how a run ended.
type Status string

// The ways to end.
const (
	Exited   Status = "exited"
	Signaled Status = "signaled"
	TimedOut Status = "timed-out"
	Refused  Status = "refused"
)

// Protections says which walls stood.
type Protections struct {
	Network     string `json:"network"` // "none", "proxy" or "host"
	UnixSockets string `json:"unix_sockets"`
	Seccomp     bool   `json:"seccomp"`
	Landlock    bool   `json:"landlock"`
}

// Kind is a kind of denial.
type Kind string

// The kinds of denial.
const (
	Write   Kind = "write"
	Read    Kind = "read"
	Connect Kind = "connect"
)

// Denial is something that the policy kept the command from doing.
type Denial struct {
	Kind   Kind   `json:"kind"`
	Target string `json:"target"`
	Rule   string `json:"rule"`
	Count  int    `json:"count"`
	// Allow is the narrowest flags to add. It is empty if the rule has to go instead.
	Allow []string `json:"allow"`
	// Hint says what to weigh or do beyond that.
	Hint string `json:"hint,omitempty"`
}

// New returns a report whose lists are empty rather than null.
func New() *Report {
	return &Report{
		Version: Version, Status: Exited,
		PolicySources: []string{}, EnvDropped: []string{}, Warnings: []string{}, Observed: []Kind{}, Denials: []Denial{},
	}
}

// Fail records err as the reason why the command did not run to its end.
func (r *Report) Fail(err error) {
	r.Error = fault.From(err)
	r.Status, r.ExitCode, r.Signal = Refused, r.Error.Code.ExitStatus(), 0
	if r.ExitCode == fault.ExitNotFound || r.ExitCode == fault.ExitNotExecutable {
		r.Status = Exited // As from a shell: nothing was refused.
	}
}

// TimeOut records that the command's time ran out.
func (r *Report) TimeOut() {
	r.Status, r.ExitCode, r.Signal, r.Error = TimedOut, fault.ExitTimedOut, 0, nil
}
