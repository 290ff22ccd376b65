// Package handoff names the inner stage's command line, which the outer stage
// writes and the inner stage reads.
package handoff

import (
	"strconv"

	"github.com/airlock/airlock/shared/fault"
)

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

// As the first argument, each of these makes the inner binary the mounter. It
// takes TASK... -- PROGRAM ARGV..., and does the tasks before it starts the program.
// A task is one of those below, or else a symlink to make impossible to replace.
const (
	// HoldLinks does no more than that.
	HoldLinks = "--hold-links"
	// Mounter also takes orders, on the descriptor OrdersFD.
	Mounter = "--mounter"
)

// The mounter's tasks. The last two are for a draft.
const (
	// MapUser takes UID GID, and maps each to itself in the mounter's new user namespace. It comes first.
	MapUser = "--map-user"
	// Overlay takes FD FOLDER UPPER WORK. It covers the folder, which FD must be open on, with a writable overlay.
	Overlay = "--overlay"
	// Reopen takes FD PATH, and gives that number to what is at the path now.
	Reopen = "--reopen"
)

// OrdersFD is the mounter's connection to the outer stage.
const OrdersFD = 4

// InnerPath is where the outer stage mounts the inner binary. /dev is the one
// place that is bubblewrap's own under every profile, and a mount point right
// in it has no parent that a command could rename.
const InnerPath = "/dev/airlock-inner"

// CannotHold is the refusal of a symlink that a command could swap for its own.
func CannotHold(link string, cause error) error {
	return fault.New(fault.FeatureUnavailable, "git reads through the symlink %s, and this host cannot hold it in place: %v", link, cause).
		WithHint("put what it leads to in its place (for .git, a file with the line `gitdir: TARGET`), or give the git folder away with --write; under AppArmor, load Airlock's profile")
}

// ParseFD parses the number of a descriptor that is not a standard stream and
// is not in used, and adds it to used.
func ParseFD(text string, used map[int]bool) (int, error) {
	number, err := strconv.ParseUint(text, 10, 31)
	fd := int(number)
	switch {
	case err != nil:
		return 0, InvalidMount("%q is not a descriptor number", text)
	case fd <= 2:
		return 0, InvalidMount("descriptor %d is a standard stream", fd)
	case used[fd]:
		return 0, InvalidMount("descriptor %d is used more than once", fd)
	}
	used[fd] = true
	return fd, nil
}

// InvalidMount is the refusal of a mount by descriptor for the given cause.
func InvalidMount(format string, args ...any) *fault.Error {
	return fault.New(fault.FDMountInvalid, "invalid legacy bubblewrap fd mount: "+format, args...)
}
