//go:build linux

package toolchains_test

import (
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// withoutLayers makes a run fall back on the mirrors, since sockets cannot be reached through a layer.
const withoutLayers = "--unix-sockets=any"

func TestCachesInLayers(t *testing.T) { testCaches(t, false) }

func TestCachesInMirrors(t *testing.T) { testCaches(t, true) }

// The steps share one host, because filling a cache is what takes the time.
func testCaches(t *testing.T, mirrored bool) {
	t.Parallel()
	var mode []string
	if mirrored {
		mode = []string{withoutLayers}
	}
	withEachTool(t, func(t *testing.T, w *rig.World, tl tool) {
		r := new(registry)
		server := httptest.NewUnstartedServer(r)
		address := server.Listener.Addr().String()
		r.publish(t, "http://"+address)
		server.Start()
		t.Cleanup(server.Close)
		tl.configure(w, server.URL)

		online, offline := []string{"--host-port", address[strings.IndexByte(address, ':')+1:]}, []string(nil)
		if tl.asksIndex {
			offline = online
		}
		use := func(step, name string, flags []string, wantDownload bool) {
			t.Helper()
			before := r.downloads.Load()
			w.Sh(tl.script(name), slices.Concat(mode, flags)...).OK().Prints("genuine " + name + "\n")
			if downloaded := r.downloads.Load() > before; downloaded != wantDownload {
				t.Fatalf("%s: downloaded is %v", step, downloaded)
			}
		}
		w.Host(`cd "$OUTSIDE"; ` + tl.script("alpha"))
		hostCaches := func() string {
			return w.Host(`cd; find . -mindepth 2 -name airlock -prune -o -printf '%p %m %s %T@\n' | sort`)
		}
		before := hostCaches()

		use("what the host has", "alpha", offline, false)
		use("what it lacks", "beta", online, true)
		use("a second run", "beta", offline, false)
		if mirrored && tl.cache == "npm_config_cache" {
			w.Sh("npm cache clean --force", mode...).OK()
			use("after npm's own cleaning", "alpha", offline, false)
			use("what that removed", "beta", online, true)
		}

		// This workspace corrupts all that it can, through the links to the host's files too.
		spoil := `cache=${` + tl.cache + `:-$HOME}; chmod -R u+w "$cache"; find -L "$cache" -type f -exec sh -c 'for f; do true >"$f" && echo spoilt; done' - {} +`
		w.Sh(spoil, mode...).Shows("spoilt")
		w.Dir = w.Root + "/other"
		rig.Must(t, os.Mkdir(w.Dir, 0o755))
		use("another workspace", "alpha", offline, false)
		use("what only the first had", "beta", online, true)

		if after := hostCaches(); after != before {
			t.Errorf("the host's caches changed from\n%s\nto\n%s", before, after)
		}
		const private = `cd ~/.cache; find airlock -mindepth 2 -maxdepth 2 -path 'airlock/caches/*' -o -path 'airlock/layers/*'`
		if w.Host(private) == "" {
			t.Fatal("there is no private cache in the home folder")
		}
		w.Run("clean").OK()
		if left := w.Host(private); left != "" || hostCaches() != before {
			t.Errorf("clean changed the host's caches, or left\n%s", left)
		}
		w.Dir = w.Workspace
		use("after clean", "beta", online, true)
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
			if rig.Need(t, tool); tool != "cargo" { // One quick build shows that the cache is mounted in every mode.
				rig.OnlyNative(t)
			}
			rig.New(t).Sh("set -e; " + script).OK().Prints("built\n")
		})
	}
}
