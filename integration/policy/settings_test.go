//go:build linux

package policy_test

import (
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestSettingsAreReadOnly(t *testing.T) {
	w := world(t, "for d in . $OUTSIDE; do (cd $d; mkdir -p .claude .codex .agents .vscode deep/.vscode; touch .mcp.json a); done")
	expect(w, `
		write .claude/settings.json EROFS
		write .codex/x EROFS
		write .agents/x EROFS
		write .vscode/tasks.json EROFS
		write .mcp.json EROFS
		rename a .mcp.json EBUSY
		rename .claude old EBUSY
		write $OUTSIDE/.mcp.json EROFS
		write $OUTSIDE/a ok
		write deep/.vscode/x ok`, "--write", w.Outside)
	expect(w, "write .claude/settings.json ok\nwrite .mcp.json ok\nwrite .codex/x EROFS", flags("--write .claude --write .mcp.json")...)
}

func TestOwnFilesAreReadOnly(t *testing.T) {
	w := world(t, "mkdir -p conf $OUTSIDE/bin; echo {} >conf/p.json")
	expect(w, "write conf/p.json EROFS\nrename conf old EBUSY\nwrite conf/other ok", "--policy", "conf/p.json")
	w.Host("mkdir bin; cp " + rig.Bin("airlock") + " " + rig.Bin("airlock-inner") + " bin")
	script, want := probes("remove bin/airlock EBUSY\nchmod bin/airlock-inner EROFS\nrename bin old EBUSY")
	w.Finish(w.Program(w.Path("bin/airlock"), rig.Args("-c", script)...)).OK().Prints(want)
}

func TestParentsOfProtectedPathsArePinned(t *testing.T) {
	w := world(t, "mkdir -p a/b/c x/y; touch a/b/secret a/b/one a/b/c/two x/y/kept")
	expect(w, `
		rename a moved EBUSY
		rename a/b a/moved EBUSY
		rename x/y y EBUSY
		rename a/b/one x/y/one ok
		link x/y/one a/one ok
		rename a/b/c c ok
		link a/b/secret leak EXDEV
		read a/b/secret EACCES`, flags("--hide a/b/secret --read x/y/kept")...)
	expect(w, "rename a moved ok")
}

func TestSymlinkedDotfiles(t *testing.T) {
	w := world(t, `mkdir -p dots/claude $OUTSIDE/ssh; touch $OUTSIDE/ssh/key
		ln -s dots/claude .claude; ln -s nowhere .vscode; ln -s .mcp.json .mcp.json; ln -s /nowhere .git
		ln -s $OUTSIDE/ssh ~/.ssh; ln -s nowhere ~/.aws; ln -s .npmrc ~/.npmrc; ln -s nowhere ~/.vscode`)
	expect(w, "write dots/claude/x EROFS\nrename dots old EBUSY\nread ~/.ssh/key EACCES\nread $OUTSIDE/ssh/key EACCES")
	has(w, warnings(w, "true"), w.Path(".claude")+" is a symlink")
}

func TestPlantedLinksWidenNothing(t *testing.T) {
	w := world(t, "mkdir ~/.ssh; touch ~/.ssh/key")
	w.Sh("ln -s $OUTSIDE build; ln -s ~/.ssh/key a.pem; ln -s ~/.ssh .claude").OK()
	for _, rule := range []string{"--write build", "--write build/../outside", "--read a.pem", "--hide build", "--tmp build", "--mount build:/b:rw", "--read build/*"} {
		refusal(w, flags(rule), "policy-invalid", "symlink")
	}
	refusal(w, []string{"--mount", w.Outside + ":" + w.Path("build/x")}, "policy-invalid", "symlink")
	expect(w, "read a.pem EACCES\nread .claude/key EACCES\nwrite build/x EROFS", "--read", "*.pem")
	expect(w, "write build/x ok", "--write", w.Outside)
}

func TestPlantedModesDodgeNoGuard(t *testing.T) {
	w := world(t, "mkdir -p ~/.claude child/.git secrets/inner; touch secrets/inner/key")
	w.Sh("chmod 1700 secrets secrets/inner; chmod 0 child").OK()
	expect(w, "read secrets/inner/key EACCES", "--hide", "secrets")
	w.Sh("chmod 700 child; echo >child/.git/config").Exits(2).Says("cannot create child/.git/config")
	if rig.IsRoot() {
		return // Modes keep nothing from the outer stage.
	}
	w.Host("chmod 500 .")
	refusal(w, nil, "policy-invalid", w.Path(".claude"), "chmod u+w")
	w.Host("chmod 700 . child; rm -r child secrets; touch a; chmod 300 .")
	if result := w.Sh("probe mkdir .claude"); result.Code != 125 {
		result.Prints("EEXIST\n")
	}
}

func TestProtectionLost(t *testing.T) {
	if rig.Current() != rig.OldKernel {
		t.Skip("the mounter puts these protections back")
	}
	for name, c := range map[string]struct{ change, path string }{
		"an editor saves settings": {"echo new >n; mv n .mcp.json", "work/.mcp.json"},
		"a secret is replaced":     {"echo new >n; mv n .env", "work/.env"},
		"git's folder is removed":  {"rmdir .git", "work/.git"},
	} {
		t.Run(name, func(t *testing.T) {
			w := world(t, "mkdir .git; touch .mcp.json .env ~/.netrc")
			running, _ := pause(w, "echo survived", "--hide", ".env", "--report", w.Root+"/report")
			w.Host(c.change)
			running.Wait().Refused(w.Root + "/" + c.path)
			has(w, w.Read(w.Root+"/report"), `"protection-lost"`)
		})
	}
}

func TestProtectionLostAroundAMount(t *testing.T) {
	w := world(t, "mkdir .vscode")
	running, _ := pause(w, "echo survived", "--mount", w.Outside+":"+w.Path(".vscode/more"))
	w.Host("rmdir .vscode")
	running.Wait().Refused("the host replaced or removed " + w.Path(".vscode"))
}

func TestEditingInPlaceLosesNoProtection(t *testing.T) {
	w := world(t, "touch .mcp.json")
	_, resume := pause(w, "cat .mcp.json; probe write .mcp.json")
	w.Host("echo new >.mcp.json")
	resume().OK().Prints("new\nEROFS\n")
}

func TestRootIsWarnedOfAnotherUsersWorkspace(t *testing.T) {
	if !rig.IsRoot() {
		t.Skip("only root can give a folder away")
	}
	w := world(t, "chown 61234 .")
	expect(w, "write a EACCES")
	has(w, warnings(w, "true"), w.Workspace+" belongs to user 61234")
	w.Host("chown 0 .")
	same(w, warnings(w, "touch a"), "")
}
