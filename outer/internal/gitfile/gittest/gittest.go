// Package gittest runs the real git for unit tests.
package gittest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Shell runs a script with git in dir, and returns what it printed.
func Shell(t testing.TB, dir, script string) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil && os.Getenv("CI") == "" {
		t.Skip("git is missing")
	}
	cmd := exec.Command("sh", "-ec", "exec 2>&1; "+script)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.com",
	}
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// TempDir returns a temporary folder by its canonical name.
func TempDir(t testing.TB) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return dir
}
