//go:build linux

package toolchains_test

import (
	"os"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/integration/rig/registry"
)

// The steps share one host, because filling a cache is what takes the time.
func TestCaches(t *testing.T) {
	t.Parallel()
	withEachTool(t, func(t *testing.T, w *rig.World, tl tool) {
		r := registry.Serve(t)
		tl.configure(w, r.URL)

		online, offline := []string{"--host-port", r.Port}, []string(nil)
		if tl.asksIndex {
			offline = online
		}
		use := func(step, name string, flags []string, wantDownload bool) {
			t.Helper()
			before := r.Downloads.Load()
			w.Sh(tl.script(name), flags...).OK().Prints("genuine " + name + "\n")
			if downloaded := r.Downloads.Load() > before; downloaded != wantDownload {
				t.Fatalf("%s: downloaded is %v", step, downloaded)
			}
		}
		w.Host(`cd "$OUTSIDE"; ` + tl.script("alpha"))
		before := homeState(w)

		use("what the host has", "alpha", offline, false)
		use("what it lacks", "beta", online, true)
		use("a second run", "beta", offline, false)
		if mirrored() && tl.cache == "npm_config_cache" {
			w.Sh("npm cache clean --force").OK()
			use("after npm's own cleaning", "alpha", offline, false)
			use("what that removed", "beta", online, true)
		}

		// This workspace corrupts all that it can, through the links to the host's files too.
		spoil := `cache=${` + tl.cache + `:-$HOME}; chmod -R u+w "$cache"; find -L "$cache" -type f -exec sh -c 'for f; do true >"$f" && echo spoilt; done' - {} +`
		w.Sh(spoil).Shows("spoilt")
		w.Dir = w.Root + "/other"
		rig.Must(t, os.Mkdir(w.Dir, 0o755))
		use("another workspace", "alpha", offline, false)
		use("what only the first had", "beta", online, true)

		if after := homeState(w); after != before {
			t.Errorf("the host's caches changed from\n%s\nto\n%s", before, after)
		}
		const private = `cd ~/.cache; find airlock -mindepth 2 -maxdepth 2 -path 'airlock/caches/*' -o -path 'airlock/layers/*'`
		if w.Host(private) == "" {
			t.Fatal("there is no private cache in the home folder")
		}
		w.Run("clean").OK()
		if left := w.Host(private); left != "" || homeState(w) != before {
			t.Errorf("clean changed the host's caches, or left\n%s", left)
		}
		w.Dir = w.Workspace
		use("after clean", "beta", online, true)
		w.Host(strings.ReplaceAll(tl.installed, "NAME", "beta"))
	})
}

func TestBuildsNeedNoFlagsAndNoCache(t *testing.T) {
	t.Parallel()
	for tool, script := range map[string]string{
		"go": `go mod init p; echo 'package main; func main() { println("built") }' >p.go; go build; ./p 2>&1`,
		"npm": `mkdir dep; echo '{"name": "dep", "version": "1.0.0"}' >dep/package.json; echo 'console.log("built")' >dep/index.js; echo {} >package.json
			{ npm pack ./dep; npm install ./dep-1.0.0.tgz; npm ci; } >&2; node -e 'require("dep")'`,
		"python3": `python3 -m venv v; v/bin/pip --version >&2; echo built`,
		"uv":      `uv init --bare --name p; uv run python -c 'print("built")'`,
		"cargo":   `cargo init --vcs none --name p; echo 'fn main() { println!("built") }' >src/main.rs; cargo run`,
	} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			need(t, tool)
			rig.New(t).Sh("set -e; " + script).OK().Prints("built\n")
		})
	}
}
