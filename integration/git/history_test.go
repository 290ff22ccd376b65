//go:build linux

package git_test

import (
	"strings"
	"testing"
)

const earlierTips = ".git/logs/refs/airlock/earlier-tips"

func TestEarlierTipsOutlastTheCommandAndTheHostsGC(t *testing.T) {
	eachFlavour(t, func(t *testing.T, w world) {
		tips := strings.Fields(w.Host(`commit() { git commit -q --allow-empty -m "$1"; git rev-parse HEAD; }
			git switch -qc loose; commit loose; git switch -qc packed main; commit packed; git pack-refs --all; git switch -q loose; commit again
			git switch -q main; commit main; for n in 1 2; do echo $n >>a; git stash -q; git rev-parse stash; done
			git worktree add -q --detach gone; (cd gone; commit detached); rm -r gone
			find .git/objects -type f -exec touch -d '1 year ago' {} +`))
		w.inside(`set -e; git branch -qD loose packed; git reset -q --hard HEAD~1; git stash clear; git worktree prune
			git reflog expire --expire=now --all; git gc -q --prune=now; rm -rf .git/logs 2>/dev/null || :; test ! -e ` + earlierTips).OK()

		w.Host("find .git/objects -type f ! -newermt tomorrow -exec touch -d '1 year ago' {} +; git gc -q; git fsck --no-dangling")
		log := w.Read(earlierTips)
		for _, tip := range tips {
			if w.Host("git branch -qf recovered " + tip + "; git log --oneline recovered"); !strings.Contains(log, tip) {
				t.Errorf("%s is not in:\n%s", tip, log)
			}
		}
	})
}

func TestATipIsKeptWhateverHidesIt(t *testing.T) {
	const old = "git switch -q --detach; git commit -q --allow-empty -m old; git rev-parse HEAD; "
	w := newWorld(t, plain)
	for _, c := range [][2]string{
		{"git tag packed; git pack-refs --all", "git tag -f packed main"},
		{"git tag only", `git tag -f only $(printf 'tree %s\nparent %s' $(git rev-parse only^{tree} only) | git hash-object -wt commit --literally --stdin)`},
		{":", `sed -E 's/> [0-9]+ /> 1000 /' .git/logs/HEAD | replace .git/logs/HEAD`},
		{":", `cut -d ' ' -f 1,2 .git/logs/HEAD | replace .git/logs/HEAD`},
	} {
		tip := w.Host("git commit -q --allow-empty -m next; " + old + c[0] + "; git switch -q main")
		if w.inside(tools + c[1]).OK(); !strings.Contains(w.Read(earlierTips), strings.TrimSpace(tip)) {
			t.Errorf("%s drops %s", c[1], tip)
		}
	}
}

func TestACommitOnABranchNeedsNoRecord(t *testing.T) {
	w := newWorld(t, plain)
	if w.inside("git commit -q --allow-empty -m x").OK(); w.Exists(earlierTips) {
		t.Errorf("it has %q", w.Read(earlierTips))
	}
}

func TestGCRemovesWhatItHasPacked(t *testing.T) {
	eachFlavour(t, func(_ *testing.T, w world) {
		w.Host("git reflog expire --expire=now --all") // Or the sandbox would, and they would be kept.
		w.Env = append(w.Env, "GIT_COMMITTER_DATE=")
		for range 2 {
			w.inside("git commit -q --allow-empty -m x; sleep 0.05; git gc -q").OK().Quiet()
			w.same(w.Host("git count-objects -v | grep -E '^(count|packs|garbage)'; git fsck --no-dangling"), "count: 0\npacks: 1\ngarbage: 0\n")
		}
	})
}

// Git compares the shallow file's ctime in whole seconds, hence the pause.
func TestAShallowCloneCanBeDeepened(t *testing.T) {
	eachFlavour(t, func(_ *testing.T, w world) {
		w.Host("find . -mindepth 1 -delete; git clone -q --depth 1 -b topic file://$OUTSIDE/remote.git .")
		w.inside("rm .git/shallow; sleep 1; git fsck --no-dangling && git fetch -q --unshallow && git rev-list --count HEAD").OK().Prints("2\n")
		w.inside("git submodule -q update --init --depth 1 2>/dev/null").OK()
		w.isUnharmed()
	})
}
