// Package handoff names the inner stage's command line, which the outer stage
// writes and the inner stage reads.
package handoff

// The flags that a hand-written bubblewrap line may use.
const (
	// VerifyMount takes FD:DEST.
	VerifyMount = "--verify-fd-mount"
	// ApplyThenExec is required, so that no line runs a command by accident.
	ApplyThenExec = "--apply-seccomp-then-exec"
)

// Control takes the descriptor on which the outer stage sends everything
// else, the command included.
const Control = "--control-fd"

// ControlFD is the number that the outer stage gives it.
const ControlFD = 3

// As the first argument, each of these makes the inner binary a helper that
// runs as an ordinary command inside a finished sandbox.
const (
	// LeadSession leads the terminal session of one command.
	LeadSession = "--lead-session"
	// ProxyConnect takes PROXYPORT HOST PORT, and is ssh's ProxyCommand.
	ProxyConnect = "--proxy-connect"
	// Succeed does nothing, for a host that has no `true`.
	Succeed = "--succeed"
	// File carries out one file command.
	File = "--file"
)

// InnerPath is where the outer stage mounts the inner binary. /dev is the one
// place that is bubblewrap's own under every profile, and a mount point right
// in it has no parent that a command could rename.
const InnerPath = "/dev/airlock-inner"
