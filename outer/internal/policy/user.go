package policy

import (
	"os"
	"path/filepath"
)

// UserFile returns where the user's own policy file would be, or "".
func UserFile() string {
	if files := UserFiles(); len(files) > 0 {
		return files[0]
	}
	return ""
}

// UserFiles returns UserFile, and the one that applies without XDG_CONFIG_HOME.
func UserFiles() (files []string) {
	if config := os.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(config) {
		files = append(files, filepath.Join(config, "airlock", "policy.json"))
	}
	if home := os.Getenv("HOME"); filepath.IsAbs(home) {
		files = append(files, filepath.Join(home, ".config", "airlock", "policy.json"))
	}
	return files
}
