//go:build linux

package drafts_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func TestConflictsChangeNothing(t *testing.T) {
	for _, c := range []struct{ inDraft, onHost, path string }{
		{"echo 2 >a", "echo 3 >a", "a"},
		{"echo 2 >a", "cp -p a old; echo 3 >a; touch -r old a; rm old", "a"},
		{"echo 2 >a", "chmod +x a", "a"},
		{"echo 2 >a", "rm a", "a"},
		{"rm a", "echo 3 >a", "a"},
		{"echo 2 >new", "echo 3 >new", "new"},
		{"mkdir n; echo 2 >n/new", "mkdir n; echo 3 >n/new", "n/new"},
		{"ln -sfn d link", "ln -sfn d/e link", "link"},
		{"rm -r d", "echo 3 >d/e/f", "d/e/f"},
		{"rm -r d", "echo 3 >d/e/new", "d/e/new"},
		{"rm -r d; mkdir d", "mkdir -p $OUTSIDE/e; rm -r d/e; mv other d/e", "d/e/mine"},
		{"mv d g", "echo 3 >>d/b", "d/b"},
		{"echo 2 >d/e/new", "rm -r d/e", "d/e"},
		{"echo 2 >d/e/new", "mv d/e $OUTSIDE; ln -s $OUTSIDE/e d/e", "d/e"},
		{"chmod 700 d", "chmod 750 d", "d"},
	} {
		t.Run(c.inDraft+" against "+c.onHost, func(t *testing.T) {
			w := newWorld(t, files+"mkdir other; echo mine >other/mine")
			w.in(c.inDraft + "; echo z >z").OK()
			w.Host(c.onHost)
			w.in("true").OK() // A later run does not take the host's change for what it started from.
			before, outside := w.tree(), treeOf(t, w.Outside)
			var changes outer.Changes
			rig.Must(t, json.Unmarshal([]byte(w.apply("--json").Exits(125).Says("the host has changed", c.path).Stdout), &changes))
			if w.same(w.tree(), before); !slices.Contains(changes.Conflicts, c.path) {
				t.Errorf("got %q", changes.Conflicts)
			}
			w.stat().Shows("conflict")
			w.apply("--force").OK()
			w.same(treeOf(t, w.Outside), outside)
			w.Run("undo").OK()
			w.same(w.tree(), before)
		})
	}
}

func TestAChangeDuringTheRunIsAConflict(t *testing.T) {
	for _, onHost := range []string{"echo host >a", "rm a"} {
		for _, killed := range []bool{false, true} {
			t.Run(onHost, func(t *testing.T) {
				w := newWorld(t, files)
				running := w.Start(w.Cmd("--draft", "d", "-c", "echo 2 >>a; echo ready; until test -e $OUTSIDE/go; do sleep .05; done"))
				if w.Host(onHost); killed {
					rig.Must(t, running.Process.Kill())
				}
				w.Host("touch $OUTSIDE/go")
				running.Wait()
				w.apply().Refused("changes: a;")
			})
		}
	}
}

func TestOtherChangesOfTheHostsAreKept(t *testing.T) {
	w := newWorld(t, files+"echo 1 | tee same touched >both-gone")
	w.in("echo 2 | tee a same >touched; echo 2 >d/new; mkdir n; echo 2 >n/new; rm both-gone").OK()
	w.Host("echo 3 >d/b; echo 3 >d/mine; chmod 700 d; mkdir n; echo 3 >n/mine; echo 2 >same; rm both-gone; cp touched copy; mv copy touched")
	w.apply().OK().Quiet().Prints("applied d: 2 added, 2 modified, 0 removed\n")
	w.same(w.Host("cat a touched d/new n/new d/b d/mine n/mine; stat -c %a d; airlock draft list"), "2\n2\n2\n2\n3\n3\n3\n700\n")
}

func TestPathsAreAppliedAloneAndTheDraftGoesOn(t *testing.T) {
	w := newWorld(t, files)
	w.in("echo 2 >a; mkdir -p n/m; echo 1 | tee n/m/one n/m/two >n/three; rm -r d; mkdir d; echo 1 >d/b").OK()
	w.apply("a", "n/m/one", "n/m/two", "d/b", "d/e/f").OK().Prints("applied d: 4 added, 2 modified, 1 removed\n")
	w.stat().Prints("  D d/e/\n  A n/three\n")
	w.in("echo 3 | tee a d/b >n/m/one; rm n/m/two").OK()
	w.apply().OK()
	w.same(w.Host("find . -type f | sort | xargs grep .; find d"), "./a:3\n./d/b:3\n./n/m/one:3\n./n/three:1\nd\nd/b\n")
}

func TestProtectedNamesAreWithheldUnlessNamed(t *testing.T) {
	const bare = "mkdir -p %/objects %/refs; echo 'ref: refs/heads/x' >%/HEAD; printf '[core]\\nfsmonitor=x\\n' >%/config"
	for _, c := range []struct{ onHost, inDraft, path string }{
		{"", "mkdir .vscode; touch .vscode/tasks.json", ".vscode"},
		{"", "mkdir -p n/m/.claude; touch n/m/.claude/settings.json", "n/m/.claude"},
		{"", "touch d/.MCP.json", "d/.MCP.json"},
		{"", "ln -s d .idea", ".idea"},
		{"echo 1 >d/.mcp.json", "rm d/.mcp.json", "d/.mcp.json"},
		{"echo 1 >d/.mcp.json", "mv d g", "g/.mcp.json"},
		{"git config core.hooksPath tools/hooks", "mkdir -p tools/hooks; touch tools/hooks/pre-commit", "tools/hooks"},
		{"git config core.hooksPath tools/hooks", "ln -s d tools", "tools"},
		{"git config core.fsmonitor ./d/b", "echo evil >d/b", "d/b"},
		{"git config include.path ../more", "echo '[core]' >more", "more"},
		{"", "git init -q n; git -C n config core.fsmonitor x", "n/.git"},
		{"", "git init -q n; git -C n config core.worktree /", "n/.git"},
		{"", "git init -q n; touch n/.git/hooks/post-commit", "n/.git"},
		{"", "git init -q n; git -C n update-index --add --cacheinfo 160000,$(git rev-parse HEAD),inner", "n/.git"},
		{"", "git init -q n; cd n; touch xxxy; git add xxxy; sed -i s,xxxy,../y, .git/index; cd ..", "n/.git"},
		{"git config --global core.hooksPath .githooks", "git init -q n; mkdir n/.githooks", "n/.git"},
		{"mkdir n; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),n", "git init -q n", "n/.git"},
		{"", "echo 'gitdir: /' >d/.git", "d/.git"},
		{"git init -q d/e", "git -C d/e config core.pager x", "d/e/.git/config"},
		{"", strings.ReplaceAll(bare, "%", "d"), "d/config"},
	} {
		t.Run(c.inDraft, func(t *testing.T) {
			w := newWorld(t, repository+c.onHost)
			describe := "{ ls -ld --time-style=full-iso " + c.path + "; cat " + c.path + "; } 2>/dev/null || :"
			before := w.Host(describe)
			w.in(c.inDraft + "; echo z >z").OK()
			w.stat().Shows("withheld: ")
			w.apply(".").OK().Says("withheld "+c.path+": ", "the draft is kept")
			w.same(w.Host(describe)+w.Read("z"), before+"z\n")
			if w.apply(c.path).OK(); w.Host(describe) == before {
				t.Error("naming it did not apply it")
			}
		})
	}
}

func TestAPlainNewRepositoryComesAlong(t *testing.T) {
	w := newWorld(t, repository)
	w.in("git clone -q . copy; git -C copy commit -q --allow-empty -m two").OK()
	w.apply().OK().Quiet()
	w.same(w.Host("git -C copy fsck 2>/dev/null; git -C copy log --format=%s"), "two\none\n")
}

func TestSetIDBitsAndSocketsNeverComeAlong(t *testing.T) {
	rig.Need(t, "python3")
	w := newWorld(t, files)
	w.in(`cp a tool; chmod 6755 tool; chmod u+s a; mkfifo fifo; python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind("socket")'`).OK()
	w.apply("tool", "fifo", "socket").OK().Says("withheld socket: sockets and devices are never applied", "set-ID bits were left off")
	w.same(w.Host("stat -c '%n %A' a fifo tool; test ! -e socket; airlock draft list"), "a -rw-r--r--\nfifo prw-r--r--\ntool -rwxr-xr-x\n")
}

func TestNoLinkIsFollowed(t *testing.T) {
	w := newWorld(t, files+"echo mine >$OUTSIDE/file; ln -s $OUTSIDE out; ln -s $OUTSIDE/file to-file")
	before, outside := w.tree(), treeOf(t, w.Outside)
	w.in("rm -r out to-file d; mkdir out; echo 2 | tee out/file >to-file; ln -s $OUTSIDE d").OK()
	if patch := w.Run("draft", "diff", "d").OK().Stdout; strings.Contains(patch, "mine") {
		t.Error(patch)
	}
	w.apply().OK()
	w.same(w.Host("cat out/file to-file; readlink d"), "2\n2\n"+w.Outside+"\n")
	w.Run("undo").OK()
	w.same(w.tree()+treeOf(t, w.Outside), before+outside)
}

func TestWhatCannotBeAppliedHoldsNothingElseUp(t *testing.T) {
	w := newWorld(t, repository+"mkdir .idea")
	w.in(`echo z >z; truncate -s 1T sparse .git/objects/pack/pack-$(printf %040d 0).pack; echo end >>sparse; touch .idea/.airlock-apply-x
		bash -c 'for i in $(seq 20); do mkdir $0; cd $0; done' $(printf %0250d 0)`, "--git", "commit").OK()
	w.apply().OK().Says("it has holes", "its path is too long", "withheld .idea/.airlock-apply-x")
	w.same(w.Host("cat z; tail -c 4 sparse; test $(stat -c %b sparse) -lt 100"), "z\nend\n")
	w.Run("undo").OK()
	w.same(w.Host("ls"), "a\nd\nlink\n")
}

func TestSavingTheSameBytesUnderARenamedFolderIsNoConflict(t *testing.T) {
	w := newWorld(t, files+"mkdir d/.vscode")
	w.in("mv d g; rmdir g/.vscode").OK()
	w.Host("cp d/b next; mv next d/b")
	w.apply().OK().Quiet()
	w.same(w.Host("ls"), "a\ng\nlink\n")
}

func TestMakeRebuildsAfterAnApplyAndAnUndo(t *testing.T) {
	rig.Need(t, "make")
	w := newWorld(t, repository+`mkdir build; printf 'all: build/a build/b\nbuild/a: a\n\tcp a $@\nbuild/b: d/b\n\tcp d/b $@\n' >Makefile`)
	w.in("echo 2 >a; make -s build/b").OK()
	w.Host("sleep .02; make -s build/a; echo host >d/b")
	w.apply().OK()
	w.same(w.Host("make -s; cat build/*"), "2\nhost\n")
	w.Run("undo", "--force").OK()
	w.same(w.Host("make -s; cat build/a"), "1\n")
}
