//go:build linux

package reportfile

import (
	"os"
	"path"
	"strings"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/state"
)

// trustedLink reports whether no sandbox could have made a symlink. The state's
// records alone cannot prove that: a sandbox may have run with another state.
// So the link must also lie in a folder that nobody grants in the ordinary way:
// the top of the home folder, or one that only root can change.
func trustedLink(link string, hostile func(string) bool) (bool, error) {
	if hostile(link) {
		return false, nil
	}
	if written, err := writtenEarlier(link); written || err != nil {
		return false, err
	}
	dir, err := hostfs.Lstat(path.Dir(link))
	if err != nil {
		return false, err
	}
	// Root's own workspaces are root's too, so for root only / and the likes of /var count.
	if dir.Owner == 0 && dir.Mode&0o022 == 0 && (os.Geteuid() != 0 || strings.Count(dir.Path, "/") == 1) {
		return true, nil
	}
	if home := os.Getenv("HOME"); path.IsAbs(home) {
		entry, err := hostfs.Lookup(home)
		return err == nil && entry.Path == dir.Path, err
	}
	return false, nil
}

func writtenEarlier(canonical string) (bool, error) {
	dir, err := state.Find(false)
	if err != nil {
		return false, nil // No sandbox starts without a state, and the report must be able to say so.
	}
	return dir.MayBeSandboxWritten(canonical)
}
