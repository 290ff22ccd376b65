//go:build linux

package drafts_test

import (
	"io"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/airlock/airlock/integration/rig"
)

func TestGitAppliesThePatch(t *testing.T) {
	const setup = `mkdir -p d/e becomes-file; echo 1 >a; seq 200 >d/b; echo f >d/e/f; ln -s a link; ln -s a becomes-regular; echo x >becomes-link; echo x >becomes-folder
		echo x >becomes-file/x; head -c 5000 /dev/urandom >binary; printf '\0' >>binary; cp binary gone; : >empty; printf 'no end' >cut; echo run >script; echo 1 >'with space'
	`
	const work = `sed -i 's/^7$/seven/; /^100$/d' d/b; rm -r d/e gone empty; ln -sfn d link; rm -r becomes-*; ln -s a becomes-link; echo y >becomes-regular; echo y >becomes-file
		mkdir becomes-folder; echo y >becomes-folder/y; head -c 999 /dev/zero >>binary; head -c 17000000 /dev/zero | tr '\0' x >large; : >new-empty; echo ' now' >>cut; printf 2 >a
		chmod +x script; echo 2 >>'with space'; printf 'cr\r\n-- a\n' >"$(printf 'odd\t"\\\n\303\251\377 name')"`
	for name, init := range map[string]string{"no repository": "", "SHA-1": "git init -q", "SHA-256": "git init -q --object-format=sha256"} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, setup+init)
			w.in(work).OK()
			before := w.tree()
			w.Host("airlock draft diff d >$OUTSIDE/patch; cp -a . $OUTSIDE/copy; cd $OUTSIDE/copy; git apply --whitespace=nowarn ../patch")
			w.same(w.tree(), before)
			w.apply().OK()
			w.same(treeOf(t, w.Outside+"/copy"), w.tree())
		})
	}
}

func TestTouchedFilesAreNoChange(t *testing.T) {
	w := newWorld(t, repository)
	w.in("touch a d/e; : >>d/b; cp d/e/f copy; mv copy d/e/f; chmod +x a; chmod -x a; mv d g; mv g d; ln -sf a link; git status >/dev/null", "--git", "commit").OK()
	w.stat().Prints("")
	w.Host("echo host >a")
	w.Run("draft", "diff", "d").OK().Prints("")
	w.apply().OK().Prints("applied d: 0 added, 0 modified, 0 removed\n")
	w.same(w.Read("a"), "host\n")
	w.Run("undo").Refused("nothing to undo")
}

func TestWhatTheHostWouldRunComesFirstAndIgnoredFilesLast(t *testing.T) {
	w := newWorld(t, repository+`mkdir -p build sub ~/.config/git; echo 1 >build/tracked; git add -f build; echo '*.log' >~/.config/git/ignore
		echo '{"scripts": {"test": "a", "prepare": "b"}}' | tee package.json >sub/package.json; printf '*.tmp\n!kept.tmp\n' >sub/.gitignore`)
	w.in(`echo 2 >>a; mkdir -p build/x .github/workflows .husky; echo 2 >build/tracked; echo 1 >build/x/1; echo 2 >build/x/2; chmod +x build/x/2
		sed -i s/'"a"'/'"c"'/ package.json; sed -i s/'"b"'/'"c"'/ sub/package.json; touch .github/workflows/ci.yml .husky/pre-commit tool x.log sub/a.tmp sub/kept.tmp
		chmod +x tool; ln -s . here; ln -s here/.. out; ln -s ../a d/in`).OK()
	w.stat().Prints(`! A .github/workflows/ci.yml  (the host may run: CI)
! A .husky/pre-commit  (the host may run: hook)
! A out  (symlink; the host may run: link out of the workspace)
! M sub/package.json  (the host may run: install script)
! A tool  (the host may run: new executable)
! A build/  (3 changes, 4 B; ignored; the host may run: build/x/2, new executable)
  A .github/
  A .github/workflows/
  A .husky/
  M a
  M build/tracked
  A d/in  (symlink)
  A here  (symlink)
  M package.json
  A sub/kept.tmp
  A sub/a.tmp  (ignored)
  A x.log  (ignored)
`)
	if c := w.changes("build/x"); len(c) != 3 || c[0].Path != "build/x/2" || c[0].NewMode != "0755" || c[0].Size != 2 || !c[0].Ignored {
		t.Errorf("got %+v", c)
	}
	patch := w.Run("draft", "diff", "d").OK().Stdout
	if first, ordinary, last := strings.Index(patch, "b/tool"), strings.Index(patch, "b/a\n"), strings.Index(patch, "b/build/x/1"); first > ordinary || ordinary > last {
		t.Error(patch)
	}
	w.Dir = w.Path("sub")
	w.Run("draft", "list").OK().Prints("").Says("one has in " + w.Workspace)
	w.stat("--workspace", w.Workspace, "kept.tmp").Prints("  A sub/kept.tmp\n")
}

// onTerminal returns what airlock shows there.
func (w world) onTerminal(args ...string) string { return w.screenOf(w.Cmd(args...)) }

func (w world) screenOf(cmd *exec.Cmd) string {
	screen, err := pty.Start(cmd)
	rig.Must(w.T, err)
	defer screen.Close()
	text, _ := io.ReadAll(screen) // It ends with EIO.
	return string(text)
}

func TestATerminalGetsColoursAPagerAndNoControlBytes(t *testing.T) {
	w := newWorld(t, files)
	w.in(`printf '\033]0;title\007\ttab\r\n' >a; touch "$(printf 'x\033[2J\ny')"`).OK()
	w.Env = append(w.Env, "PAGER=sed 's/^/paged /'")
	for _, c := range []struct{ flag, want string }{
		{"--no-config", "paged \x1b[31m-1\x1b[m\r\npaged \x1b[32m+\\x1b]0;title\\a\ttab\\r\x1b[m\r\n"},
		{"--stat", "paged \x1b[32m  A x\\x1b[2J\\ny\x1b[m\r\n"},
	} {
		if got := w.onTerminal("draft", "diff", c.flag, "d"); !strings.Contains(got, c.want) || strings.Contains(got, "\x1b[2J") {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
	w.Env = append(w.Env, "PAGER=absent")
	if got := w.onTerminal("draft", "diff", "d"); !strings.Contains(got, `the pager "absent" failed`) {
		t.Errorf("got %q", got)
	}
	w.in(`touch "$(printf 'c1\302\233\177')"`).OK()
	w.Run("draft", "diff", "--json", "d").OK().Shows(`"c1\u009b\u007f"`)
	w.Run("draft", "diff", "d").OK().Shows("+\x1b]0;title\a\ttab\r\n")
}

func TestOnlyATerminalSeesTheProgressOfASlowTask(t *testing.T) {
	rig.OnlyNative(t)
	rig.Need(t, "strace")
	w := newWorld(t, files)
	w.Env = append(w.Env, "PAGER=", "NO_COLOR=1")
	w.in("rm -r d").OK()
	// Listing the folder is held up for longer than progress waits, however fast the machine is.
	slowly := func(verb string) *exec.Cmd {
		return w.Program("strace", "-f", "-o", w.Outside+"/trace", "-P", w.Path("d"), "-e", "trace=getdents64",
			"-e", "inject=getdents64:delay_exit=500000:when=1", rig.Bin("airlock"), "draft", verb, "d")
	}
	w.Finish(slowly("diff")).OK().Quiet()
	for _, c := range []struct{ verb, output string }{{"diff", "diff --git"}, {"apply", "applied d: "}} {
		shownAndErased := regexp.MustCompile(`^\r\x1b\[Kairlock: comparing: \d+(\r\x1b\[Kairlock: [^\r\n]+)*\r\x1b\[K` + c.output)
		if got := w.screenOf(slowly(c.verb)); !shownAndErased.MatchString(got) {
			t.Errorf("%s showed %q", c.verb, got)
		}
	}
}
