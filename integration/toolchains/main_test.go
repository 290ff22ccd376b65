//go:build linux

// Package toolchains_test runs real package managers against registries of its own.
package toolchains_test

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// tool is a package manager. Its scripts start from a project with nothing installed.
type tool struct {
	needs []string
	// settings go in the home folder, and name the registry at URL.
	settings files
	// use fetches the package NAME and prints its text.
	use string
	// cache is the variable that says where its cache is.
	cache string
	// asksIndex is true if it cannot install by name without a network.
	asksIndex bool
}

var tools = map[string]tool{
	"go": {
		needs:    []string{"go"},
		settings: files{".config/go/env": "GOPROXY=URL/go\nGONOSUMDB=example.test\n", ".config/go/telemetry/mode": "off"},
		// A package without imports is built without the standard library.
		use: `printf 'package p\nimport "example.test/NAME"\nconst Text = NAME.Text' >p.go; test -f go.mod || go mod init p; go mod tidy
			go mod download; go build; grep -o 'genuine [a-z]*' "$(go list -f '{{.Dir}}' example.test/NAME)/a.go"`,
		cache: "GOMODCACHE",
	},
	"npm": {
		needs:    []string{"npm"},
		settings: files{".npmrc": "registry=URL/npm/\nupdate-notifier=false\naudit=false\n"},
		use:      `rm -rf node_modules package-lock.json; echo {} >package.json; npm install NAME >&2; node -p 'require("NAME")'`,
		cache:    "npm_config_cache",
	},
	"pip": {
		needs:    []string{"python3", "pip3"},
		settings: files{".config/pip/pip.conf": "[global]\nindex-url = URL/simple\ntrusted-host = 127.0.0.1\ndisable-pip-version-check = true\n"},
		// The system's pip, run by the venv's Python, saves each venv a copy.
		use:   `python3 -m venv --clear --without-pip --system-site-packages v; v/bin/python -m pip install NAME >&2; v/bin/python -m NAME`,
		cache: "PIP_CACHE_DIR", asksIndex: true,
	},
	"uv": {
		needs:    []string{"uv", "python3"},
		settings: files{".config/uv/uv.toml": "index-url = 'URL/simple'\n"},
		use:      `rm -rf v; uv venv v; uv pip install -p v NAME; v/bin/python -m NAME`,
		cache:    "UV_CACHE_DIR",
	},
	"cargo": {
		needs:    []string{"cargo"},
		settings: files{".cargo/config.toml": "[source.crates-io]\nreplace-with = 'own'\n[source.own]\nregistry = 'sparse+URL/index/'\n"},
		// The variables turn sparse registries on in a cargo older than 1.68.
		use: `export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_SPARSE_REGISTRY=true
			rm -rf target Cargo.lock; printf '[package]\nname="p"\nversion="1.0.0"\n[dependencies]\nNAME="1"' >Cargo.toml
			mkdir -p src; echo 'extern crate NAME; fn main() { println!("{}", NAME::TEXT) }' >src/main.rs; cargo run`,
		cache: "CARGO_HOME",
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

func withEachTool(t *testing.T, test func(*testing.T, *rig.World, tool)) {
	rig.OnlyNative(t)
	for name, tl := range tools {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig.Need(t, tl.needs...)
			test(t, rig.New(t), tl)
		})
	}
}
