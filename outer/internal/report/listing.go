package report

import (
	"cmp"
	"time"

	"github.com/airlock/airlock/shared/fault"
)

// Listing describes a sandbox that was started under a name.
type Listing struct {
	// Name is what it was started under.
	Name string `json:"name"`
	// State says whether it is running.
	State State `json:"state"`
	// PID is the process that started it and serves its name.
	PID int `json:"pid,omitempty"`
	// Workspace is its policy's workspace.
	Workspace string `json:"workspace"`
	// Started is when it came up.
	Started time.Time `json:"started"`
	// Policy starts it again. It includes every layer, and what was allowed later.
	// Variables appear by name only, without the values that it set.
	Policy PolicyFile `json:"policy,omitempty"`
	// Error says why a dead one was stopped, if that is known.
	Error *fault.Error `json:"error,omitempty"`
}

// State says whether a named sandbox can be used.
type State string

// The states. A dead sandbox's name can be used again.
const (
	Running State = "running"
	Dead    State = "dead"
)

// PolicyFile is the text of a policy file. In JSON it is that object, not a string.
type PolicyFile string

// MarshalJSON implements json.Marshaler.
func (p PolicyFile) MarshalJSON() ([]byte, error) { return []byte(cmp.Or(p, "null")), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (p *PolicyFile) UnmarshalJSON(text []byte) error {
	*p = PolicyFile(text)
	return nil
}
