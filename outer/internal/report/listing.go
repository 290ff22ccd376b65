package report

import (
	"cmp"
	"time"

	"github.com/airlock/airlock/shared/fault"
)

// Listing describes a sandbox that was started under a name.
type Listing struct {
	Name      string    `json:"name"`
	State     State     `json:"state"`
	PID       int       `json:"pid,omitempty"` // of the process that keeps it
	Workspace string    `json:"workspace"`
	Started   time.Time `json:"started"`
	// Policy starts it again. It includes every layer, and what was allowed later.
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
