package handoff

import "github.com/airlock/airlock/shared/fault"

// HoldLinks, as the first argument, makes the inner binary the mounter.
const HoldLinks = "--hold-links"

// CannotHold is the refusal of a symlink that a command could swap for its own.
func CannotHold(link string, cause error) error {
	return fault.New(fault.FeatureUnavailable, "git reads through the symlink %s, and this host cannot hold it in place: %v", link, cause).
		WithHint("put what it leads to in its place (for .git, a file with the line `gitdir: TARGET`), or give the git folder away with --write; under AppArmor, load Airlock's profile")
}
