//go:build linux

package home_test

import (
	"fmt"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// changes are what the host does in the home, a script that shows it, and its output afterwards.
var changes = map[string][3]string{
	"a new file":                 {"echo new > later", "cat later", "new\n"},
	"a replaced file":            {"echo new > x; mv x notes", "cat notes", "new\n"},
	"a removed file":             {"rm notes", "test -e notes || echo gone", "gone\n"},
	"a replaced cache entry":     {"echo new > x; mv x .cache/tool/entry", "cat .cache/tool/entry", "new\n"},
	"a tool's first folder":      {"mkdir .npm; echo new > .npm/x", "test -e .npm/x && touch .npm/y && cat .npm/x", "new\n"},
	"a first program":            {"mkdir -p .local/bin; echo new > .local/bin/x", "cat .local/bin/x && touch .local/share/y", "new\n"},
	"a tool's folder made again": {"rm -r .cargo; mkdir .cargo; echo new > .cargo/x", "cat .cargo/x", "new\n"},
	"a new folder with a store":  {"mkdir .docker; echo new > .docker/x; touch .docker/config.json", "ls .docker; cat .docker/x", "config.json\nx\nnew\n"},
	"edited settings":            {"git config --global user.name Other", "git config user.name", "Other\n"},
	"edited redacted settings":   {"echo color=false >> .npmrc", "tail -n1 .npmrc", "color=false\n"},
	"new settings":               {"echo 'nodeLinker: pnp' > .yarnrc.yml", "cat .yarnrc.yml", "nodeLinker: pnp\n"},
	"removed settings":           {"rm .npmrc", "test -e .npmrc || echo gone", "gone\n"},
	"edited ssh settings":        {"echo 'Host new' > .ssh/config", "cat .ssh/config", "Host new\n"},
}

func TestEachCommandSeesTheHomeAsItIsAtItsStart(t *testing.T) {
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.start()
			if before := w.exec("cd; " + change[1]); before.Stdout == change[2] {
				t.Fatalf("the change is there already:\n%v", before)
			}
			w.Host("cd; " + change[0])
			w.exec("cd; " + change[1]).OK().Prints(change[2])
		})
	}
}

func TestRunningCommandSeesTheHostsChanges(t *testing.T) {
	for name, change := range changes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			look := "{ " + change[1] + "; } 2>/dev/null"
			_, resume := w.pause("cd; "+look+" >/dev/null", fmt.Sprintf(`until [ "$(%s)" = "$(printf %q)" ]; do :; done; %[1]s`, look, change[2]))
			w.Host("cd; " + change[0])
			resume().OK().Quiet().Prints(change[2])
		})
	}
}

func TestHostsFirstUseOfAToolLeavesACommandInItsFolderAlone(t *testing.T) {
	w := newWorld(t)
	w.start()
	cmd := w.Cmd("exec", "box", "-c", "cd ~/.npm; echo ready; read -r _; touch x; env pwd")
	input, err := cmd.StdinPipe()
	rig.Must(t, err)
	running := w.Start(cmd)
	w.Host("mkdir ~/.npm; echo new > ~/.npm/entry")
	w.exec("touch ~/.npm/y").OK()
	rig.Must(t, input.Close())
	running.Wait().OK().Quiet().Prints(w.Home + "/.npm\n")
	w.exec("cat ~/.npm/entry; ls ~/.npm").OK().Prints("new\nentry\nx\ny\n")
}
