//go:build linux

package git_test

import (
	_ "embed"
	"fmt"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

//go:embed testdata/verbs.txt
var verbs string

// state prints all that a user could ask of the repository.
const state = `describe() { git for-each-ref; git symbolic-ref -q HEAD; git ls-files -s; git status --short; git config --local --list | sort
	git stash list; git worktree list --porcelain; git fsck --no-dangling --no-progress 2>&1; git ls-files -z | xargs -0 ls -dF 2>&1; }
	set +e; describe; cd lib; describe; git -C $OUTSIDE/remote.git for-each-ref`

func TestVerbsWorkAsOnTheHost(t *testing.T) {
	rig.Need(t, "git-lfs", "ssh-keygen")
	eachFlavour(t, func(t *testing.T, w world) {
		w.Host(`git lfs install >/dev/null; ssh-keygen -qt ed25519 -N '' -f $OUTSIDE/key; mkdir ~/.claude; cd ..; cp -a work outside/remote.git bin`)
		steps := strings.Split(strings.TrimSpace(verbs), "\n")
		var want []int
		for _, step := range steps {
			want = append(want, w.Finish(w.Program("sh", "-ec", step)).Code)
		}
		wantState := w.Host(state)
		const restore = `find . $OUTSIDE/remote.git -mindepth 1 -delete; cp -a ../bin/work/. .; cp -a ../bin/remote.git/. $OUTSIDE/remote.git`
		remote := []string{"--write", w.Outside + "/remote.git"}

		w.Host(restore)
		for i, step := range steps {
			if result := w.inside("set -e; "+step, remote...); result.Code != want[i] {
				t.Fatalf("on the host this exits with %d:\n%v", want[i], result)
			} else if strings.Contains(result.Stderr, "airlock:") && !strings.Contains(result.Stderr, "objects that exist") {
				t.Errorf("this is no cause for a message:\n%v", result)
			}
		}
		w.same(w.Host(state), wantState)

		w.Host(restore)
		w.Write(w.Outside+"/verbs", verbs)
		w.inside(`while read -r step; do sh -ec "$step" >&2 </dev/null; echo $?; done <$OUTSIDE/verbs | xargs`, remote...).
			OK().Prints(strings.Trim(fmt.Sprint(want), "[]") + "\n")
		w.same(w.Host(state), wantState)
	})
}
