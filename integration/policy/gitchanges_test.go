//go:build linux

package policy_test

import (
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestLocalRemotesAreGuarded(t *testing.T) {
	w := gitWorld(t, `for r in lib/b/second.git lib/x/y/r.git lib/x/y/a,b.git lib/b/site.git $OUTSIDE/up.git; do git clone -q --bare lib $r; done; cd lib
		git remote add absent b/first.git; git remote add shadowed b/second; ln -s $OUTSIDE/up.git up; git remote add linked ./up
		git config url.$PWD/x/y/.insteadOf here:; git remote add aliased here:r.git
		git remote add encoded file://localhost$PWD/x/y/a%2Cb.git; mkdir b/site; git remote add beside b/site; git config remote.pushDefault fork
		touch deploy; ln -s $PWD/deploy $OUTSIDE/up.git/hooks/post-receive`)
	w.Dir = w.Path("lib")
	expect(w, `
		write b/first.git/HEAD EROFS
		write b/second/HEAD EROFS
		remove up EBUSY
		write x/y/r.git/hooks/update EROFS
		write deploy EROFS
		write x/y/a,b.git/hooks/update EROFS
		write b/site/.git/HEAD EROFS
		write b/site/HEAD EISDIR
		write b/site/index.html ok
		write fork/HEAD EROFS
		write b/other ok`)
}

func TestFolderThatAPathLeavesIsGuarded(t *testing.T) {
	w := gitWorld(t, "cd lib; mkdir web; git config core.hooksPath web/../hooks")
	w.Dir = w.Path("lib")
	expect(w, "remove web EBUSY\nwrite hooks/pre-commit EROFS")
}

func TestWhatTheHostsGitSetsUpDuringARunIsTold(t *testing.T) {
	w := gitWorld(t, "")
	w.Dir = w.Path("lib")
	_, resume := pause(w, "mkdir .githooks; touch .githooks/pre-commit")
	w.Host("git config core.hooksPath .githooks; git worktree add -q trees/w")
	resume().OK().Says(w.Dir+"/.githooks", w.Dir+"/trees/w/.git")
	_, resume = pause(w, "true")
	w.Host("git config user.name other; git commit -q --allow-empty -m x")
	resume().OK().Quiet()
}

func TestSparseIndexReservesOnlySubmodules(t *testing.T) {
	w := gitWorld(t, "cd lib; mkdir far; touch far/a; git add far; git commit -qm far; git sparse-checkout set --sparse-index sub; echo '<<<<<<< ours' >.gitmodules")
	w.Dir = w.Path("lib")
	w.Sh("ls; mkdir far").OK().Quiet().Prints("sub\n")
}

func TestNoGrantThroughALinkOfAnEarlierRun(t *testing.T) {
	w := gitWorld(t, "git init -q --bare srv.git; mkdir -p p/n/m p/build; ln -s ../../outside p/n/m/out")
	w.Dir = w.Path("srv.git/hooks")
	w.Sh("probe write update").OK().Prints("EROFS\n").Says("protected place")

	w.Dir = w.Path("p")
	w.Sh("ln -s $OUTSIDE link; rmdir build; mv n/m build; mv n ../n 2>/dev/null; true").OK()
	for _, flag := range []string{"--workspace", "--write"} {
		w.Finish(w.Program("sh", "-c", "cd link && airlock "+flag+" . -- touch a")).Refused("symlink")
	}
	w.Finish(w.Program("sh", "-c", "cd link && airlock --report a -- true")).Refused("symlink")
	w.Dir = w.Path("lib")
	w.Host("mkdir ../outside; mv ../p ../moved")
	w.Run("clean").OK()
	for _, link := range []string{"moved/link", "moved/build/out"} {
		refusal(w, []string{"--write", w.Path(link)}, "policy-invalid", "symlink")
	}
}

func TestBubblewrapOfAnEarlierRunIsNotRun(t *testing.T) {
	rig.OnlyNative(t)
	w := world(t, "")
	w.Sh(`mkdir bin; printf '#!/bin/sh\ntouch %s/ran\n' $OUTSIDE >bin/bwrap; chmod +x bin/bwrap`).OK()
	w.Dir = w.Outside
	w.Host("PATH=" + w.Path("bin") + ":$PATH airlock -- true; test ! -e ran")
}

func TestRunsShareTheGitOfASubfolder(t *testing.T) {
	w := gitWorld(t, "")
	w.Dir = w.Path("lib/sub")
	_, resume := pause(w, "probe remove .git")
	w.Sh("true", "--hide", ".git").OK()
	w.Host("XDG_CACHE_HOME=$OUTSIDE airlock -- true")
	resume().OK().Prints("EBUSY\n")
	same(w, w.Host("ls -A"), "a\n")

	w.Sh("mkdir objects refs; echo x >HEAD").OK()
	w.Sh("mkdir .git", "--git", "commit").Exits(1).Says("mkdir: ")
}
