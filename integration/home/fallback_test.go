//go:build linux

package home_test

import (
	"strings"
	"testing"
)

// ordinaryWork uses the workspace, the home's settings and a cache, and tries a secret.
const ordinaryWork = `touch file; git config user.name; touch "${npm_config_cache:-$HOME/.npm}".x 2>/dev/null || touch ~/.npm/x; ! cat ~/.netrc`

func TestSymlinkedHomeHasLayers(t *testing.T) {
	w := newWorld(t)
	w.Host("ln -s home ../../../link")
	w.Env = append(w.Env, "HOME="+w.Root+"/link")
	w.Sh(ordinaryWork).OK().Prints("Someone\n")
	if got := w.protections(); got.Home != "layers" || got.HomeFallback != "" {
		t.Errorf("got %+v", got)
	}
}

func TestHomeAsTheWorkspace(t *testing.T) {
	w := newWorld(t)
	atHome := w.in(w.Home)
	atHome.Sh("touch ~/.cache/x && ! touch file && ! cat .netrc").OK().Says("not writable")

	atHome.Sh(ordinaryWork, "--workspace", w.Home).OK().Prints("Someone\n")
	w.Host("test -e ~/file")
	if got := w.protections("--workspace", w.Home); got.Home != "mounts" || !strings.Contains(got.HomeFallback, "writable") {
		t.Errorf("got %+v", got)
	}
}

func TestMountBelowTheHome(t *testing.T) {
	w := newWorld(t)
	const mount = "mkdir -p ~/drive; mount -t tmpfs drive ~/drive; echo mounted > ~/drive/file"
	w.Finish(w.OnOtherHost(mount, "run", "-c", "cat ~/drive/file; "+ordinaryWork)).OK().Prints("mounted\nSomeone\n")
	w.Finish(w.OnOtherHost(mount, "run", "-c", "cat ~/.cache/tool/entry; echo mine > ~/.cache/tool/entry; ! cat ~/.cargo/credentials.toml")).OK().Prints("host\n")
	w.Finish(w.OnOtherHost(mount, "run", "-c", "cat ~/.cache/tool/entry")).OK().Prints("mine\n")
	w.Finish(w.OnOtherHost(mount, "doctor")).OK().Shows("home:         mounts: " + w.Home + "/drive is a mount point")
	w.Finish(w.OnOtherHost(mount, "run", "--home", "private", "--", "true")).Refused("--home private", "/drive is a mount point")
}

func TestHostSocketsInTheHome(t *testing.T) {
	w := newWorld(t)
	if got := w.protections("--unix-sockets", "any"); got.Home != "mounts" || !strings.Contains(got.HomeFallback, "--unix-sockets any") {
		t.Errorf("got %+v", got)
	}
	result, report := w.Report("run", "--unix-sockets", "any", "--home", "private", "--", "true")
	if result.Refused("--home private"); report.Error.Code != "feature-unavailable" {
		t.Errorf("got %+v", report.Error)
	}
}

func TestStrictKeepsItsEmptyHome(t *testing.T) {
	w := newWorld(t)
	w.Sh("ls -A ~; touch ~/x", "--profile", "strict", "--home", "private").OK().Prints("")
	w.Sh("ls -A ~", "--profile", "strict", "--home", "private").OK().Prints("")
}

func TestFullDiskHarmsNothing(t *testing.T) {
	w := newWorld(t)
	w.Env = append(w.Env, "XDG_CACHE_HOME="+w.Outside)
	before := w.hostHome()
	const small = `mount -t tmpfs -o size=1m,mode=700 state "$XDG_CACHE_HOME"`
	w.Finish(w.OnOtherHost(small, "run", "-c", "head -c 5000000 /dev/zero >> ~/.cache/tool/entry")).Exits(1).Says("No space left on device")
	if after := w.hostHome(); after != before {
		t.Errorf("the host's home was:\n%s\nand is:\n%s", before, after)
	}
}

func TestDamagedLayerHarmsNothing(t *testing.T) {
	w := newWorld(t)
	w.Sh("echo mine > ~/.cache/tool/entry").OK()
	before := w.hostHome()
	w.Host(`for kept in ~/.cache/airlock/layers/*/kept/*; do rm -r "$kept"; ln -s ~ "$kept"; done`)
	if result := w.Sh("echo again > ~/.cache/tool/entry"); result.Code != 0 {
		result.Refused("airlock clean")
	}
	w.Run("clean").OK()
	w.Sh("cat ~/.cache/tool/entry").OK().Prints("host\n")
	if after := w.hostHome(); after != before {
		t.Errorf("the host's home was:\n%s\nand is:\n%s", before, after)
	}
}

func TestCacheThatCanHaveNoLayer(t *testing.T) {
	w := newWorld(t)
	w.Env = append(w.Env, "GOCACHE="+w.Outside)
	const mount = `mkdir -p "$GOCACHE/below"; mount -t tmpfs below "$GOCACHE/below"`
	w.Finish(w.OnOtherHost(mount, "run", "-c", `mkdir -p "$GOCACHE" && touch "$GOCACHE/x" ~/.cache/x`)).OK()
	w.Finish(w.OnOtherHost(mount, "doctor")).OK().Shows("home:         layers", w.Outside+" is read-only, since")
}
