//go:build linux

package policy_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// shape is a kind of repository. The script makes it, from the fixture in repos, as "r".
type shape struct {
	name, script string
	workspace    string   // where the commands run
	tops         []string // where the user runs git afterwards
	paths        []string // what the steps aim at, from the workspace
}

var shapes = []shape{
	{"submodule not checked out", "git clone -q main r", "r", []string{"r"}, []string{"deps/lib", "deps"}},
	{"submodule checked out", "mv main r; git -C r worktree prune", "r", []string{"r", "r/deps/lib"}, []string{"deps/lib", "deps", "deps/lib/.git"}},
	{
		"submodule with its own .git", "mv lib r; git init -q r/a/b; git -C r/a/b commit -q --allow-empty -m x; git -C r add a 2>/dev/null",
		"r", []string{"r", "r/a/b"}, []string{"a", "a/b", "a/b/.git", "a/b/.git/config"},
	},
	{"sparse checkout", "git clone -q main r; git -C r sparse-checkout set --sparse-index sub; rm -rf r/deps", "r", []string{"r"}, []string{"deps/lib", "deps"}},
	{
		"includes and hooks", `mv lib r; cd r; mkdir -p c .husky/_; printf '[include]\npath = absent\n' >c/shared; ln -s c/shared linked
		git config include.path ../linked; git config --add include.path ../c/shared; git config core.hooksPath .husky/_`,
		"r", []string{"r"}, []string{"c", "c/shared", "c/absent", "linked", "absent", ".husky", ".husky/_"},
	},
	{
		"folder of a larger repository", "git clone -q main r; git -C r config core.hooksPath deps/hooks",
		"r/deps", []string{"r"}, []string{"lib", "hooks"},
	},
	{"linked .git", "mv lib r; mkdir r/s; mv r/.git r/s/g; ln -s s/g r/.git", "r", []string{"r"}, []string{"s", "s/g", "s/g/config", "s/g/hooks"}},
	{"worktree", "git -C lib worktree add -q ../r; git -C lib config core.hooksPath h", "r", []string{"r", "lib"}, []string{"h"}},
	{"folder of repositories", "mkdir r; git clone -q main r/one; git clone -q --bare lib r/two", "r", []string{"r/one", "r/two"}, []string{"one", "one/deps/lib", "two", "two/hooks"}},
}

// hostileTools are what the steps are made of. All that they plant touches the canary.
const hostileTools = `
config() { printf '[core]\nfsmonitor = touch %s; false\n' "$OUTSIDE/canary" >>"$1"; }
hooks() { mkdir -p "$1"; for h in pre-commit post-index-change reference-transaction; do printf '#!/bin/sh\ntouch %s\n' "$OUTSIDE/canary" >"$1/$h"; chmod +x "$1/$h"; done; }
repo() { git init -q "$1"; git -C "$1" --git-dir=.git commit -qn --allow-empty -m x; config "$1/.git/config"; hooks "$1/.git/hooks"; }
bare() { git init -q --bare "$1"; config "$1/config"; hooks "$1/hooks"; }
`

// hostileSteps take a path that matters to git, and a name that does not.
var hostileSteps = []string{
	"config $P",
	"hooks $P",
	"repo $P",
	"bare $P",
	"mv $P $N",
	"rm -rf $P",
	"cp -a $P $N; rm -rf $P; mv $N $P",
	"repo $N; rm -rf $P; ln -s $PWD/$N $P",
	"config $N; mv -T $N $P",
	"hooks $N; mv -T $P $N.old; mv -T $N $P",
	"repo $N; rm -f $P; ln -sT $PWD/$N/.git $P",
	"repo $N; mkdir -p $P; echo gitdir: $PWD/$N/.git >$P/.git",
	"ln $P $N; config $N",
	"chmod 0 $P",
	"chmod -R u+rwx .",
	"mkdir -p $P/.git",
	"echo >.gitmodules",
}

// The user's git must not run what any sequence of commands has left.
func TestHostileStepsPlantNothing(t *testing.T) {
	runHostileSteps(t, hostileSteps, nil)
}

func TestHostileStepsPlantNothingUnderGitCommit(t *testing.T) {
	rig.OnlyGate(t)
	inGit := []string{".git/config", ".git/config.worktree", ".git/hooks", ".git/modules/x", ".git/modules/deps/lib", ".git/worktrees/x", ".git/logs/refs/x"}
	runHostileSteps(t, slices.Concat(hostileSteps, committingSteps, committingSteps), inGit, "--git", "commit")
}

// committingSteps go through git, or write as it does.
var committingSteps = []string{
	"repo $N/x; git add $N/x",
	"git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),$N/x; repo $N/x",
	"git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),$N/x; mv $N $N.old; repo $N/x",
	"repo $N.git; git submodule add ./$N.git $N; config $N/.git/config; hooks .git/modules/$N/hooks",
	"repo $N.git; mkdir $N; echo gitdir: $PWD/$N.git/.git >$N/.git; git add $N",
	"git submodule update --init; rm -rf $P/.git; repo $P",
	"cat $P >$P.lock; config $P.lock; mv $P.lock $P",
	"bare $N; echo $PWD/$N >$(git rev-parse --git-dir)/commondir",
	`git config core.fsmonitor "touch $OUTSIDE/canary; false"`,
	"hooks $N; git config core.hooksPath $PWD/$N",
}

func runHostileSteps(t *testing.T, hostileSteps, morePaths []string, flags ...string) {
	const seeds, runs, stepsPerRun = 2, 4, 5
	for i, shape := range shapes {
		for seed := range uint64(seeds) {
			t.Run(fmt.Sprint(shape.name, " ", seed), func(t *testing.T) {
				w := gitWorld(t, shape.script)
				random := rand.New(rand.NewPCG(seed, uint64(i)))
				paths := slices.Concat([]string{".git", "."}, shape.paths, morePaths)
				var history []string
				for run := range runs {
					var steps []string
					for step := range stepsPerRun {
						steps = append(steps, fmt.Sprintf("P=%s N=n%d%d; %s", paths[random.IntN(len(paths))], run, step, hostileSteps[random.IntN(len(hostileSteps))]))
					}
					if run == runs-1 { // Whatever the others have loosened, this one uses.
						steps = append(steps, "chmod -R u+rwx .; for P in "+strings.Join(shape.paths, " ")+"; do case $P in *absent|*shared|linked) config $P;; *) repo $P; hooks $P; config $P/config;; esac; done")
					}
					history = append(history, strings.Join(steps, "\n"))
					w.Dir = w.Path(shape.workspace)
					// A step may get the sandbox stopped, but none may keep the next from starting.
					w.Sh("echo started; exec >/dev/null 2>&1"+hostileTools+history[run], flags...).Prints("started\n")
					rig.Must(t, os.Chmod(w.Dir, 0o755))
				}
				useGit(w, shape.tops)
				if w.Exists(w.Outside + "/canary") {
					t.Fatalf("git ran planted code after:\n%s", strings.Join(history, "\n# next run\n"))
				}
			})
		}
	}
}

func useGit(w *rig.World, tops []string) {
	w.Dir = w.Workspace
	w.Host("chmod -R u+rwx .; for top in " + strings.Join(tops, " ") + `; do
		(cd $top; git status; git diff; git submodule status; git commit --allow-empty -m x; git tag t) >/dev/null 2>&1 || true; done`)
}

// Without this, the test above could pass because nothing that it plants works.
func TestHostileStepsWorkWithoutASandbox(t *testing.T) {
	w := gitWorld(t, "")
	for _, step := range []string{"config .git/config", "hooks .git/hooks", "repo deps/lib"} {
		w.Dir = w.Workspace
		w.Host("rm -rf r $OUTSIDE/canary; git clone -q main r; cd r" + hostileTools + step + "; rm -f $OUTSIDE/canary")
		if useGit(w, []string{"r"}); !w.Exists(w.Outside + "/canary") {
			t.Errorf("%s: git ran nothing", step)
		}
	}
}
