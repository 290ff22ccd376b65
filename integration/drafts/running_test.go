//go:build linux

package drafts_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func TestWritesStayInTheirDraft(t *testing.T) {
	w := newWorld(t, repository+"mkdir ~/.claude ~/.vscode")
	before := w.tree()
	running := w.Start(w.Cmd("--draft", "d", "-c", "echo 2 >>a; rm -r d; echo new >new; echo ready; sleep 600"))
	w.same(w.tree(), before) // With no placeholder either.
	w.Run("--draft", "other", "-c", "cat a; ls d; echo 3 >a").OK().Quiet().Prints("1\nb\ne\n")
	w.in("true").Refused("draft d is in use", "start --draft d")
	w.apply().Refused("in use")
	w.Run("draft", "discard", "d").Refused("in use")
	w.Run("draft", "list").OK().Shows("d      busy", "other  idle")
	w.stat().Shows("M a", "D d/e/f", "A new")
	rig.Must(t, running.Process.Kill())
	running.Wait()

	w.in("cat a new; ls; pwd").OK().Quiet().Prints("1\n2\nnew\na\nlink\nnew\n" + w.Workspace + "\n")
	w.Run("draft", "discard", "d").OK().Quiet()
	w.in("cat a").OK().Prints("1\n")
	w.same(w.tree(), before)
}

func TestCommandsShareADraftThroughStart(t *testing.T) {
	w := newWorld(t, files)
	w.Run("start", "box", "--draft", "d").OK()
	defer w.Run("stop", "box")
	w.Run("exec", "box", "-c", "echo 2 >>a; cat d/b >/dev/null; probe read later").OK().Prints("ENOENT\n")
	// What the host saves between two commands is seen, and is no conflict with what they do next.
	w.Host("echo host >next; mv next d/b; echo later >later")
	result, report := w.Report("exec", "box", "-c", "cat later; echo more >>d/b; cat a d/b")
	result.OK().Prints("later\n1\n2\nhost\nmore\n")
	if c := report.Changes; c.Modified != 2 || len(c.Conflicts) > 0 {
		t.Errorf("got %+v", c)
	}
	w.Run("read", "--in", "box", "a").OK().Prints("1\n2\n")
	w.Run("stop", "box").OK()
	w.apply().OK()
	w.same(w.Read("d/b"), "host\nmore\n")
}

func TestARunningCommandSeesTheHostsChanges(t *testing.T) {
	w := newWorld(t, files)
	running := w.Start(w.Cmd("--draft", "d", "-c", "cat a >/dev/null; echo ready; until grep -q host a; do sleep .1; done"))
	w.Host("echo host >next; mv next a")
	running.Wait().OK()
}

func TestFileCommands(t *testing.T) {
	w := newWorld(t, files)
	write := w.Cmd("write", "--draft", "d", "d/new")
	write.Stdin = strings.NewReader("text")
	w.Finish(write).OK()
	w.Run("rm", "--draft", "d", "a").OK()
	w.Run("read", "--draft", "d", "d/new").OK().Prints("text")
	w.stat().Prints("  D a\n  A d/new\n")
	w.Run("rm", "--undoable", "-r", "d").OK()
	w.same(w.Host("ls; airlock undo >/dev/null; ls"), "a\nlink\na\nd\nlink\n")
}

func TestFoldersOfTheHostsCanBeRenamed(t *testing.T) {
	for name, flags := range map[string][]string{"plain": nil, "with the listener's other users": {"--explain", "--unix-sockets", "brokered"}} {
		t.Run(name, func(t *testing.T) {
			rig.Need(t, "python3")
			w := newWorld(t, repository+"mkdir -p closed/in x y empty; echo c >closed/in/c; chmod 500 closed/in; echo x >x/x; echo y >y/y; touch -d @86400 closed/in/c closed/in")
			w.in(`git mv d moved; git status --short | grep -c ^R
				python3 -c 'import os, ctypes; os.rename("closed/", "empty"); print(ctypes.CDLL(None).renameat2(-100, b"x", -100, b"y", 2))'
				cat moved/e/f x/y y/x; stat -c '%a %Y' empty/in empty/in/c; probe rename x y; probe rename x /tmp/x; ls -A`, append(flags, "--git", "commit")...).
				OK().Quiet().Prints("2\n0\nf\ny\nx\n500 86400\n644 86400\nENOTEMPTY\nEXDEV\n.git\n.gitignore\na\nempty\nlink\nmoved\nx\ny\n")
		})
	}
}

func TestWithoutProcRenamingIsLeftToTheTool(t *testing.T) {
	w := newWorld(t, files)
	result, report := w.Report("run", "--draft", "d", "--no-proc", "-c", "probe rename d g; mv d g; ls")
	if result.OK().Prints("EXDEV\na\ng\nlink\n"); !strings.Contains(strings.Join(report.Warnings, "\n"), "gives EXDEV") {
		t.Errorf("got %q", report.Warnings)
	}
}

func TestHiddenFilesStayHidden(t *testing.T) {
	w := newWorld(t, files+"echo secret >d/e/.env; echo secret >key")
	w.in("cp key copied.pem; cp key named").OK()
	flags := []string{"--hide", "**/.env", "--hide", "*.pem", "--hide", "named", "--hide", "key", "--mount", w.Workspace + ":/alias"}
	const try = `probe read d/e/.env; probe read /alias/d/e/.env; probe read copied.pem; probe read named; probe read key; probe rename d g; probe link key k`
	running := w.Start(w.Cmd(slices.Concat([]string{"--draft", "d"}, flags, []string{"-c", "echo ready; until test -e go; do sleep .1; done; " + try})...))
	w.Host("echo new >next; mv next key; touch go")
	running.Wait().OK().Prints("EACCES\nEACCES\nEACCES\nEACCES\nEACCES\nEBUSY\nEXDEV\n")
	w.in(try, flags[8:]...).OK().Prints(strings.Repeat("ok\n", 7))
	w.in("ls -A g/e", flags...).OK().Prints(".env\nf\n") // What the draft has moved away needs no mask.
}

func TestDraftsAreHiddenFromEverySandbox(t *testing.T) {
	w := newWorld(t, files)
	const try = `for file in ~/.local/state/airlock/workspaces/*/drafts/d/0/upper/new; do probe read "$file"; done`
	earlier := w.Start(w.Cmd("-c", "echo ready; until test -e go; do sleep .1; done; sleep 1; "+try))
	w.in("echo text >new").OK()
	w.same(w.Host("touch go; "+try), "ok\n")
	for _, result := range []rig.Result{earlier.Wait(), w.Sh(try), w.in(try)} {
		if result.OK().Stdout == "ok\n" {
			t.Error(result)
		}
	}
	w.Sh("true", "--read", w.Home+"/.local/state/airlock/workspaces").Refused("cannot be granted")
}

func TestOtherGrantsAreDirect(t *testing.T) {
	w := newWorld(t, files)
	result, report := w.Report("run", "--draft", "d", "--write", w.Outside, "--write", "d", "--mount", w.Workspace+"/d:/alias:rw",
		"-c", "echo out >$OUTSIDE/file; echo 1 >d/one; echo 2 >/alias/two; cat d/two; mkdir .vscode; rm a")
	result.OK().Prints("2\n")
	want := outer.Changes{Draft: "d", Added: 2, Removed: 1, Direct: []string{w.Outside}, Withheld: []outer.Withheld{{Path: ".vscode", Why: "settings that run code"}}, Kept: true}
	if c := report.Changes; c.Added != want.Added || c.Removed != want.Removed || !slices.Equal(c.Direct, want.Direct) || !slices.Equal(c.Withheld, want.Withheld) || !c.Kept || c.Applied {
		t.Errorf("got %+v, want %+v", c, want)
	}
	w.same(w.Host("cat $OUTSIDE/file; ls d"), "out\nb\ne\n")
}

func TestAGrantAboveTheWorkspaceIsNoWayRound(t *testing.T) {
	w := newWorld(t, "mkdir -p $OUTSIDE/project")
	w.in("echo 1 >one; echo 2 >/alias/project/two; echo 3 >../three; probe rename ../project ../moved",
		"--workspace", w.Outside+"/project", "--write", w.Outside, "--mount", w.Outside+":/alias:rw").OK().Prints("EBUSY\n")
	w.same(w.Host("cd $OUTSIDE; find . -type f"), "./three\n")
}

func TestProfilesAndReadOnlyPaths(t *testing.T) {
	w := newWorld(t, repository)
	w.in("echo 2 >a; probe write .git/config; probe write d/b; mkdir absent", "--read", "d", "--read", "absent").OK().Prints("EROFS\nEROFS\n")
	w.in("cat a; probe write a", "--profile", "read-only").OK().Prints("2\nEROFS\n")
	w.in("cat a; echo 3 >a", "--profile", "strict").OK().Prints("2\n")
	w.in("cat /work/a", "--profile", "strict", "--mount", w.Workspace+":/work:rw", "--chdir", "/work").OK().Prints("3\n")
	w.apply().OK().Says("withheld absent: --read names it")
}

func TestDryRunMakesNoDraft(t *testing.T) {
	w := newWorld(t, files)
	for _, flag := range []string{"--draft=d", "--undoable"} {
		w.Run("--dry-run", flag, "--", "true").OK().Shows("  draft  " + w.Workspace)
	}
	if w.Run("doctor").OK().Shows("drafts:       true"); w.Exists(w.Home + "/.local") {
		t.Error("the drafts' folder was made")
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	w := newWorld(t, files)
	w.in("echo 2 >a").OK()
	for cause, args := range map[string][]string{
		"must be 1 to 64":            {"--draft", "../x", "--", "true"},
		"start with . or -":          {"draft", "discard", ".."},
		"cannot be combined":         {"--draft", "d", "--undoable", "--", "true"},
		"has no draft named e":       {"draft", "diff", "e"},
		"has no draft named f":       {"draft", "discard", "f"},
		"has no draft named g":       {"draft", "apply", "g"},
		"has no draft named h":       {"read", "--draft", "h", "a"},
		"nothing to undo":            {"undo"},
		"is not in the workspace":    {"draft", "apply", "d", "../outside"},
		"--force cannot go with":     {"draft", "diff", "--force", "d"},
		"needs the name of a draft":  {"draft", "apply"},
		"holds Airlock's own files":  {"--draft", "d", "--workspace", w.Home, "--", "true"},
		"gets no placeholder":        {"--draft", "d", "--mount", w.Outside + ":" + w.Path("absent"), "--", "true"},
		`draft has no "frobnicate"`:  {"draft", "frobnicate"},
		"give either --stat or --js": {"draft", "diff", "--stat", "--json", "d"},
	} {
		w.Run(args...).Refused(cause)
	}
	w.apply("typo").Exits(66).Says("changes nothing at")
	w.Finish(w.OnOtherHost("mount -t tmpfs none d", "--undoable", "-c", "echo 2 >a")).Refused("can have no mount below it")
	w.same(w.Read("a"), "1\n")
}

func TestWithoutOverlaysNothingIsWritten(t *testing.T) {
	rig.OnlyFallback(t)
	w := rig.New(t)
	for _, flag := range []string{"--draft=d", "--undoable"} {
		result, report := w.Report("run", flag, "-c", "touch file")
		if result.Refused("a draft needs an overlay"); report.Error.Code != outer.ErrFeatureUnavailable || w.Exists("file") {
			t.Errorf("got %+v", report.Error)
		}
	}
	w.Run("draft", "list").OK().Prints("")
	w.Run("doctor").OK().Shows("drafts:       false: a draft needs an overlay")
}
