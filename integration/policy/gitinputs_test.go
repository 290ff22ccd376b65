//go:build linux

package policy_test

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
)

func TestEverySubmoduleIsGuarded(t *testing.T) {
	w := gitWorld(t, `git clone -q main clone; cd clone
		git init -q own/deep; git -C own/deep commit -q --allow-empty -m x; git add own 2>/dev/null
		git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),absent/sub`)
	w.Dir = w.Path("clone")
	before := tree(w, ".")
	expect(w, `
		mkdir deps/lib/.git EROFS
		remove deps/lib EBUSY
		rename deps old EBUSY
		write own/deep/.git/config EROFS
		rename own old EBUSY
		write own/deep/file ok
		remove own/deep/file ok
		mkdir absent/sub/.git EROFS`)
	same(w, tree(w, "."), before)
	expect(w, "mkdir deps/lib/.git ok\nwrite own/deep/.git/description ok", "--write", ".git")
}

func TestSparseCheckoutIsGuarded(t *testing.T) {
	w := gitWorld(t, "")
	for _, index := range []string{"--sparse-index", "--no-sparse-index"} {
		w.Dir = w.Workspace
		w.Host("rm -rf clone; git clone -q main clone; cd clone; git sparse-checkout set " + index + " sub; rm -rf deps")
		w.Dir = w.Path("clone")
		w.Sh("git status --short; mkdir -p deps/lib/.git").Exits(1).Prints("").Says("Read-only file system")
		same(w, w.Host("git status --short; ls"), "sub\n")
	}
}

func TestIncludesAndHookFoldersAreGuarded(t *testing.T) {
	w := gitWorld(t, `cd lib; mkdir -p conf .husky/_ tools; touch conf/global tools/watch tools/strip.py
		printf '[includeIf "onbranch:other"] path = absent\n[core] hooksPath = .husky/_\n' >conf/shared
		git config include.path ../conf/shared; git config diff.x.command tools/watch; git config filter.x.clean 'python3 tools/strip.py'
		git config diff.y.textconv tools/absent; git config alias.edit '!vi sub/a'
		git config --global include.path $PWD/conf/global; git config --global core.hooksPath .githooks`)
	w.Dir = w.Path("lib")
	before := tree(w, ".")
	expect(w, `
		write conf/shared EROFS
		write conf/absent EROFS
		write conf/global EROFS
		rename conf old EBUSY
		write .husky/_/pre-commit EROFS
		write .husky/pre-commit EROFS
		write .githooks/pre-commit EROFS
		write tools/watch EROFS
		write tools/strip.py EROFS
		write tools/absent EROFS
		write sub/a ok`)
	same(w, tree(w, "."), before)
	w.Sh("git switch -qc other && git status >/dev/null", "--git", "commit").OK().Quiet()
	expect(w, "write conf/shared ok\nwrite .husky/pre-commit ok", flags("--write conf/shared --write .husky")...)
}

func TestEnclosingRepositoriesAreGuarded(t *testing.T) {
	w := gitWorld(t, `git init -q .; git config core.hooksPath main/sub/outer; git -C main config core.hooksPath sub/inner`)
	w.Dir = w.Path("main/sub")
	expect(w, "mkdir .git EEXIST\nremove .git EBUSY\nwrite outer/pre-commit EROFS\nwrite inner/pre-commit EROFS")
	w.Sh("git rev-parse --show-toplevel").OK().Prints(w.Path("main") + "\n")
	w.Sh("test ! -e .git && ! git init -q 2>/dev/null").OK() // Or tools would take this for the top.
	same(w, w.Host("ls -A"), "a\nnew\n")
	expect(w, "mkdir .git ok", "--write", ".git")
	// What an earlier release let a command leave.
	expect(w, "write inner/pre-commit EROFS\nwrite .git/HEAD EROFS")
}

func TestRepositoryOfDotfilesLetsProjectsStart(t *testing.T) {
	w := gitWorld(t, "git init -q ~; mkdir ~/new")
	w.Dir = w.Home + "/new"
	w.Sh("git clone -q " + w.Path("lib") + " . && cat sub/a").OK().Quiet().Prints("a\n")
}

func TestBareRepositoriesAreGuarded(t *testing.T) {
	w := gitWorld(t, "git clone -q --bare lib bare.git; git clone -q --bare lib lib/a/b/remote.git; git -C lib remote add origin a/b/remote")
	expect(w, "write bare.git/config EROFS\nwrite bare.git/hooks/update EROFS")
	w.Dir = w.Path("lib")
	expect(w, "write a/b/remote.git/hooks/update EROFS")
	w.Dir = w.Path("bare.git")
	w.Sh("git log --format=%s; probe write config").OK().Prints("first\nEROFS\n").Says("is not writable")
	w.Sh("git tag v1 && probe write config && probe write hooks/update", "--git", "commit").OK().Prints("EROFS\nEROFS\n")
	expect(w, "write hooks/update ok", "--write", ".")
}

func TestTwoSandboxesCannotJoinTheirFolders(t *testing.T) {
	w := gitWorld(t, "mkdir A B; echo secret >B/notes")
	a, b := w.Path("A"), w.Path("B")
	for _, step := range [][2]string{
		{"printf '[core]\\nworktree = " + a + "/x\\n' >config", "echo gitdir: " + b},
		{"mkdir -p objects refs worktrees/x; touch HEAD worktrees/x/HEAD; echo ../.. >worktrees/x/commondir; echo " + a + "/x/.git >worktrees/x/gitdir",
			"echo gitdir: " + b + "/worktrees/x"},
		{"mkdir .git; mv objects refs worktrees HEAD .git; cp notes .git", "echo gitdir: " + b + "/.git/worktrees/x"},
	} {
		w.Dir = b
		w.Sh(step[0], "--write", ".").OK()
		w.Dir = a
		w.Host("rm -rf x")
		w.Sh("mkdir x; " + step[1] + " >x/.git").OK()
		for _, w.Dir = range []string{a, a + "/x"} {
			expect(w, "list "+b+" ENOENT", strict()...)
			w.Sh("touch "+b+"/new || touch "+b+"/.git/new", "--git", "commit").Exits(1)
		}
	}
}

func TestWorktreeMadeOnTheHostKeepsItsGrant(t *testing.T) {
	w := gitWorld(t, "")
	w.Dir = w.Path("lib")
	w.Sh("true", "--git", "commit").OK()
	w.Host("git worktree add -q ../beside; git worktree add -q .claude/worktrees/within")
	for _, w.Dir = range []string{w.Path("beside"), w.Path("lib/.claude/worktrees/within"), w.Path("beside")} {
		w.Sh("touch x; git add x; git commit -q --allow-empty -m x", "--git", "commit").OK().Quiet()
	}
}

func TestFailureToLookIsARefusal(t *testing.T) {
	w := gitWorld(t, "")
	w.Dir = w.Path("main")
	for _, name := range []string{".git/config", ".git/index", "deps/lib/.git", ".git/modules/deps/lib/config"} {
		file, err := os.Open(w.Dir + "/" + name)
		rig.Must(t, err)
		_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_WRLCK)
		rig.Must(t, err)
		refusal(w, nil, "setup-failed", file.Name(), "lease")
		_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
		rig.Must(t, err)
		rig.Must(t, file.Close())
	}
	w.Sh("true").OK()
	w.Host("echo '[core' >>.git/config")
	refusal(w, nil, "setup-failed", w.Dir+"/.git/config")
}

func TestNewGuardedNamesAreTold(t *testing.T) {
	w := gitWorld(t, "")
	w.Dir = w.Outside
	w.Sh("git init -q a; git clone -q ../work/lib b; git -C b config user.name x").OK().Quiet()
	w.Sh("echo {} >.mcp.json; mkdir .vscode").OK().Says(w.Outside+"/.mcp.json", w.Outside+"/.vscode")
	w.Sh("git init -q c; git -C c config core.fsmonitor x").OK().Says("new repository "+w.Outside+"/c", "core.fsmonitor")
	w.Sh("git init -q; touch .git/hooks/pre-commit").OK().Says("new repository "+w.Outside+" ", "pre-commit")
	w.Sh("true").OK().Quiet()
}

func TestEmptiedWorkspaceHidesNoNewSettings(t *testing.T) {
	w := world(t, hasClaude)
	w.Sh("mv file $GOCACHE/.. 2>/dev/null || rm file").OK()
	w.Sh("mkdir .claude; touch .claude/settings.json").OK().Says(w.Path(".claude"))
}

func TestImplicitWorkspaceIsNeverAProtectedPlace(t *testing.T) {
	w := gitWorld(t, "mkdir -p ~/.local/bin ~/.aws/cli ~/.claude/skills lib/.vscode $OUTSIDE/project; ln -s $OUTSIDE/project ~/own")
	w.Dir = w.Path("lib")
	w.Sh("ln -s .git/hooks a; ln -s ~/.local/bin b; ln -s ~/.aws/cli c; ln -s .vscode d; ln -s ~/.claude/skills e; ln -s ~/.local f; ln -s $OUTSIDE g").OK()
	for _, link := range []string{"a", "b", "c", "d", "e", "f", "g"} {
		for _, cd := range []string{"cd ", "cd -P "} {
			if cd+link == "cd -P g" {
				continue // Nothing tells that from any other folder.
			}
			result := w.Finish(w.Program("sh", "-c", cd+link+" && airlock -- touch planted"))
			if result.Says("so it is not writable"); result.Code == 0 || w.Exists("lib/"+link+"/planted") {
				t.Fatalf("it could write:\n%v", result)
			}
		}
	}
	w.Dir = w.Outside
	refusal(w, []string{"--write", w.Path("lib/b")}, "policy-invalid", "symlink")
	w.Host("cd ~/own && airlock -- touch a; cd ~/.local/bin && airlock --workspace . -- touch a")
}

func TestGitCleanLeavesPlaceholdersAlone(t *testing.T) {
	w := gitWorld(t, "mkdir ~/.claude ~/.vscode")
	w.Dir = w.Path("lib")
	const script = "touch new; git stash -qu; git status --short; git stash pop -q >/dev/null; git clean -fdq; git add -A; git status --short; test ! -e new"
	w.Sh("set -e; "+script, flags("--git commit --read a/b/c")...).OK().Quiet().Prints("")
	_, resume := pause(w, "probe write .claude/x; probe write a/b/c/x", "--read", "a/b/c")
	same(w, w.Host(script), "")
	resume().OK().Prints("EROFS\nEROFS\n")
	same(w, w.Host("ls -A"), ".git\nsub\n")
}

func TestPlaceholderThatLostItsModeIsRemoved(t *testing.T) {
	w := world(t, hasClaude)
	_, first := pause(w, "true")
	w.Host("chmod 755 .claude; chmod 644 .claude/.gitignore") // As a filesystem without the sticky bit shows them.
	killed, _ := pause(w, "true")
	first().OK()
	rig.Must(t, killed.Process.Kill())
	killed.Wait()
	rig.Eventually(t, "the placeholder is gone", func() bool {
		w.Sh("true", "--profile", "read-only").OK()
		return !w.Exists(".claude")
	})
}

func TestMissingGrantSaysHowToMakeIt(t *testing.T) {
	w := world(t, "")
	refusal(w, flags("--write out/dir"), "path-vanished", "it no longer exists", "mkdir -p "+w.Path("out/dir"))
}

func TestSymlinksThatGitFollowsAreHeld(t *testing.T) {
	w := gitWorld(t, `cd lib; mkdir -p s a/b; mv .git s/g; ln -s s/g .git; touch real; ln -s ../../real a/b/conf; git config include.path $PWD/a/b/conf`)
	w.Dir = w.Path("lib")
	const held = `
		remove .git EBUSY
		rename .git old EBUSY
		remove a/b/conf EBUSY
		rename a old EBUSY
		write real EROFS
		write .git/config EROFS
		write a/b/other ok
		rename a/b/other other ok`
	expect(w, held+"\nwrite .git/description EROFS")
	expect(w, held, strict()...)
	expect(w, held+"\nwrite .git/description ok", "--git", "commit")
	w.Sh("git commit -q --allow-empty -m inside && git log -1 --format=%s; grep CapPrm /proc/self/status", "--git", "commit").OK().Quiet().Prints("inside\nCapPrm:\t0000000000000000\n")
	expect(w, "remove .git ok", "--write", "s/g")
}
