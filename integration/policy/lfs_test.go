//go:build linux

package policy_test

import (
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

const lfsRepo = `git init -q; git lfs track '*.bin' >/dev/null
	for name in touched edited; do echo $name >$name.bin; done; git add .; git commit -qm first`

func lfsWorld(t *testing.T) *rig.World {
	t.Parallel()
	rig.Need(t, "git-lfs")
	w := rig.New(t)
	w.Host("git lfs install --skip-repo")
	return w
}

func TestLFSFilesCanBeCompared(t *testing.T) {
	const compare = `touch -d tomorrow touched.bin; echo more >>edited.bin; git status --short; git diff | grep '^[-+]size'
		git cat-file --filters HEAD:edited.bin; git lfs fsck --objects`
	for name, c := range map[string]struct {
		setup, dir string
		flags      []string
	}{
		"default":  {setup: lfsRepo},
		"odd name": {setup: `mkdir "a='[b]* c"; cd a*; ` + lfsRepo, dir: "a='[b]* c"},
		"worktree": {setup: "(cd $OUTSIDE; " + lfsRepo + "); git -C $OUTSIDE worktree add -q $PWD"},
		"mounted":  {setup: lfsRepo, flags: []string{"--profile", "strict", "--mount", ".:/src:rw", "--chdir", "/src"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := lfsWorld(t)
			w.Host(c.setup)
			w.Dir = w.Path(c.dir)
			const gitFolder = `find "$(git rev-parse --git-common-dir)" -printf '%p %T@\n'`
			before := w.Host(gitFolder)
			w.Sh("set -e; "+compare, c.flags...).OK().Quiet().Prints(" M edited.bin\n-size 7\n+size 12\nedited\nGit LFS fsck OK\n")
			if after := w.Host(gitFolder); after != before {
				t.Errorf("the git folder was\n%s\nand is\n%s", before, after)
			}
		})
	}
}

func TestLFSInASubmodule(t *testing.T) {
	w := lfsWorld(t)
	w.Host("(cd $OUTSIDE; " + lfsRepo + "); git init -q; git -c protocol.file.allow=always submodule -q add $OUTSIDE sub; git commit -qm first; rm -rf .git/lfs")
	w.Sh("echo more >>sub/edited.bin; touch sub/touched.bin; git status --short; git -C sub status --short").OK().Quiet().Prints(" m sub\n M edited.bin\n")
}

func TestLFSContentThatIsCommittedLasts(t *testing.T) {
	const stored = "git lfs fsck --objects; find .git/lfs/objects -type f | wc -l"
	t.Run("a repository that the command makes", func(t *testing.T) {
		w := lfsWorld(t)
		w.Host(lfsRepo)
		w.Sh("set -e; mkdir new; cd new; " + lfsRepo).OK()
		w.Finish(w.Program("sh", "-ec", "cd new; "+stored)).OK().Prints("Git LFS fsck OK\n2\n")
	})
	t.Run("--git commit", func(t *testing.T) {
		w := lfsWorld(t)
		w.Host(lfsRepo)
		w.Sh("echo more >>edited.bin; git commit -qam second", "--git", "commit").OK()
		w.Finish(w.Program("sh", "-ec", stored)).OK().Prints("Git LFS fsck OK\n3\n")
	})
}

func TestLFSFilterStaysAsTheUserSetIt(t *testing.T) {
	const absent = "; rm -r .git/lfs/objects/*"
	for name, setup := range map[string]string{
		"skip":       "git lfs install --skip-smudge --skip-repo" + absent,
		"skip, here": "git lfs install --skip-smudge --local" + absent,
		"unset":      "for key in process smudge clean required; do git config filter.lfs.$key ''; done",
		"custom":     "git config filter.lfs.process 'env GIT_LFS_SKIP_SMUDGE=1 git-lfs filter-process'" + absent,
	} {
		t.Run(name, func(t *testing.T) {
			w := lfsWorld(t)
			w.Host(lfsRepo + "; " + setup)
			w.Sh("git cat-file --filters HEAD:edited.bin && git archive HEAD >/dev/null").OK().Shows("oid sha256:")
		})
	}
}
