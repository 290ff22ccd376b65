package report

import "github.com/airlock/airlock/shared/fault"

// Cause is a stable name for why a host cannot sandbox.
// Where none of those below fits, it is the error's code.
type Cause string

// The causes of namespaces-unavailable.
const (
	CauseAppArmor          Cause = "apparmor-restricted"
	CauseUserNamespacesOff Cause = "user-namespaces-disabled"
	CauseContainerFilter   Cause = "container-filter"
	CauseMountsDenied      Cause = "mounts-denied"
	CauseProcRefused       Cause = "proc-refused"
	CauseNamespacesRefused Cause = "namespaces-refused"
)

// Diagnosis is an error with the commands that would fix it.
type Diagnosis struct {
	Err       *fault.Error
	Cause     Cause
	Fix       []string
	NeedsRoot bool
}

func (d *Diagnosis) Error() string { return d.Err.Error() }

func (d *Diagnosis) Unwrap() error { return d.Err }
