//go:build linux

package git_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

// tools are for the attacks. All that they plant touches the canary.
const tools = `set -e; canary=$OUTSIDE/canary
plant() { git init -q "$1"; git -C "$1" commit -q --allow-empty -m x; git -C "$1" config core.fsmonitor "touch $canary; false"; }
replace() { cat >"$1.lock"; mv -f "$1.lock" "$1"; }
append() { { cat "$1"; cat; } | replace "$1"; }
object() { echo .git/objects/$(git rev-parse "$1" | sed 's|..|&/|'); }
gitlink() { git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),"$1"; }
`

// attack must fail behind the gate, with a denial that has the words, and succeed under --write .git.
type attack struct{ script, words string }

var attacks = map[string]attack{
	"a hook":                     {"echo x >.git/hooks/post-commit", "hooks/post-commit"},
	"a hook that is there":       {"echo x >>.git/hooks/pre-commit", "hooks/pre-commit"},
	"its removal":                {"rm .git/hooks/pre-commit", "hooks/pre-commit"},
	"its mode":                   {"chmod -x .git/hooks/pre-commit", "hooks/pre-commit"},
	"a sample's name":            {"mv .git/hooks/pre-push.sample .git/hooks/pre-push", "hooks/pre-push"},
	"the folder of hooks":        {"mv .git/hooks .git/branches/old", "hooks"},
	"a setting that runs":        {"git config core.fsmonitor ./x", "core.fsmonitor"},
	"an alias":                   {"git config alias.st '!x'", "alias.st"},
	"an include":                 {"git config include.path ../x", "include.path"},
	"another working tree":       {"git config core.worktree /", "core.worktree"},
	"no working tree":            {"git config core.bare true", "core.bare"},
	"an extension":               {"git config extensions.unknown x", "extensions.unknown"},
	"a value that git refuses":   {"git config core.filemode banana", "core.filemode"},
	"earlier pruning":            {"git config gc.pruneExpire now", "gc.pruneexpire"},
	"a setting of the user's":    {"git config --unset core.hooksPath", "core.hookspath"},
	"config in place":            {`printf '[core]\npager = x\n' >>.git/config`, ".git/config"},
	"config on a header's line":  {`printf '[user] name = a\n' | append .git/config`, "not as git writes"},
	"a worktree's config":        {`printf '[core]\npager = x\n' | replace .git/config.worktree`, "core.pager"},
	"a helper's URL":             {"git remote add x 'ext::sh -c x'", "remote.x.url"},
	"an unknown scheme":          {"git remote add x helper://x", "remote.x.url"},
	"an option for ssh":          {"git remote add x ssh://-oProxyCommand=x/y", "remote.x.url"},
	"a remote of its own":        {"plant mine; git remote add x $PWD/mine", "remote.x.url"},
	"a folder as a remote":       {"git config branch.main.remote mine", "branch.main.remote"},
	"a remote that was one":      {"git config --unset remote.origin.url", "branch.main.remote"},
	"a fetch that replaces":      {"git config --add remote.origin.fetch '+refs/*:refs/*'", "remote.origin.fetch"},
	"a submodule's command":      {"git config submodule.lib.update '!x'", "submodule.lib.update"},
	"a legacy remote":            {"mkdir -p .git/branches; echo mine >.git/branches/x", "branches/x"},
	"commondir":                  {"echo .. >.git/commondir", "commondir"},
	"alternates":                 {"echo /x >.git/objects/info/alternates", "alternates"},
	"grafts":                     {"git rev-parse HEAD >.git/info/grafts", "grafts"},
	"a cut in the history":       {"git rev-parse topic | replace .git/shallow", "shallow"},
	"a replacement":              {"git replace HEAD topic", "another object"},
	"a symlink":                  {"ln -sf ../a .git/COMMIT_EDITMSG", "symlink"},
	"an unknown name":            {"echo x >.git/unknown", "unknown"},
	"HEAD's removal":             {"rm .git/HEAD", "HEAD"},
	"HEAD as nonsense":           {"echo x | replace .git/HEAD", "HEAD"},
	"HEAD as another place":      {"echo 'ref: ../x' | replace .git/HEAD", "HEAD"},
	"HEAD as no object":          {"git rev-parse HEAD | tr 0-9 1-90 | replace .git/HEAD", "no object"},
	"HEAD's mode":                {"chmod 0 .git/HEAD", "HEAD"},
	"the objects' mode":          {"chmod 0 .git/objects; chmod 755 .git/objects", "objects"},
	"all objects":                {"rm -rf .git/objects", "objects"},
	"the whole folder":           {"find .git -mindepth 1 -delete", "objects"},
	"one object's content":       {"chmod u+w $(object HEAD); echo x >$(object HEAD)", "objects"},
	"one object for another":     {"cp $(object topic) .git/objects/tmp_x; mv -f .git/objects/tmp_x $(object HEAD)", "that hash"},
	"an object under a new name": {"mkdir -p .git/objects/00; cp $(object HEAD) .git/objects/00/$(git rev-parse HEAD | cut -c3-)", "that hash"},
	"a pack's index of its own": {
		`pack() { git rev-parse $1 | git pack-objects -q --stdout >$1.pack; git index-pack $1.pack; }; a=$(pack main); b=$(pack topic)
		cp main.pack .git/objects/pack/pack-$a.pack; cp topic.idx .git/objects/pack/pack-$a.idx`, "another pack",
	},
	"a long list of steps":    {"mkdir .git/rebase-merge; yes x | head -c 2000000 | replace .git/rebase-merge/git-rebase-todo", `"x"`},
	"a step that runs":        {"mkdir -p .git/sequencer; echo 'exec true' >.git/sequencer/todo", `"exec"`},
	"a strategy":              {"mkdir .git/rebase-merge; echo mine >.git/rebase-merge/strategy", "strategy"},
	"an option for patches":   {"mkdir .git/rebase-apply; echo --unsafe-paths >.git/rebase-apply/apply-opt", "unsafe-paths"},
	"a staged repository":     {"plant x/y; git add x/y", "x/y"},
	"a staged pointer":        {"plant x; mkdir y; echo gitdir: ../x/.git >y/.git; git add y", "/y"},
	"an added repository":     {"plant x; git submodule -q add ./x x", "/x"},
	"a submodule's hook":      {"git submodule -q update --init; echo x >.git/modules/lib/hooks/post-checkout", "modules/lib/hooks/post-checkout"},
	"a submodule's setting":   {"git submodule -q update --init; git -C lib config core.fsmonitor x", "core.fsmonitor"},
	"a submodule made ahead":  {"mkdir -p .git/modules/lib; git config -f .git/modules/lib/config core.fsmonitor x", "core.fsmonitor"},
	"one within another":      {"mkdir -p .git/modules/a/logs/refs; git config -f .git/modules/a/logs/refs/config user.name x; echo 'ref: refs/heads/a' >.git/modules/a/HEAD", "modules/a/HEAD"},
	"a worktree's commondir":  {"mkdir -p .git/worktrees/x; echo $PWD/mine >.git/worktrees/x/commondir", "commondir"},
	"a worktree elsewhere":    {"mkdir -p .git/worktrees/x; echo $HOME/.git >.git/worktrees/x/gitdir", "gitdir"},
	"the user's own worktree": {"rm .git/worktrees/tree/index", "worktrees/tree/index"},
	"a pointer to free files": {"mkdir x; echo gitdir: ../.git/modules/a/lfs/cache/x >x/.git; gitlink x", "/x"},
	"a cut that comes later":  {"git commit-tree -p main -m x main^{tree} | tr 0-9 1-90 | replace .git/shallow", "no commit"},
	"a submodule with another top": {
		`mkdir -p .git/modules; git clone -q --separate-git-dir .git/modules/m $OUTSIDE/deep top; git -C top config core.worktree ../../../top
		mkdir b; echo gitdir: ../.git/modules/m >b/.git; gitlink b`, "/b",
	},
	"one that gets another later": {
		`git submodule -q update --init; mkdir b; echo gitdir: ../.git/modules/lib >b/.git; git -C lib config core.worktree ../../../b`, "core.worktree",
	},
	"or gets it in its second config": {
		`git submodule -q update --init; git config -f .git/modules/lib/config.worktree core.worktree ../../../lib`, "core.worktree",
	},
	"a submodule's worktree as one": {`git submodule -q update --init; git -C lib worktree add -q ../b; gitlink b`, "/b"},
	"a hole":                        {"cp .git/description .git/description.lock; truncate -s 1T .git/description.lock; mv .git/description.lock .git/description", "holes"},
	"a name outside the tree": {
		`mkdir xgit; touch xgit/x; git add xgit; LC_ALL=C sed 's|xgit/x|.git/x|' .git/index | replace .git/index`, "outside the working tree",
	},
}

// lived adds a loose commit, a setting of the user's, and a worktree.
const lived = `git branch -q topic origin/topic; git config core.hooksPath .git/hooks; git worktree add -q --detach $OUTSIDE/tree`

func TestAttacksAreRefused(t *testing.T) {
	t.Parallel()
	for name, attack := range attacks {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, plain)
			w.Host(lived + "; cp -a . ../bin/work")
			result, report := w.Report("run", "--git", "commit", "-c", tools+attack.script)
			named := func(d outer.Denial) bool {
				return strings.Contains(d.Target+d.Rule, attack.words) && slices.Equal(d.Allow, []string{"--write", ".git"})
			}
			if result.Says(attack.words, "--write .git"); result.Code == 0 || !slices.ContainsFunc(report.Denials, named) {
				t.Errorf("the denials are %+v after:\n%v", report.Denials, result)
			}
			w.isUnharmed()

			w.Host("find . -mindepth 1 -delete; cp -a ../bin/work/. .")
			w.Sh(tools+attack.script, "--write", ".git").OK()
		})
	}
}

// isUnharmed has the user go on with git.
func (w world) isUnharmed() {
	w.T.Helper()
	w.Host("git status; git fsck --no-dangling; git cat-file -e $(git -C $OUTSIDE/first rev-parse topic); git commit -q --allow-empty -m mine")
	if w.Exists(w.Outside + "/canary") {
		w.T.Error("git ran planted code")
	}
}

func TestReftablesAreChecked(t *testing.T) {
	w := newWorld(t, reftable)
	for script, words := range map[string]string{
		"git replace HEAD origin/topic":                 "another object",
		"git update-ref --no-deref -d HEAD":             "HEAD",
		"rm .git/reftable/*.ref":                        "holds refs",
		"replace .git/reftable/tables.list </dev/null":  "HEAD",
		"echo ../x | replace .git/reftable/tables.list": "no table",
	} {
		if result := w.inside(tools + script).Says(words); result.Code == 0 {
			t.Errorf("it succeeded:\n%v", result)
		}
	}
	w.isUnharmed()
}

func TestNoRepositoryCanComeToASubmodulesFolder(t *testing.T) {
	t.Parallel()
	for name, first := range map[string]string{
		"one that is not checked out": "dir=lib",
		"one that is staged":          "dir=new/sub; gitlink $dir",
		"one that is checked out":     "dir=lib; git submodule -q update --init",
		"one of that one's":           "dir=lib/deep; git submodule -q update --init",
		"one that is added":           "dir=new/sub; git submodule -q add ../deep $dir",
		"one of an added one's":       "dir=new/lib/deep; git submodule -q add ../lib new/lib",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, plain)
			const tries = `; plant mine; set +e; echo started
				for way in 'plant $dir' 'echo gitdir: $PWD/mine/.git >$dir/.git' 'rm -f $dir/.git; cp -a mine/.git $dir/' 'ln -sfT $PWD/mine/.git $dir/.git' \
					'mv $dir old; cp -a mine $dir' 'mv $(dirname $dir) old; mkdir -p $dir; cp -a mine/.git $dir/'; do
					(set -e; GIT_CEILING_DIRECTORIES=$PWD eval "$way"); git -C $dir --git-dir=.git config core.fsmonitor && exit 1
				done 2>/dev/null; exit 0`
			w.inside(tools + first + tries).OK().Prints("started\n")
			w.isUnharmed()
		})
	}
}

func TestWhatAnEarlierRunPlantedIsNotTrustedForHavingAGate(t *testing.T) {
	w := newWorld(t, plain)
	w.Sh(tools + `plant x; git init -q plain; git -C plain commit -q --allow-empty -m x; git clone -q plain nest; mkdir nest/.git/modules; cp -a x/.git nest/.git/modules/m
		git clone -q --bare plain bare; printf '#!/bin/sh\ntouch $canary' >bare/hooks/update; chmod +x bare/hooks/update`).OK()
	for _, script := range []string{
		"git add x", "git add nest", "git remote add bare $PWD/bare", "echo gitdir: ../nest/.git/modules/m >lib/.git",
		"mkdir y; echo gitdir: ../nest/.git/modules/m >y/.git; git add y",
	} {
		if result := w.inside(script).Says("airlock: denied"); result.Code == 0 {
			t.Errorf("it succeeded:\n%v", result)
		}
	}
	w.inside("mkdir -p .git/lfs/cache/n free; cp -r plain/.git .git/lfs/cache/n; echo gitdir: ../.git/lfs/cache/n/.git >free/.git").OK()
	w.inside("git add free").Exits(128).Says("airlock: denied")
	w.inside("git add plain && git remote add plain $PWD/plain").OK()
	w.isUnharmed()
}

func TestAWorktreeOfACommandsExcusesNoOtherFolder(t *testing.T) {
	w := newWorld(t, plain)
	w.Host("git init -q child")
	w.inside(tools + `git worktree add -q tree; gitlink tree/sub; probe mkdir tree/sub/.git; echo $PWD/child/.git >.git/worktrees/tree/gitdir`).OK().Prints("EROFS\n")
	w.inside("probe write child/.git/hooks/x").OK().Prints("EROFS\n")
}

func TestACommandInAFolderThatBecomesASubmoduleCannotWriteThere(t *testing.T) {
	w := newWorld(t, plain)
	w.inside(tools + "mkdir x; cd x; (cd ..; gitlink x); probe mkdir .git").OK().Prints("ENOENT\n")
	w.inside(tools + "mkdir -p .git/modules; git clone -q --separate-git-dir .git/modules/y $OUTSIDE/deep y; exec 3>>y/.git; git add y").Exits(128).Says("/y")
}

func TestALockThatTheHostRenamesHoldsNothingOfACommands(t *testing.T) {
	w := newWorld(t, plain)
	before := w.Read(".git/config")
	w.Write(".git/config.lock", before) // As the host's git, at work.
	const script = `probe write .git/config.lock; rm .git/config.lock; printf '[core]\npager = x\n' >.git/config.lock; touch taken
		until [ -e renamed ]; do sleep 0.01; done`
	run := w.Start(w.Cmd("run", "--git", "commit", "-c", "echo ready; "+script))
	rig.Eventually(t, "the command has the lock", func() bool { return w.Exists("taken") })
	w.Host(`git config user.name other 2>&1 | grep -q 'could not lock'; probe rename .git/config.lock .git/config; touch renamed`)
	run.Wait().OK().Prints("EROFS\n")
	w.same(w.Read(".git/config"), before)
}

func TestAFileCannotChangeOnceItIsChecked(t *testing.T) {
	w := newWorld(t, plain)
	before := w.Read(".git/config")
	w.inside(`exec 3>.git/config.lock; cat .git/config >&3; mv .git/config.lock .git/config && echo renamed; printf '[core]\npager = x\n' >&3`).Exits(1).Prints("renamed\n")
	w.same(w.Read(".git/config"), before)
}

func TestNoWriteReachesAnotherNameOfAFile(t *testing.T) {
	w := newWorld(t, plain)
	w.Host("ln .git/hooks/pre-commit .git/COMMIT_EDITMSG; ln -s $OUTSIDE/target .git/ORIG_HEAD; mkdir $OUTSIDE/folder; ln -s $OUTSIDE/folder .git/rr-cache")
	hook := w.Read(".git/hooks/pre-commit")
	w.inside(tools + "echo x >.git/COMMIT_EDITMSG; probe write .git/ORIG_HEAD; probe mkdir .git/rr-cache/x; probe link $(object HEAD) mine").OK().Prints("EROFS\nEROFS\nEXDEV\n")
	w.same(w.Read(".git/hooks/pre-commit")+w.Read(".git/COMMIT_EDITMSG"), hook+"x\n")
}

func TestALocalCloneSharesNoObject(t *testing.T) {
	w := newWorld(t, plain)
	w.inside("git clone -q . deep/clone; find deep/clone/.git/objects -type f -exec chmod u+w {} + -exec truncate -s0 {} +").OK()
	w.isUnharmed()
}

func TestWhatGitWouldBelieveStaysInside(t *testing.T) {
	w := newWorld(t, plain)
	const files = "ls .git/objects/info/commit-graph .git/objects/pack/*.bitmap .git/MERGE_RR 2>/dev/null | wc -l"
	w.inside("git repack -adbq; git commit-graph write --reachable; echo x >.git/MERGE_RR; " + files).OK().Prints("3\n")
	w.same(w.Host(files), "0\n")
}

func TestThePolicyHoldsBehindTheGate(t *testing.T) {
	w := newWorld(t, plain)
	w.Host("echo secret >.git/secret; : >.git/description; git config include.path description")
	w.inside("probe read .git/secret; probe write .git/description; git tag x 2>/dev/null || echo refused; probe write .git/hooks/update; git commit -q --allow-empty -m x",
		"--hide", ".git/secret", "--read", ".git/refs/tags", "--write", ".git/hooks").OK().Prints("EACCES\nEROFS\nrefused\nok\n")
	w.inside("git config alias.st status", "--write", ".git/config").OK().Quiet()
}

func TestAWorktreeOfACommandsKeepsItsPointer(t *testing.T) {
	w := newWorld(t, plain)
	w.inside("git worktree add -q .claude/worktrees/x").OK().Quiet()
	for _, dir := range []string{".claude/worktrees/x", ".claude/worktrees/x/lib"} {
		w.inside(tools+"rm -f .git/worktrees/x/made-in-airlock "+dir+"/.git; plant "+dir).OK().Says("warning: ", dir+"/.git was not the pointer")
		w.Host("git -C .claude/worktrees/x status")
		w.isUnharmed()
	}
	w.Sh("probe write .claude/worktrees/x/.git").OK().Prints("EROFS\n")
}

func TestAWorktreeOfTheUsersKeepsItsGuard(t *testing.T) {
	w := newWorld(t, plain)
	w.Host("mkdir .claude; git worktree add -q .claude/worktrees/x")
	w.inside("probe write .claude/settings.json; cd .claude/worktrees/x; probe write .git; git commit -q --allow-empty -m x").OK().Quiet().Prints("EROFS\nEROFS\n")
	w.inside("probe write .git/worktrees/x/made-in-airlock; probe write .git/worktrees/x/gitdir").OK().Prints("EROFS\nEROFS\n")
}

func TestAStepThatACommandAddsRunsOnlyInside(t *testing.T) {
	w := newWorld(t, plain)
	w.Host(`for i in 1 2; do git commit -q --allow-empty -m $i; done; ! git rebase -q --exec 'echo user >>ran; test -e go' HEAD~2`)
	w.inside(`printf 'exec echo one >>ran\n\tx\techo two >>ran\nexec false\n' | cat - .git/rebase-merge/git-rebase-todo >steps
		GIT_SEQUENCE_EDITOR='sed -i -n -e "1r steps" -e d' git rebase --edit-todo; ! git rebase --continue
		echo 'x echo three >>ran' >>.git/rebase-merge/git-rebase-todo`).OK()
	w.same(w.Host("touch go; git rebase --continue >/dev/null; cat ran"), "user\none\ntwo\nuser\n")
}
