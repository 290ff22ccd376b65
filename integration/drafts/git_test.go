//go:build linux

package drafts_test

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

const gitState = `git fsck --strict --no-dangling; git status --short --branch; git for-each-ref --format='%(refname) %(tree) %(subject)'; git stash list; git config --local -l`

func TestCommitsComeAlong(t *testing.T) {
	const work = `git switch -qc topic; echo 2 >>d/b; git commit -qam two; git mv d g; git commit -qm three; git switch -q main; echo 4 >a; git commit -qam four
		git rebase -q main topic; git tag -am v1 v1; git branch -q -D old; git branch old/new; git config user.name other; echo s >a; git stash -q; echo staged >a; git add a; git gc -q
		echo more >>a`
	for name, program := range map[string]string{"files": "git", "reftable": "git-new"} {
		t.Run(name, func(t *testing.T) {
			rig.Need(t, program)
			use := `real=$(readlink -f "$(command -v ` + program + `)"); git() { GIT_DEFAULT_REF_FORMAT=` + name + ` "$real" "$@"; }; `
			w := newWorld(t, use+repository+"git branch old")
			before := w.Host(use + gitState)
			want := w.in(use+work+"; "+gitState, "--git", "commit").OK().Stdout
			w.same(w.Host(use+"touch a; "+gitState), before) // That rewrites the index, which is no conflict.
			w.apply().OK().Quiet()
			w.same(w.Host(use+gitState+"; airlock draft list"), want)
			w.Run("undo").OK()
			w.same(w.Host(use+gitState), before)
		})
	}
}

func TestAGitFolderElsewhereIsPartOfTheDraft(t *testing.T) {
	for name, workspace := range map[string]string{"a worktree": "$HOME/tree", "a subfolder": "d"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, repository+"git worktree add -q $HOME/tree")
			w.Dir = strings.TrimSpace(w.Host("cd " + workspace + "; pwd"))
			const log = "git log --format=%s"
			w.in("echo 1 >new; git add new; git commit -qm two", "--git", "commit").OK().Quiet()
			w.in(log + "; probe write $(git rev-parse --git-common-dir)/config").OK().Prints("two\none\nEROFS\n")
			w.same(w.Host(log), "one\n")
			w.apply().OK().Quiet()
			w.same(w.Host(log+"; git status --short"), "two\none\n")
		})
	}
}

func TestTheGatesRulesHoldAtApply(t *testing.T) {
	const object = `.git/objects/$(git rev-parse HEAD | sed 's,..,&/,')`
	for _, c := range []struct{ inDraft, path string }{
		{"git config core.fsmonitor 'touch $OUTSIDE/ran'", ".git/config"},
		{"echo x >.git/hooks/post-commit", ".git/hooks/post-commit"},
		{"echo /tmp >.git/commondir", ".git/commondir"},
		{"echo /tmp >.git/objects/info/alternates", ".git/objects/info/alternates"},
		{"rm .git/HEAD", ".git/HEAD"},
		{"ln -sf /etc/passwd .git/description", ".git/description"},
		{"rm -rf .git/objects", ".git/objects"},
		{"rm -rf .git", ".git"},
		{"mkdir -p .git/objects/00; cp " + object + " .git/objects/00/$(printf %038d 0)", ".git/objects/00/0"},
		{"mkdir .git/rebase-merge; echo 'exec touch x' >.git/rebase-merge/git-rebase-todo", ".git/rebase-merge/git-rebase-todo"},
		{"git replace $(git rev-parse HEAD:a) $(git rev-parse HEAD:d/b)", ".git/refs/replace"},
		{"git add d/planted 2>/dev/null", ".git/index"},
		{"git init -q n; git -C n commit -q --allow-empty -m x; git add n 2>/dev/null", "n: it is a new submodule"},
		{"git rm -rq --cached d/e; git init -q d/e; git -C d/e commit -q --allow-empty -m x; git add d/e 2>/dev/null", ".git/index"},
		{"git commit -q --allow-empty -m x; git replace HEAD HEAD~; git pack-refs --all", ".git/refs/heads/main"},
		{"git worktree add -q tree", ".git/worktrees/tree"},
	} {
		t.Run(c.inDraft, func(t *testing.T) {
			w := newWorld(t, repository+`git init -q d/planted; cd d/planted; git commit -q --allow-empty -m x; git config core.fsmonitor "touch $OUTSIDE/ran"`)
			w.in(c.inDraft+"; echo z >z", "--git", "commit").OK()
			w.apply().OK().Says("withheld " + c.path)
			w.same(w.Host("git fsck --strict --no-dangling; git log --format=%s main; git status >/dev/null; ls $OUTSIDE; cat z"), "one\nz\n")
		})
	}
}

func TestNoCommitIsLost(t *testing.T) {
	w := newWorld(t, repository+"git switch -qc old; git commit -q --allow-empty -m mine; git switch -q main")
	tip := strings.TrimSpace(w.Host("git rev-parse old"))
	w.in("git branch -qD old; git reflog expire --expire=now --all; git gc -q --prune=now; ! git cat-file -e "+tip, "--git", "commit").OK()
	w.apply().OK().Quiet()
	w.same(w.Host("git branch; git gc -q --prune=now; git log -1 --format=%s "+tip), "* main\nmine\n")
}

func TestACommitOnTheHostIsAConflict(t *testing.T) {
	w := newWorld(t, repository)
	w.in("echo 2 >a; git commit -qam draft", "--git", "commit").OK()
	w.Host("echo 2 >d/b; git commit -qam host")
	w.apply().Refused(".git/index", ".git/refs/heads/main")
	w.apply("a").OK()
	w.same(w.Host("git log --format=%s; git status --short"), "host\none\n M a\n")
}

func TestAFolderAboveAWithheldGitFileDoesNotLiftIt(t *testing.T) {
	w := newWorld(t, repository)
	w.in("echo /tmp >.git/objects/info/alternates", "--git", "commit").OK()
	if w.apply(".git/objects").OK().Says("withheld .git/objects/info/alternates"); w.Exists(".git/objects/info/alternates") {
		t.Error("it was applied")
	}
}

func TestRefsConflictByValueWhereverGitKeepsThem(t *testing.T) {
	const commit, packs = "git commit -q --allow-empty -m draft", "git pack-refs --all"
	for _, c := range []struct{ first, inDraft, onHost, conflict string }{
		{"", "git tag v1", "git tag -am mine v1; " + packs, ".git/refs/tags/v1"},
		{"", "echo x >>.git/info/exclude", "echo y >>.git/info/exclude", ".git/info/exclude"},
		{"", commit, "git gc -q", ""},
		{packs, commit, "git tag other; " + packs, ""},
		{packs + "; git tag v1; " + packs, "git tag -am draft -f v1", "", ""},
	} {
		t.Run(c.inDraft+" against "+c.onHost, func(t *testing.T) {
			w := newWorld(t, repository+c.first)
			w.in(c.inDraft, "--git", "commit").OK()
			if w.Host(c.onHost); c.conflict == "" {
				w.apply().OK().Quiet()
			} else {
				w.apply().Refused("changes: " + c.conflict + ";")
			}
		})
	}
}

func TestUndoFindsRefsThatTheHostHasPacked(t *testing.T) {
	for _, first := range []string{"", "git gc -q"} {
		t.Run(first, func(t *testing.T) {
			w := newWorld(t, repository+first)
			before := w.Host(gitState)
			w.Sh("echo 2 >a; git commit -qam two; git branch new; git tag -am v1 v1", "--undoable", "--git", "commit").OK()
			w.Host("git gc -q")
			w.Run("undo").OK()
			w.same(w.Host(gitState), before)
		})
	}
}

func TestTwoDraftsCommitOnBranchesOfTheirOwn(t *testing.T) {
	w := newWorld(t, repository)
	for _, name := range []string{"d", "other"} {
		w.Sh("git switch -qc "+name+"; echo 1 >new; git add new; git commit -qm "+name+"; git switch -q main", "--draft", name, "--git", "commit").OK()
	}
	w.apply().OK().Quiet()
	w.Run("draft", "apply", "other").OK().Quiet()
	w.same(w.Host("git branch --format='%(subject)'; git reflog | grep -c commit:"), "d\none\nother\n2\n")
}

func TestWhatWasOnlyTouchedFollowsTheHost(t *testing.T) {
	w := newWorld(t, repository)
	w.in("touch a; git update-index --refresh", "--git", "commit").OK()
	w.Host("echo host | tee a >new; git add .; git commit -qm host")
	w.in("git status --short; echo draft >>a; git commit -qam draft", "--git", "commit").OK().Prints("")
	w.apply().OK().Quiet()
	w.same(w.Host("git show --format= --name-status; cat a"), "M\ta\nhost\ndraft\n")
}

func TestANewSubmoduleCanBeCheckedOutAfterwards(t *testing.T) {
	w := newWorld(t, repository+"git config --global protocol.file.allow always; git clone -q . $OUTSIDE/lib")
	w.in("git submodule -q add $OUTSIDE/lib; git commit -qm lib", "--git", "commit").OK()
	w.apply().OK().Says("withheld lib: ")
	w.same(w.Host("git submodule -q update --init; git status --short; cat lib/a"), "1\n")
}

func TestABranchThatGivesWayToAFolderKeepsItsTip(t *testing.T) {
	for old, replacement := range map[string]string{"x": "x/y", "x/y": "x"} {
		t.Run(old, func(t *testing.T) {
			w := newWorld(t, repository+"git branch "+old+" $(git commit-tree -m mine HEAD^{tree})")
			tip := strings.TrimSpace(w.Host("git rev-parse " + old))
			w.in("git branch -qD "+old+"; git branch "+replacement, "--git", "commit").OK()
			w.apply().OK().Quiet()
			w.same(w.Host("git branch; git gc -q --prune=now; git log -1 --format=%s "+tip), "* main\n  "+replacement+"\nmine\n")
		})
	}
}
