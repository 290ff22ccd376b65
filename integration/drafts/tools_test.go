//go:build linux

package drafts_test

import (
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/integration/rig/registry"
)

// Each tool meets the host's earlier output in the draft, and the host meets the tool's afterwards.
func TestRealTools(t *testing.T) {
	rig.OnlyNative(t)
	for tool, c := range map[string]struct{ onHost, inDraft, check, want string }{
		"npm": {
			"echo {} >package.json; npm install alpha beta",
			"npm ci; npm uninstall alpha; npm install gamma",
			`npm ls >/dev/null; ls node_modules; node -p 'require("gamma")'`, "beta\ngamma\ngenuine gamma\n",
		},
		"go": {
			`echo 'module hello' >go.mod; echo 'package main; func main() { println(1) }' >main.go; go build`,
			"sed -i s/1/2/ main.go; go build", "./hello 2>&1", "2\n",
		},
		"cargo": {
			`cargo init -q --vcs none --name hello; cargo build -q`,
			"sed -i s/world/draft/ src/main.rs; cargo build -q", "cargo run -q", "Hello, draft!\n",
		},
	} {
		t.Run(tool, func(t *testing.T) {
			rig.Need(t, tool)
			if rig.IsRoot() {
				t.Skip("the ordinary user's pass covers this")
			}
			packages := registry.Serve(t)
			w := newWorld(t, "")
			w.Write(w.Home+"/.npmrc", "registry="+packages.URL+"/npm/\nupdate-notifier=false\naudit=false\n")
			w.Host(c.onHost)
			before := w.tree()
			w.in(c.inDraft, "--host-port", packages.Port).OK()
			w.in(c.check).OK().Prints(c.want)
			w.same(w.tree(), before)
			w.apply().OK().Quiet()
			w.Run("undo").OK()
			w.same(w.tree(), before)
			w.Sh(c.inDraft, "--undoable", "--host-port", packages.Port).OK()
			w.same(w.Host(c.check), c.want)
		})
	}
}
