//go:build linux

package bench_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/integration/rig"
)

func repository(b *testing.B, files int) *rig.World {
	w := gitWorld(b)
	for i := range files {
		w.Write(fmt.Sprintf("part%d/folder%d/file%d.txt", i%20, i%500, i), fmt.Sprintln(i))
	}
	w.Host("git config gc.auto 0; find . -name '*.txt' -exec touch -d yesterday {} +; git add .; git commit -qm all --allow-empty; git gc -q; sync -f .")
	return w
}

// BenchmarkGit has the shell time git alone, since a start costs the same whatever runs.
func BenchmarkGit(b *testing.B) {
	rig.OnlyGate(b)
	w := repository(b, 10_000)
	selfTimed := func(name, script string, argv ...string) contender {
		timed := `git status >/dev/null; date +%N >>part0/folder0/file0.txt; start=$EPOCHREALTIME; ` + script + `; end=$EPOCHREALTIME; echo $((${end/./} - ${start/./}))us`
		return contender{name, func() time.Duration {
			took, err := time.ParseDuration(strings.TrimSpace(w.Finish(w.Program("env", append(argv, "bash", "-ec", timed)...)).OK().Stdout))
			rig.Must(b, err)
			return took
		}}
	}
	w.Run("start", "bench", "--git", "commit").OK()
	defer w.Run("stop", "bench")
	for _, script := range []string{"git status >/dev/null", "git commit -qam x"} {
		compare(script+", among 10,000 files", 41, selfTimed("host", script),
			selfTimed("in a sandbox that stays up", script, "airlock", "exec", "bench", "--"),
			selfTimed("in a new sandbox", script, "airlock", "--git", "commit", "--"))
	}
}

func BenchmarkWorktrees(b *testing.B) {
	rig.OnlyGate(b)
	// Git reads every worktree to add one, so it adds only the first, of which the rest are copies.
	start := func(name, add string) contender {
		w := repository(b, 1)
		top := strings.TrimSpace(w.Host(add + "; dirname $(cat .git/worktrees/w/gitdir)"))
		for i := range 999 {
			data, copied := w.Path(fmt.Sprint(".git/worktrees/w", i)), fmt.Sprint(top, i)
			rig.Must(b, os.CopyFS(data, os.DirFS(w.Path(".git/worktrees/w"))))
			w.Write(data+"/gitdir", copied+"/.git\n")
			w.Write(copied+"/.git", "gitdir: "+data+"\n")
		}
		w.Host("test $(git worktree list | grep -cv prunable) = 1001; sync -f .")
		return airlock(w, name, "--git", "commit", "--", "true")
	}
	compare("Start-up under --git commit, by the number of worktrees", 21,
		airlock(repository(b, 1), "none", "--git", "commit", "--", "true"),
		airlock(repository(b, 1), "none, without --git commit", "--", "true"),
		start("1,000 beside the repository", "git worktree add -q --detach $OUTSIDE/w"),
		start("1,000 that commands made in it", "airlock --git commit -- git worktree add -q --detach .claude/worktrees/w"),
		start("1,000 that the user made in it", "git worktree add -q --detach .claude/worktrees/w"))
}
