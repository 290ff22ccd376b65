package report

import (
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
