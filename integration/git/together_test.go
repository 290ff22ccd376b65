//go:build linux

package git_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
)

// commits makes that many on the current branch, and tries again only if the other side has a lock, was
// quicker, or has just emptied the file through which git passes the message. So the author tells them apart.
func commits(side string, n int) string {
	return fmt.Sprintf(`for i in $(seq %d); do
		until out=$(GIT_AUTHOR_NAME=%s$i git -c maintenance.auto=false commit -qn --allow-empty -m x 2>&1); do
			case $out in *"File exists"*|*"empty commit message"*|*"cannot lock ref"*|*"cannot lock references"*|*"unable to lock"*|*"data is outdated"*) ;; *) echo "$out" >&2; exit 1 ;; esac
		done
	done`, n, side)
}

func TestBothSidesCommitAtOnce(t *testing.T) {
	t.Parallel()
	for f, each := range map[flavour]int{plain: 500, reftable: 50} {
		t.Run(f.name, func(t *testing.T) {
			w := newWorld(t, f)
			inside := w.Start(w.Cmd("run", "--git", "commit", "-c", "echo ready; "+commits("inside", each)))
			w.Host(commits("host", each))
			inside.Wait().OK().Quiet()
			w.same(w.Host("git fsck --no-dangling; git log --format=%an | grep -E '^(host|inside)' | sort -u | wc -l; find .git -name '*.lock'"), fmt.Sprintln(2*each))
		})
	}
}

func TestEachSideSeesTheOthersWorkAtOnce(t *testing.T) {
	eachFlavour(t, func(_ *testing.T, w world) {
		w.Run("start", "box", "--git", "commit").OK()
		defer w.Run("stop", "box")
		const look = "git for-each-ref; git status --short; git config --local --list; git log --all --format=%H; git stash list"
		for _, act := range []string{
			"echo 2 >>a; git commit -qam two", "git branch a/b", "git branch -m a/b a", "git gc -q", "echo 3 >>a; git add a", "echo 4 >>a; git stash -q",
			"git config user.name other", "git submodule -q update --init", "git worktree add -q $OUTSIDE/tree", "git worktree remove $OUTSIDE/tree",
			"git repack -adq; git pack-refs --all; git stash pop -q", "git branch -m a a/b",
		} {
			w.Host(act)
			w.Run("exec", "box", "-c", look).OK().Quiet().Prints(w.Host(look))
			w.Run("exec", "box", "--", "git", "commit", "-qm", "inside", "--allow-empty").OK().Quiet()
			w.same(w.Host("git log -1 --format=%s"), "inside\n")
		}
	})
}

func TestALockIsSharedAndCanBeClearedFromEitherSide(t *testing.T) {
	w := newWorld(t, plain)
	w.Run("start", "box", "--git", "commit").OK()
	defer w.Run("stop", "box")
	const commit = "git commit -qm x --allow-empty"
	w.Run("exec", "box", "--", "touch", ".git/index.lock").OK()
	w.Host("! " + commit + "; rm .git/index.lock")
	w.Run("exec", "box", "-c", commit).OK()
	w.Host("touch .git/index.lock")
	w.Run("exec", "box", "-c", "! "+commit+" && rm .git/index.lock && "+commit).OK().Says("index.lock")
}

func TestAKillLeavesAtMostLocks(t *testing.T) {
	eachFlavour(t, func(t *testing.T, w world) {
		random := rand.New(rand.NewPCG(1, 2))
		for range 8 {
			run := w.Start(w.Cmd("run", "--git", "commit", "-c", "echo ready; while :; do echo x >>a; git commit -qam x; done"))
			inside := rig.Descendants(run.Process.Pid)
			time.Sleep(time.Duration(random.IntN(80)) * time.Millisecond)
			rig.Must(t, run.Process.Signal(unix.SIGKILL))
			run.Wait()
			rig.Eventually(t, "the sandbox is gone", func() bool { return strings.Trim(rig.ProcessState(inside[2]), "Z") == "" })
			w.Host("git fsck --no-dangling; find .git -name '*.lock' -delete; git status; git commit -q --allow-empty -am host")
		}
		w.same(w.Host("git count-objects -v | grep '^garbage'"), "garbage: 0\n")
	})
}

func TestTheGateIsNoLostGuardWhileAirlockIsSuspended(t *testing.T) {
	w := newWorld(t, plain)
	run := w.Start(w.Cmd("run", "--git", "commit", "--read", "a", "-c", "echo ready; until [ -e go ]; do sleep 0.02; done; git commit -qm x --allow-empty"))
	rig.Must(t, run.Process.Signal(unix.SIGSTOP))
	w.Host("sleep 1; git config user.name other; touch go; sleep 0.3") // That outlasts the silence after which PID 1 looks for itself.
	rig.Must(t, run.Process.Signal(unix.SIGCONT))
	run.Wait().OK().Quiet()

	run = w.Start(w.Cmd("run", "--git", "commit", "--read", "a", "-c", "echo ready; while sleep 0.02; do :; done"))
	pid1 := rig.Descendants(run.Process.Pid)[2]
	rig.Must(t, run.Process.Signal(unix.SIGSTOP))
	w.Host("echo new >new; mv new a")
	rig.Eventually(t, "PID 1 has ended the sandbox", func() bool { return strings.Trim(rig.ProcessState(pid1), "Z") == "" })
	rig.Must(t, run.Process.Signal(unix.SIGCONT))
	run.Wait().Exits(125)
}

func TestAGitFolderThatTheHostReplacesIsReadOnly(t *testing.T) {
	w := newWorld(t, plain)
	run := w.Start(w.Cmd("run", "--git", "commit", "-c", "echo ready; until [ -e go ] && [ ! -w .git ]; do sleep 0.02; done; probe write .git/hooks/x"))
	w.Host("git init -q new; mv .git old; mv new/.git .; touch go")
	run.Wait().OK().Prints("EROFS\n").Says("/.git was")
}

func TestAFileThatTheHostWritesOverIsReadAnew(t *testing.T) {
	w := newWorld(t, plain)
	w.Run("start", "box", "--git", "commit").OK()
	defer w.Run("stop", "box")
	for i := range 10 {
		text := fmt.Sprintln(i)
		w.Host("printf '" + text + "' >.git/description; touch -d @1.5 .git/description") // Only its ctime tells.
		w.Run("exec", "box", "--", "cat", ".git/description", ".git/description").OK().Prints(text + text)
	}
}
