package policy

import (
	"path/filepath"

	"github.com/airlock/airlock/outer/internal/caller"
)

// UserFiles returns where the user's own policy file would be, and then the one
// that applies without XDG_CONFIG_HOME.
func UserFiles(c caller.Caller) (files []string) {
	if config := c.Path("XDG_CONFIG_HOME"); config != "" {
		files = append(files, filepath.Join(config, "airlock", "policy.json"))
	}
	if home := c.Home(); home != "" {
		files = append(files, filepath.Join(home, ".config", "airlock", "policy.json"))
	}
	return files
}
