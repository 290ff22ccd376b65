//go:build linux

// Package toolchains_test runs real package managers against registries of its own:
// in a home with layers, and in old-kernel with the mirrors that stand in for them.
package toolchains_test

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/integration/rig/registry"
)

func TestMain(m *testing.M) { rig.Main(m) }

// tool is a package manager. Its scripts start from a project with nothing installed.
type tool struct {
	needs []string
	// settings go in the home folder, and name the registry at URL.
	settings registry.Files
	// use fetches the package NAME and prints its text.
	use string
	// installed succeeds in the project as use left it.
	installed string
	// cache is the variable that says where its mirror is.
	cache string
	// asksIndex is true if it cannot install by name without a network.
	asksIndex bool
}

var tools = map[string]tool{
	"go": {
		needs:    []string{"go"},
		settings: registry.Files{".config/go/env": "GOPROXY=URL/go\nGONOSUMDB=example.test\n", ".config/go/telemetry/mode": "off"},
		// A package without imports is built without the standard library.
		use: `printf 'package p\nimport "example.test/NAME"\nconst Text = NAME.Text' >p.go; test -f go.mod || go mod init p; go mod tidy
			go mod download; go build; grep -o 'genuine [a-z]*' "$(go list -f '{{.Dir}}' example.test/NAME)/a.go"`,
		installed: "go build",
		cache:     "GOMODCACHE",
	},
	"npm": {
		needs:     []string{"npm"},
		settings:  registry.Files{".npmrc": "registry=URL/npm/\nupdate-notifier=false\naudit=false\n"},
		use:       `rm -rf node_modules package-lock.json; echo {} >package.json; npm install NAME >&2; node -p 'require("NAME")'`,
		installed: `npm ls; node -p 'require("NAME")'`,
		cache:     "npm_config_cache",
	},
	"pip": {
		needs:    []string{"python3", "pip3"},
		settings: registry.Files{".config/pip/pip.conf": "[global]\nindex-url = URL/simple\ntrusted-host = 127.0.0.1\ndisable-pip-version-check = true\n"},
		// The system's pip, run by the venv's Python, saves each venv a copy.
		use:       `python3 -m venv --clear --without-pip --system-site-packages v; v/bin/python -m pip install NAME >&2; v/bin/python -m NAME`,
		installed: "v/bin/python -m NAME",
		cache:     "PIP_CACHE_DIR", asksIndex: true,
	},
	"uv": {
		needs:     []string{"uv", "python3"},
		settings:  registry.Files{".config/uv/uv.toml": "index-url = 'URL/simple'\n"},
		use:       `rm -rf v; uv venv v; uv pip install -p v NAME; v/bin/python -m NAME`,
		installed: "uv pip check -p v; v/bin/python -m NAME",
		cache:     "UV_CACHE_DIR",
	},
	"cargo": {
		needs:    []string{"cargo"},
		settings: registry.Files{".cargo/config.toml": "[source.crates-io]\nreplace-with = 'own'\n[source.own]\nregistry = 'sparse+URL/index/'\n"},
		// The variables turn sparse registries on in a cargo older than 1.68.
		use: `export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_SPARSE_REGISTRY=true
			rm -rf target Cargo.lock; printf '[package]\nname="p"\nversion="1.0.0"\n[dependencies]\nNAME="1"' >Cargo.toml
			mkdir -p src; echo 'extern crate NAME; fn main() { println!("{}", NAME::TEXT) }' >src/main.rs; cargo run`,
		installed: "RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_SPARSE_REGISTRY=true cargo run",
		cache:     "CARGO_HOME",
	},
}

func (tl tool) script(name string) string {
	return "set -e; " + strings.ReplaceAll(tl.use, "NAME", name)
}

func (tl tool) configure(w *rig.World, url string) {
	for name, text := range tl.settings {
		w.Write(w.Home+"/"+name, strings.ReplaceAll(text, "URL", url))
	}
}

// mirrored reports whether this pass has no layers.
func mirrored() bool { return rig.Current() == rig.OldKernel }

// need also skips all but the quickest tool for root, who differs only in what the caches' owner is.
func need(t *testing.T, tools ...string) {
	t.Helper()
	if rig.IsRoot() && tools[0] != "cargo" {
		t.Skip("the ordinary user's passes cover this")
	}
	rig.Need(t, tools...)
}

// homeState lists all that is in the host's home, but for Airlock's own folder.
func homeState(w *rig.World) string {
	return w.Host(`cd; find . -mindepth 1 -path ./.cache/airlock -prune -o -path ./.cache -o -printf '%p %m %s %T@\n' | sort`)
}

func withEachTool(t *testing.T, test func(*testing.T, *rig.World, tool)) {
	for name, tl := range tools {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			need(t, tl.needs...)
			test(t, rig.New(t), tl)
		})
	}
}
