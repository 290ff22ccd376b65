//go:build linux

package drafts_test

import (
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// keep writes what is withheld, so that the draft outlasts an apply.
const keep = "mkdir -p .vscode; echo {} >.vscode/tasks.json; "

func TestAKilledUndoGivesTheWorkBackToItsDraft(t *testing.T) {
	rig.Need(t, "strace")
	w := newWorld(t, files)
	w.in(keep + "echo 2 | tee a d/b >new").OK()
	before := w.stat().Stdout
	w.apply().OK()
	if _, hit := w.interrupted("renameat2", "signal=KILL", 2, "undo"); !hit {
		t.Fatal("the undo was not killed")
	}
	w.in("cat a d/b new").OK().Prints("2\n2\n2\n").Says("completed an interrupted undo")
	w.stat().Prints(before)
}

func TestAppliedWorkFollowsTheHostUntilItIsUndone(t *testing.T) {
	w := newWorld(t, files)
	w.in(keep + "echo 2 | tee a >new").OK()
	before := w.stat().Stdout
	w.apply().OK()
	w.Sh("echo later >>a; rm new", "--undoable").OK()
	w.in("cat a; test ! -e new").OK().Prints("2\nlater\n")
	w.Run("undo").OK()
	w.Run("undo").OK()
	w.in("cat a new").OK().Prints("2\n2\n")
	w.stat().Prints(before)
}

func TestTouchingAFileLosesNoUndoneWork(t *testing.T) {
	w := newWorld(t, files)
	w.in(keep + "echo work >a").OK()
	w.apply().OK()
	w.Sh("echo other >a", "--undoable").OK()
	w.in("touch a").OK()
	w.Run("undo").OK()
	w.Run("undo").OK()
	w.in("cat a").OK().Prints("work\n")
}

func TestUndoneCommitsCanBeAppliedAgainAfterAGC(t *testing.T) {
	const commit, gc = "echo 2 >a; git commit -qam two", "git gc -q"
	const prune = "git reflog expire --expire=now --all; git gc -q --prune=now"
	for name, c := range map[string]struct{ first, inDraft, afterApply, afterUndo string }{
		"a new branch":        {"", "git branch new", gc, ""},
		"a packed branch":     {gc, commit, gc, ""},
		"pruned objects":      {"", commit, "", prune},
		"a folder that went":  {"git switch -qc team/feat/x", commit, gc + "; rm -rf .git/refs/heads/team", ""},
		"a folder that stays": {"git switch -qc team/x; " + gc, commit, gc + "; mkdir -p .git/refs/heads/team", ""},
		"a/b in place of a":   {"git branch a", "rm .git/refs/heads/a .git/logs/refs/heads/a; git branch a/b", gc, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, repository+"echo .vscode >>.git/info/exclude; "+c.first)
			before := w.Host(gitState)
			want := w.in(keep+c.inDraft+"; "+gitState, "--git", "commit").OK().Stdout
			w.apply().OK()
			w.Host(c.afterApply)
			w.in("true").OK()
			w.Run("undo").OK()
			w.same(w.Host(gitState), before)
			w.Host(c.afterUndo)
			w.in("true").OK()
			w.apply().OK()
			w.same(w.Host(gitState), want)
		})
	}
}

func TestUndoBringsBackTheConflictThatWasForced(t *testing.T) {
	const commit = "git commit -q --allow-empty -m "
	for _, c := range []struct{ first, inDraft, onHost, conflict string }{
		{"", "echo draft >a", "echo host >a", "a"},
		{"", "echo draft >new", "echo host >new", "new"},
		{"", "rm -r d", "echo host >d/new", "d/new"},
		{"head -c 5M /dev/zero >large", "echo draft >>large", "echo host >>large", "large"},
		{"git gc -q", commit + "draft", commit + "host; git gc -q", ".git/refs/heads/main"},
	} {
		t.Run(c.inDraft, func(t *testing.T) {
			w := newWorld(t, repository+c.first)
			w.in(keep+c.inDraft, "--git", "commit").OK()
			w.Host(c.onHost)
			w.apply("--force").OK()
			w.Run("undo").OK()
			w.apply().Refused("changes: " + c.conflict + ";")
		})
	}
}

func TestUndoMakesNoConflictOfItsOwn(t *testing.T) {
	w := newWorld(t, "head -c 5M /dev/zero >large")
	w.in(keep + "echo draft >>large").OK()
	for range 2 {
		w.apply().OK()
		w.Run("undo").OK()
	}
}

func TestASecondApplyKeepsTheHostsSideOfAReflog(t *testing.T) {
	w := newWorld(t, repository)
	w.in(keep+"echo draft >a; git stash push -qm draft", "--git", "commit").OK()
	w.Host("echo host >d/b; git stash push -qm host")
	w.apply("--force").OK()
	const stashes = "git stash list --format=%s"
	w.apply().OK()
	w.same(w.Host(stashes), "On main: draft\nOn main: host\n")
	w.in("git stash drop -q", "--git", "commit").OK()
	w.apply().OK()
	w.same(w.Host(stashes), "On main: host\n")
}
