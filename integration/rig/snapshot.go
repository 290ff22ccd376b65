//go:build linux

package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Snapshot makes dir a repository whose one commit is the checkout as it is now, with what is not committed yet.
func Snapshot(t testing.TB, checkout, dir string) {
	t.Helper()
	checkout, err := filepath.Abs(checkout)
	Must(t, err)
	cmd := exec.Command("sh", "-ec", `git init --quiet "$2"
		git -C "$1" --git-dir "$2/.git" --work-tree "$1" add --all
		git -C "$2" -c user.name=test -c user.email=test@example.com commit --quiet --message Snapshot
		git -C "$2" reset --quiet --hard`, "sh", checkout, dir)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("cannot copy the checkout: %v\n%s", err, out)
	}
}
