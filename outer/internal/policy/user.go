package policy

import (
	"os"
	"path/filepath"
)

// UserFile returns where the user's own policy file would be, or "".
func UserFile() string {
	if config := os.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(config) {
		return filepath.Join(config, "airlock", "policy.json")
	}
	if home := os.Getenv("HOME"); filepath.IsAbs(home) {
		return filepath.Join(home, ".config", "airlock", "policy.json")
	}
	return ""
}
