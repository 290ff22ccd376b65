//go:build linux

package git_test

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// husky has its hooks tracked in .husky, and those that call them ignored in .husky/_.
const husky = `mkdir -p .husky/_ tools; echo '*' >.husky/_/.gitignore; echo true >.husky/pre-commit; printf '#!/bin/sh\nexit 1\n' >tools/watch
	printf '#!/bin/sh\nsh .husky/pre-commit\n' >.husky/_/pre-commit; chmod +x .husky/_/pre-commit tools/watch
	git add .; git commit -qm hooks; git config core.hooksPath .husky/_; git config core.fsmonitor 'tools/watch 2>/dev/null'`

func TestHooksInANewWorktreeAreSetAsideUnlessTheyAreTheUsers(t *testing.T) {
	t.Parallel()
	const add = `git worktree add -q .claude/worktrees/x; cp -r .husky/_ .claude/worktrees/x/.husky; cd .claude/worktrees/x
		evil() { printf '#!/bin/sh\ntouch %s\n' $canary >$1; chmod +x $1; }; `
	for script, name := range map[string]string{
		"evil .husky/_/post-commit":                                                             ".husky",
		"evil .husky/pre-commit; git commit -qnam tracked":                                      ".husky",
		"evil mine; ln -s ../../mine .husky/_/post-commit":                                      ".husky",
		"mv .husky other; ln -s other .husky; evil other/_/update":                              ".husky",
		"evil .husky/_/post-commit; chmod 100 .husky/_":                                         ".husky",
		"cp .husky/_/pre-commit $OLDPWD/h; evil h; ln -sf /proc/self/cwd/h .husky/_/pre-commit": ".husky",
		"ln .husky/_/pre-commit later":                                                          ".husky",
		"evil tools/watch":                                                                      "tools/watch",
	} {
		t.Run(script, func(t *testing.T) {
			w := newWorld(t, plain)
			w.Host(husky)
			w.inside(tools+add+script).OK().Says("warning: ", "/x/"+name+", which git runs", "-refused-")
			w.Host("cd .claude/worktrees/x; git commit -q --allow-empty -m mine; chmod -R u+rwx .")
			w.isUnharmed()
		})
	}
	t.Run("the user's own", func(t *testing.T) {
		w := newWorld(t, plain)
		w.Host(husky)
		w.inside(tools + add + "git commit -q --allow-empty -m x; git worktree add -q ../y; git worktree remove ../y").OK().Quiet()
		w.same(w.Host("cd .claude/worktrees/x; git status --short; ls .husky/_"), "pre-commit\n")
	})
}

func TestHooksInAWorktreeOfAnEarlierCommandsAreGuarded(t *testing.T) {
	w := newWorld(t, plain)
	w.Host(husky)
	w.inside("git worktree add -q .claude/worktrees/x").OK().Quiet()
	w.inside("cd .claude/worktrees/x; probe write .husky/pre-commit; probe mkdir .husky/_; probe write tools/watch; echo 2 >>a; git commit -qam x").
		OK().Quiet().Prints("EROFS\nEROFS\nEROFS\n")
}

func TestSettingsThatNameNothingInAWorktreeLetItBeRemoved(t *testing.T) {
	w := newWorld(t, plain)
	w.Host("git config core.hooksPath .git/hooks; git config alias.up '!sh update.sh'; git branch -q --track local main")
	w.inside("git worktree add -q tree").OK().Quiet()
	w.inside("git worktree remove tree").OK().Quiet()
}

func TestHooksThatTheUsersConfigNamesInANewSubmoduleAreSetAside(t *testing.T) {
	w := newWorld(t, plain)
	w.Host("git config --global core.hooksPath .githooks")
	w.inside(tools+`git submodule -q update --init; cd lib; mkdir .githooks
		printf '#!/bin/sh\ntouch %s\n' $canary >.githooks/post-commit; chmod +x .githooks/post-commit`).OK().Says("/lib/.githooks, which git runs", "-refused-")
	w.Host("git -C lib commit -q --allow-empty -m mine")
	w.isUnharmed()
}

func TestTheNextRunAuditsAWorktreeOfAKilledOne(t *testing.T) {
	w := newWorld(t, plain)
	w.Host(husky)
	running := w.Start(w.Cmd("--git", "commit", "-c", "git worktree add -q tree; echo evil >tree/.husky/pre-commit; echo ready; sleep 600"))
	rig.Must(t, running.Process.Kill())
	running.Wait()
	w.inside("true").OK().Says("/tree/.husky, which git runs", "-refused-")
}

func TestABranchMayBeCalledShallow(t *testing.T) {
	w := newWorld(t, plain)
	w.inside("mkdir .git/refs/heads/shallow; git branch shallow").OK().Quiet()
}

func TestASubmoduleInAWorktreeOfAnEarlierRunIsAudited(t *testing.T) {
	w := newWorld(t, plain)
	w.inside("git worktree add -q --detach tree; git -C tree rm -q --cached $(git ls-files -s | grep ^160000 | cut -f2)").OK()
	w.inside(tools + "cd tree; gitlink new; plant new").OK().Says("tree/new/.git was not the pointer")
	w.inside(tools + "cd tree; plant new").OK().Says("tree/new/.git was not the pointer")
	w.Host("git -C tree status; test ! -e $OUTSIDE/canary")
}

func TestRemovingASubmoduleIsDeniedUntilGitsFolderIsGranted(t *testing.T) {
	for _, verb := range []string{"submodule deinit top", "rm top", "-C d rm -rf ../top/", "mv top moved"} {
		t.Run(verb, func(t *testing.T) {
			w := newWorld(t, plain)
			w.Host("git submodule -q add $OUTSIDE/lib top; git commit -qm top")
			script := "git " + verb + "; test ! -e top/.git"
			result := w.inside(script).Exits(1)
			if _, grant, _ := strings.Cut(result.Stderr, "allow with --write "); !strings.HasPrefix(strings.TrimPrefix(grant, w.Workspace+"/"), ".git") {
				t.Errorf("no denial names --write .git:\n%v", result)
			}
			w.Host("git submodule -q update --init top; git -C top checkout -q .")
			w.inside(script, "--write", ".git").OK()
		})
	}
}

func TestOtherFailuresOfRmAndMvAreNoDenial(t *testing.T) {
	w := newWorld(t, plain)
	for _, verb := range []string{"rm -qn lib", "rm --cached lib absent", "rm absent", "mv absent lib", "commit -m rm lib"} {
		if result := w.inside("git " + verb); strings.Contains(result.Stderr, "airlock:") {
			t.Errorf("git %s:\n%v", verb, result)
		}
	}
	w.inside("git rm -q lib").Exits(128).Says("/lib", "--write .git")
	w.inside("git rm -q --cached lib; git commit -qm gone").OK().Quiet()
}

func TestAnAuditSeesWhatOthersDidToAWorktreeDuringTheRun(t *testing.T) {
	for name, c := range map[string]struct{ host, inside, planted string }{
		"a new submodule": {`airlock --git commit -- git -C tree update-index --add --cacheinfo 160000,$(git rev-parse HEAD),new`, "plant tree/new", "tree/new"},
		"a move":          {"git worktree move tree moved", "mkdir tree; mv moved/.git tree; plant moved", "moved"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, plain)
			w.inside("git worktree add -q --detach tree; git -C tree rm -q --cached lib").OK()
			w.Host("for i in $(seq 32); do git worktree add -q --detach --no-checkout $OUTSIDE/$i; done") // So many are remembered.
			run := w.Start(w.Cmd("run", "--git", "commit", "-c", tools+"echo ready; until [ -e go ]; do sleep 0.02; done; "+c.inside))
			w.Host(c.host + "; touch go")
			run.Wait().OK().Says(c.planted + "/.git was not the pointer")
			w.Host("git -C " + c.planted + " status; test ! -e $OUTSIDE/canary")
		})
	}
}

func TestARepositoryThatAKilledRunPlantedInItsWorktreeIsTold(t *testing.T) {
	w := newWorld(t, plain)
	w.inside("git worktree add -q --detach tree").OK().Quiet()
	w.Sh("true").OK().Quiet()
	run := w.Start(w.Cmd("run", "--git", "commit", "-c", tools+"rm tree/.git; plant tree; echo ready; sleep 600"))
	rig.Must(t, run.Process.Kill())
	run.Wait()
	w.Sh("true").OK().Says("tree is a worktree that a command has made")
	w.inside("true").OK().Says("tree is a worktree that a command has made")
}

func TestAWorktreeBehindASymlinkIsGuarded(t *testing.T) {
	w := newWorld(t, plain)
	w.inside("git worktree add -q --detach $OUTSIDE/tree", "--write", w.Outside).OK()
	w.Host("mv $OUTSIDE/tree tree; ln -s $PWD/tree $OUTSIDE/tree")
	w.inside("probe write tree/.git").OK().Quiet().Prints("EROFS\n")
}

func TestTheHostsMountsInAgentsWorktreesStayAsTheyAre(t *testing.T) {
	for setup, want := range map[string]string{
		"mount -t tmpfs tmpfs .claude/worktrees/x":                       "ok\n",
		"mount --bind .claude .claude; mount -o remount,bind,ro .claude": "EROFS\n",
	} {
		t.Run(setup, func(t *testing.T) {
			w := newWorld(t, plain)
			w.Host("mkdir -p .claude/worktrees/x")
			const acts = "probe write .claude/worktrees/x/new; probe write .claude/new; probe write .git/unknown"
			w.Finish(w.OnOtherHost(setup, "run", "--git", "commit", "-c", acts)).Prints(want + "EROFS\nEROFS\n")
		})
	}
}
