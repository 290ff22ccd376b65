// Package report defines what Airlock tells programs about a run.
package report

import "github.com/airlock/airlock/shared/fault"

// Version is the report format's version.
const Version = 1

// MaxDenials bounds the distinct denials in one report.
const MaxDenials = 1000

// MaxReached bounds the distinct targets that one report lists as reached.
const MaxReached = 1000

// Report describes one command, whether or not it started.
// As JSON, it is what --report writes.
type Report struct {
	// Version is the version of this format.
	Version int `json:"version"`
	// Status says how the command ended.
	Status Status `json:"status"`
	// Started says that the command began, or may have, so repeating it could repeat its effects.
	Started bool `json:"started"`
	// ExitCode is what the airlock command exits with.
	ExitCode int `json:"exit_code"`
	// Signal is the signal of which the command died, if it did.
	Signal int `json:"signal,omitempty"`
	// LimitHit names a limit that the sandbox reached while the command ran, if any.
	LimitHit Limit `json:"limit_hit,omitempty"`
	// DurationMS is the time in milliseconds, with the sandbox's start.
	DurationMS int64 `json:"duration_ms"`
	// Protections is nil if no sandbox started.
	Protections *Protections `json:"protections,omitempty"`
	// PolicySources names the files and other layers that the policy came from.
	PolicySources []string `json:"policy_sources"`
	// EnvDropped names the variables that were kept from the command.
	EnvDropped []string `json:"env_dropped"`
	// Warnings are lines for a person, about what did not stop the command.
	Warnings []string `json:"warnings"`
	// Observed lists the kinds of denial that were watched for.
	// Denials says nothing about the others.
	Observed []Kind `json:"observed"`
	// Denials lists what the policy kept the command from doing.
	Denials []Denial `json:"denials"`
	// DenialsOmitted counts the denials that did not fit in Denials.
	DenialsOmitted int `json:"denials_omitted,omitempty"`
	// Reached lists the allowed hosts to which a connection was made.
	Reached []Connection `json:"reached"`
	// Changes says what the draft holds, if the command ran in one.
	Changes *Changes `json:"changes,omitempty"`
	// Error says why the command was refused or stopped, or could not be executed.
	Error *fault.Error `json:"error,omitempty"`
}

// Status says how a command ended.
type Status string

// The ways to end.
const (
	Exited   Status = "exited"
	Signaled Status = "signaled"
	TimedOut Status = "timed-out"
	Refused  Status = "refused"
)

// Limit is one that a command can run into.
type Limit string

// The limits, named as their flags are.
const (
	LimitMemory Limit = "memory"
	LimitPids   Limit = "pids"
)

// Protections says what was in force in the sandbox.
type Protections struct {
	Network     string `json:"network"`      // "none", "proxy", "public" or "host"
	UnixSockets string `json:"unix_sockets"` // the SocketMode that was used
	Seccomp     bool   `json:"seccomp"`      // system calls were filtered
	Landlock    bool   `json:"landlock"`     // Landlock restricted writes, besides the mounts
	Home        string `json:"home"`         // "layers" or "mounts"
	// HomeFallback says why Home is HomeMounts, unless the profile has no use for layers.
	HomeFallback string `json:"home_fallback,omitempty"`
	Git          string `json:"git"` // "read", "gate" or "mounts"
	// GitFallback says why Git is GitMounts. In a Checkup it also says why --git commit would be.
	GitFallback string `json:"git_fallback,omitempty"`
	// NetworkFallback says why only the clients that use the proxy's variables reach the allowed hosts.
	NetworkFallback string `json:"network_fallback,omitempty"`
}

// The ways in which git folders are protected.
const (
	GitRead   = "read"   // they are read-only
	GitGate   = "gate"   // only the writes that are known to be harmless get through
	GitMounts = "mounts" // they are writable, less a list of files
)

// The ways in which the home folder is protected.
const (
	HomeLayers = "layers" // masks by name, and private writes over the host's own caches
	HomeMounts = "mounts" // a mount on each secret, and mirrors of a few caches
)

// Kind says what sort of access was denied.
type Kind string

// The kinds of denial.
const (
	Write   Kind = "write"
	Read    Kind = "read"
	Connect Kind = "connect"
)

// Denial is something that the policy kept the command from doing.
type Denial struct {
	// Kind is what the command tried.
	Kind Kind `json:"kind"`
	// Target is the path or the address.
	Target string `json:"target"`
	// Rule is the part of the policy that denied it.
	Rule string `json:"rule"`
	// Count is how often it was tried.
	Count int `json:"count"`
	// Allow is the narrowest flags to add. It is empty if the rule has to go instead.
	Allow []string `json:"allow"`
	// Hint says what else to consider or do.
	Hint string `json:"hint,omitempty"`
}

// Connection is a target that a command reached.
type Connection struct {
	// Target is HOST:PORT, which is also the narrowest --allow-host for it.
	Target string `json:"target"`
	// Count is how many connections were made.
	Count int `json:"count"`
}

// New returns a report whose lists are empty rather than null.
func New() *Report {
	return &Report{
		Version: Version, Status: Exited,
		PolicySources: []string{}, EnvDropped: []string{}, Warnings: []string{}, Observed: []Kind{}, Denials: []Denial{}, Reached: []Connection{},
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
