//go:build linux

package policy_test

import (
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// What an earlier sandbox has left must not weaken the guards on git.

func TestClosedFolderKeepsASubmodulesPointer(t *testing.T) {
	w := gitWorld(t, "cd main; git -c protocol.file.allow=always submodule -q add ../lib a/b/sub")
	w.Dir = w.Path("main")
	w.Sh("chmod 0 a/b").OK()
	w.Sh("chmod 755 a/b; echo >>a/b/sub/.git").Exits(2).Says("Read-only file system")
}

func TestClosedGitFolderStaysGuarded(t *testing.T) {
	w := gitWorld(t, "cd $OUTSIDE; mkdir store; git init -q --separate-git-dir store/x.git")
	w.Dir = w.Outside
	for _, closed := range []string{"store", "store/x.git"} {
		w.Host("chmod 0 " + closed)
		for _, mode := range []string{"read", "commit"} {
			w.Sh("chmod 755 "+closed+"; echo >>store/x.git/config", "--git", mode).Exits(2).Says("Read-only file system")
		}
		w.Host("chmod 755 " + closed)
	}
}

func TestPlantedGitFolderGrantsNothing(t *testing.T) {
	w := gitWorld(t, "")
	w.Dir = w.Path("lib")
	w.Sh("mkdir x; echo 'worktree = ../x' >sub/config; echo 'gitdir: ../sub' >x/.git").OK()
	expect(w, "write sub/a EROFS\nwrite .git/description ok", flags("--profile read-only --git commit")...)
}

func TestPlantedConfigHidesNoSubmodule(t *testing.T) {
	rig.OnlyGitMounts(t)
	w := gitWorld(t, "cd main; for name in lfs/one deps/refs/two; do git -c protocol.file.allow=always submodule -q add ../lib $name; done")
	w.Dir = w.Path("main")
	w.Sh("touch .git/modules/config .git/modules/deps/config", "--git", "commit").OK()
	expect(w, `
		write .git/modules/lfs/one/config EROFS
		write .git/modules/deps/refs/two/config EROFS
		write deps/refs/two/.git EROFS
		write .git/modules/lfs/one/description ok`, "--git", "commit")
}

func TestRewrittenIndexHidesNothingStaged(t *testing.T) {
	rig.OnlyGitMounts(t)
	w := gitWorld(t, "")
	w.Dir = w.Path("lib")
	const script = `set -e; git init -q n/n; git -C n/n commit -q --allow-empty -m n
		cp -p .git/index .git/next; cp -p .git/index .git/time; GIT_INDEX_FILE=$PWD/.git/next git add n 2>/dev/null
		cat .git/next >.git/index; touch -r .git/time .git/index; mv .git/next .git/index`
	has(w, warnings(w, script, "--git", "commit"), "staged the nested repository")
	same(w, warnings(w, "git add sub", "--git", "commit"), "")
	has(w, warnings(w, "git update-index --split-index", "--git", "commit"), "cannot check", "split")
	has(w, warnings(w, "true", "--git", "commit"), "cannot check", "split")
	has(w, warnings(w, "truncate -s 1G .git/index", "--git", "commit"), "cannot check", "too large")
}
