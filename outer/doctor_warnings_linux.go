package outer

import (
	"fmt"
	"path"

	"github.com/airlock/airlock/outer/internal/sandbox"
	"github.com/airlock/airlock/outer/internal/trust"
)

func installWarnings(b *sandbox.Spec) []string {
	dir := path.Dir(b.Inner)
	if b.Survey.Trust.Is(trust.Granted|trust.InRepository, b.Inner) {
		return []string{fmt.Sprintf("Airlock is installed inside a project (%s), where whatever builds the project can replace it; install it elsewhere", dir)}
	}
	return nil
}

// gitWarnings is about a risk that no mount can remove: a new folder laid out as a bare repository.
func gitWarnings(b *sandbox.Spec) []string {
	switch value, err := b.Survey.UserGitSetting("safe.barerepository"); {
	case err != nil:
		return []string{fmt.Sprintf("your git config could not be checked: %v", err)}
	case value != "explicit":
		return []string{"a command can lay out a subfolder as a bare repository, whose config git obeys when you run it there; " +
			"to prevent that, run: git config --global safe.bareRepository explicit"}
	default:
		return nil
	}
}

// landlockTruncate is the first version of Landlock that governs truncation.
const landlockTruncate = 3

// landlockWarnings says what a sandbox cannot stop under this version of Landlock.
func landlockWarnings(abi int) []string {
	switch {
	case abi == 0:
		return []string{"Landlock is unavailable, so a command can write to a FIFO on the host, or reopen its standard input to write or truncate it"}
	case abi < landlockTruncate:
		return []string{"this kernel's Landlock does not govern truncation (Linux 6.2 does), so a command can truncate a file that is its standard input; pipe the file in instead"}
	default:
		return nil
	}
}
