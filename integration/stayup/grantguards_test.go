//go:build linux

package stayup_test

import (
	"os"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func TestAGuardOutlastsTheLinkThatLedToIt(t *testing.T) {
	t.Parallel()
	for _, place := range []string{"~/other", "$OUTSIDE/other"} {
		t.Run(place, func(t *testing.T) {
			b := furnished(t)
			other := strings.NewReplacer("~", b.Home, "$OUTSIDE", b.Outside).Replace(place)
			in := func(script string) string { return "other=" + other + "; " + script }
			b.Host(in(`echo secret > $other/prod; echo '{}' > $other/mcp; ln -s $other/prod .env; ln -sf $other/mcp .mcp.json`))
			b.start("--hide", "**/.env")
			b.exec(`rm .env .mcp.json`).OK()
			inside := b.shell()
			if !inside.can("cd " + other) {
				t.Fatal("it cannot enter the folder")
			}
			for _, name := range []string{"~/notes", other} {
				b.allow("--write", name).OK()
				b.exec(in(`! cat $other/prod && ! touch $other/mcp && ! rm -f $other/mcp`)).OK()
				if inside.can("cat prod") {
					t.Errorf("after a grant of %s, a running command reads the secret", name)
				}
			}
			b.exec(in(`touch $other/file`)).OK()
			b.allow("--read", other+"/prod", "--write", other+"/mcp").OK()
			b.exec(in(`cat $other/prod && touch $other/mcp`)).OK().Prints("secret\n")
		})
	}
}

func TestAGrantLeavesTheMasksOfTheFolderThatItCovers(t *testing.T) {
	b := furnished(t)
	b.start("--hide", "~/other/file")
	inside := b.shell()
	if !inside.can("cd ~/other") {
		t.Fatal("it cannot enter the folder")
	}
	b.allow("--write", "~/other", "--read", "~/other/file").OK().Says("has no effect")
	if inside.can("cat file") || !inside.can("cat .mcp.json") {
		t.Error("a running command reads the hidden file")
	}
}

func TestAPatternCanBeGranted(t *testing.T) {
	b := furnished(t)
	b.start()
	b.allow("--read", "~/.ssh/*_test").OK()
	b.exec(`! cat ~/.ssh/id_other && cat ~/.ssh/id_test`).OK().Prints("secret\n")
}

func TestARefusedGrantRevealsNothing(t *testing.T) {
	t.Parallel()
	for _, place := range []string{"/tmp", "a layer"} {
		t.Run(place, func(t *testing.T) {
			b := furnished(t)
			dir := b.Home + "/.npm/tool"
			if b.Host("mkdir -p " + dir); place == "/tmp" {
				var err error
				dir, err = os.MkdirTemp("/tmp", "grant") //nolint:usetesting // It must be in /tmp, of which the sandbox has its own.
				rig.Must(t, err)
				t.Cleanup(func() { _ = os.RemoveAll(dir) })
			}
			b.start()
			b.exec(`rm -rf ` + dir + ` && ln -s "$OUTSIDE" ` + dir).OK()
			eager := b.background(`echo ready; until [ -e /tmp/done ]; do read -r line < ~/.ssh/id_test && echo "$line" && break; done 2>/dev/null; true`)
			refused := b.allow("--read", "~/.ssh", "--write", dir).Refused(dir)
			b.exec("touch /tmp/done").OK()
			if strings.Contains(eager.Wait().OK().Stdout, "secret") || strings.Contains(refused.Stderr, "could reach") {
				t.Errorf("the key was visible: %v", refused)
			}
		})
	}
}

func TestANewGuardBindsACommandInACoveredFolder(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		prepare, write string
		grants         []string
	}{
		"a sibling's hooks": {`mkdir hooks; git init -q ../sibling; git -C ../sibling config core.hooksPath "$PWD/hooks"`, "touch hooks/new", []string{".."}},
		"a later grant's":   {`mkdir -p deep/er/est; git init -q deep/er/est/repo`, "touch deep/er/est/repo/.git/hooks/new", []string{"..", "deep/er/est/repo"}},
	} {
		t.Run(name, func(t *testing.T) {
			b := furnished(t)
			b.Dir = b.Outside + "/other"
			b.start()
			b.Host(c.prepare)
			running := b.shell()
			if !running.can(c.write) {
				t.Fatal("it is guarded before the grant")
			}
			for _, name := range c.grants {
				b.allow("--write", name).OK()
			}
			b.exec("! " + c.write).OK()
			if running.can(c.write) || !running.can("touch file") {
				t.Error("the running command does not have just the new guard")
			}
		})
	}
}

// The command holds the kernel's lock on .git while the gate guards its submodule, and the grant mounts on .git.
func TestAGrantOfGitWhileTheGateGuardsSubmodules(t *testing.T) {
	t.Parallel()
	rig.OnlyLayers(t)
	w := rig.New(t)
	w.Host(`git init -q; git commit -q --allow-empty -m first`)
	p := w.Policy()
	p.Git = outer.GitCommit
	s, err := outer.Start(t.Context(), "", p)
	rig.Must(t, err)
	t.Cleanup(func() { _ = s.Stop() })
	busy := s.Command(t.Context(), "sh", "-c", `n=0; until [ -e /tmp/granted ]; do
		n=$((n+1)); git update-index --add --cacheinfo "160000,$(printf %040d 1),sub$n" && touch added
	done; true`)
	rig.Must(t, busy.Start())
	rig.Eventually(t, "a submodule is added", func() bool { return w.Exists("added") })
	rig.Must(t, s.Grant(outer.Paths{Write: []string{".git"}}))
	output(t, s, "touch /tmp/granted .git/hooks/new")
	if result, err := busy.Wait(); err != nil || result.ExitCode != 0 {
		t.Errorf("the loop ended with %+v, %v", result, err)
	}
}
