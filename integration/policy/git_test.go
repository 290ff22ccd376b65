//go:build linux

package policy_test

import (
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// repos makes main, with a subfolder and a submodule, its worktree, and a folder of repositories.
const repos = `
repo() { git init -q -b trunk "$1"; mkdir "$1/sub"; echo a >"$1/sub/a"; git -C "$1" add .; git -C "$1" commit -qm first; }
repo lib; repo main; repo many/child
git -C main -c protocol.file.allow=always submodule -q add ../lib deps/lib
git -C main commit -qm lib
git -C main worktree add -q ../tree
for top in main main/deps/lib tree many/child; do echo b >>$top/sub/a; touch $top/sub/new; done
`

func gitWorld(t *testing.T, script string) *rig.World {
	t.Helper()
	rig.Need(t, "git")
	return world(t, repos+script)
}

func TestGitStatusIsAsOutside(t *testing.T) {
	w := gitWorld(t, "")
	w.Dir = underTmp(t)
	w.Host(repos)
	for _, root := range []string{w.Workspace, w.Dir} {
		for _, dir := range []string{"main", "main/sub", "tree", "tree/sub", "main/deps/lib", "main/deps/lib/sub", "many"} {
			const script = "! test -d child || cd child; git status; git log --oneline; git diff"
			w.Dir = root + "/" + dir
			inside := w.Sh(script).OK().Quiet()
			inside.Prints(w.Host(script))
		}
	}
}

func TestGitDataIsReadOnly(t *testing.T) {
	w := gitWorld(t, "git -C main worktree add -q trees/inner")
	w.Dir = w.Path("main")
	expect(w, `
		write .git/config EROFS
		write .git/hooks/pre-commit EROFS
		write .git/index EROFS
		rename .git old EBUSY
		link .git/config alias EXDEV
		write deps/lib/.git EROFS
		write trees/inner/.git EROFS
		rename deps old EBUSY
		write deps/lib/sub/a ok`)
	expect(w, "write .git/hooks/pre-commit ok\nwrite .git/modules/deps/lib/hooks/x ok", "--write", ".git")
	w.Sh("git config a.b c && git commit -qam more", "--write", ".git").OK()
	w.Dir = w.Path("tree")
	expect(w, "write .git EROFS\nremove .git EBUSY\nwrite ../main/.git/worktrees/tree/index EROFS")
	w.Dir = w.Path("many")
	expect(w, "write child/.git/config EROFS\nrename child old EBUSY\nrename child/sub/a a ok\nlink a child/a ok")
}

func TestGitStartsInAnEmptyWorkspace(t *testing.T) {
	w := gitWorld(t, "mkdir ~/.claude ~/.vscode one two")
	w.Dir = w.Path("one")
	w.Sh("git init -q && touch a && git add a && git commit -qm first").OK()
	w.Dir = w.Path("two")
	w.Sh("git clone -q ../lib . && cat sub/a").OK().Prints("a\n")
}

func TestGitCommit(t *testing.T) {
	w := gitWorld(t, "")
	w.Dir = underTmp(t)
	w.Host(repos)
	for _, root := range []string{w.Workspace, w.Dir} {
		for dir, branch := range map[string]string{"main": "a", "tree": "b", "main/deps/lib": "c", "many": "d", "lib/sub": "e"} {
			const enter = "set -e; ! test -d child || cd child; "
			w.Dir = root + "/" + dir
			w.Sh(enter+"echo x >x; git add x; git commit -qm inside; git checkout -qb "+branch+
				"; echo y >x; git stash push -q x; git stash pop -q; git tag "+branch+"1", "--git", "commit").OK().Quiet()
			same(w, w.Host(enter+"git log -1 --format=%s; git branch --show-current; cat x"), "inside\n"+branch+"\ny\n")
		}
	}
}

// TestGitVerbs is the table in docs/policy.md.
func TestGitVerbs(t *testing.T) {
	rig.OnlyNative(t)
	w := gitWorld(t, `cd lib; git remote add origin ../main; git branch side; echo c >>sub/a; git commit -qam second; echo d >>sub/a
		git -C ../many/child config receive.denyCurrentBranch ignore`)
	modes := []string{"--git read", "--git commit", "--write .git"}
	gated := 2
	if rig.HasGate() {
		gated = 1
	}
	for verbs, from := range map[string]int{
		"git status && git diff && git log && git show && git blame sub/a && git grep a && git ls-files && git diff >p && git apply -R p": 0,
		"git add . && git commit -m x && git commit --amend -m y && git tag t && git mv sub/a b && git rm -f b":                           1,
		"git stash && git switch side && git merge trunk && git reset --hard HEAD~ && git cherry-pick trunk && git rebase trunk":          1,
		"git restore sub/a && git revert --no-edit HEAD && git branch b && git branch -D b && git gc":                                     1,
		"git fetch origin":          1,
		"git worktree add w":        1,
		"git config a.b c":          2,
		"git remote add other ../x": 2,
		"git branch -u side && git config branch.trunk.merge": gated,
		"git branch -m side other":                            gated,
		"git -c protocol.file.allow=always submodule add $PWD/../main m && git config submodule.m.url": 2,
	} {
		for i, mode := range modes {
			w.Dir = w.Workspace
			w.Host("rm -rf copy; cp -a lib copy")
			w.Dir = w.Path("copy")
			if result := w.Sh(verbs, flags(mode)...); (result.Code == 0) != (i >= from) || result.Code == 125 {
				t.Errorf("it should work from %s on:\n%v", modes[from], result)
			}
		}
	}
}

func TestGitCommitKeepsTheControls(t *testing.T) {
	rig.OnlyGitMounts(t)
	w := gitWorld(t, "rm -r main/.git/modules/deps/lib/hooks")
	w.Dir = w.Path("main")
	expect(w, `
		write .git/description ok
		write .git/config EROFS
		rename .git/description .git/config EBUSY
		write .git/hooks/pre-commit EROFS
		rename .git/hooks .git/old EBUSY
		rename .git old EBUSY
		write .git/modules/deps/lib/config EROFS
		write .git/modules/deps/lib/hooks/pre-commit EROFS
		write .git/worktrees/tree/commondir EROFS
		write .git/worktrees/tree/gitdir EROFS
		write deps/lib/.git EROFS`, "--git", "commit")
	w.Dir = w.Path("tree")
	expect(w, `
		write .git EROFS
		write ../main/.git/description ok
		write ../main/.git/config EROFS
		write ../main/.git/hooks/pre-commit EROFS
		write ../main/sub/a EROFS`, "--git", "commit")
}

func TestEarlierCommitRunCannotUncoverASubmodulesConfig(t *testing.T) {
	rig.OnlyGitMounts(t)
	w := gitWorld(t, "")
	w.Dir = w.Path("main")
	const check = "chmod -R u+rwx .git/modules 2>/dev/null; echo >>.git/modules/deps/lib/config"
	before := w.Read("main/.git/modules/deps/lib/config")
	for _, earlier := range []string{"rm deps/lib/HEAD", "touch deps/HEAD deps/config", "chmod 600 deps", "chmod 300 ."} {
		w.Sh("cd .git/modules; "+earlier, "--git", "commit").OK()
		w.Sh(check, "--git", "commit").Exits(2).Says("cannot create .git/modules/deps/lib/config")
		w.Host("chmod -R u+rwx .git/modules")
	}
	same(w, w.Read("main/.git/modules/deps/lib/config"), before)
}

func TestGitCommitWarnsAtExit(t *testing.T) {
	rig.OnlyGitMounts(t)
	w := gitWorld(t, `cd lib; echo 1 >.mcp.json; git add .; git commit -qm one; git branch old; echo 22 >.mcp.json; git commit -qam two`)
	w.Dir = w.Path("lib")
	same(w, warnings(w, "touch a; git add a; git commit -qm a", "--git", "commit"), "")
	w.Sh("git init -q n/n; git -C n/n commit -q --allow-empty -m n; git add n 2>/dev/null", "--git", "commit").OK().Says("staged the nested repository " + w.Dir + "/n/n")
	has(w, warnings(w, "git checkout -q old; true", "--git", "commit"), "could not update "+w.Dir+"/.mcp.json")
	has(w, warnings(w, "echo .. >.git/commondir", "--git", "commit"), w.Dir+"/.git/commondir was created")
}

func TestGitPointersGrantNothing(t *testing.T) {
	w := gitWorld(t, "")
	hidden := underTmp(t)
	w.Host("git init -q " + hidden + "/r")
	for _, victim := range []string{w.Path("main/.git"), hidden + "/r/.git"} {
		for _, plant := range []string{
			"echo gitdir: $V >.git",
			"echo gitdir: $V/worktrees/tree >.git",
			"echo gitdir: $V/modules/deps/lib >.git",
			"ln -s $V .git",
			"git init -q; echo $V >.git/commondir",
			"mkdir -p g/worktrees/x; touch g/HEAD g/worktrees/x/HEAD; echo $V >g/worktrees/x/commondir; echo $PWD/.git >g/worktrees/x/gitdir; echo gitdir: g/worktrees/x >.git",
			"ln -s $V g; echo gitdir: g/worktrees/tree >.git",
		} {
			w.Dir = w.Outside
			w.Host("rm -rf .git g; V=" + victim + "; " + plant)
			expect(w, "write ../work/main/.git/FETCH_HEAD EROFS\nwrite ../work/main/.git/worktrees/tree/FETCH_HEAD EROFS\nwrite ../work/main/.git/modules/deps/lib/FETCH_HEAD EROFS\nlist "+hidden+" ENOENT", "--git", "commit")
		}
	}
}

func TestGitPointerBackThroughAPlantedLinkGrantsNothing(t *testing.T) {
	w := gitWorld(t, "git -C lib worktree add -q $OUTSIDE/deep/down")
	w.Dir = w.Outside
	w.Sh("mv deep/down top && ln -s ../top deep/down").OK()
	expect(w, "write ../work/lib/.git/description EROFS", "--git", "commit")
	w.Host("git -C top worktree repair 2>&1; rm deep/down; git -C top worktree repair 2>&1")
	expect(w, "write ../work/lib/.git/description ok", "--git", "commit")
}

func TestGitCommitBesideABareRepository(t *testing.T) {
	w := gitWorld(t, "cd $OUTSIDE; git clone -q --bare ../work/lib .bare; echo gitdir: .bare >.git; git worktree add -q one")
	w.Dir = w.Outside
	w.Sh("cd one && git commit -q --allow-empty -m x && probe write ../.bare/config", "--git", "commit").OK().Prints("EROFS\n")
}

func TestHiddenGitFolderIsHiddenInAMount(t *testing.T) {
	w := gitWorld(t, "git -C main -c protocol.file.allow=always submodule -q add ../lib child")
	w.Dir = w.Path("main")
	expect(w, "read /mnt/.git/modules/child/config EACCES", flags("--hide .git --mount .:/mnt:rw")...)
	expect(w, "write /mnt/.git/modules/child/description ok\nwrite /mnt/.git/modules/child/config EROFS", flags("--git commit --mount .:/mnt:rw")...)
}

func TestLinkedHooksAndConfigAreReadOnly(t *testing.T) {
	w := gitWorld(t, `cd lib; mv .git/hooks hk; ln -s ../hk .git/hooks; mv .git/config cfg; ln -s ../cfg .git/config
		touch check; ln -s ../check hk/pre-push`)
	w.Dir = w.Path("lib")
	for _, mode := range []string{"read", "commit"} {
		expect(w, "write hk/pre-commit EROFS\nwrite cfg EROFS\nwrite check EROFS\nwrite sub/a ok", "--git", mode)
	}
	same(w, warnings(w, "true"), "")
	expect(w, "write hk/pre-commit ok", "--write", "hk")
}
