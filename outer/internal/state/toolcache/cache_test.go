//go:build linux

package toolcache

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/outer/internal/caller/environ"
)

func TestGoProxy(t *testing.T) {
	const host = "file:///m/cache/download"
	for _, test := range []struct {
		name, file, variable string
		offline              bool
		want                 string
	}{
		{name: "unknown"},
		{name: "offline", offline: true, want: host},
		{name: "offline with a mirror", variable: "GOPROXY=https://a|file:///b", offline: true, want: "file:///b," + host},
		{name: "file", file: "GOPROXY=https://u:p@a", want: "https://a|" + host + ",https://a"},
		{name: "variable beats file", file: "GOPROXY=https://a", variable: "GOPROXY=off", want: host},
		{name: "direct", variable: "GOPROXY=direct"},
		{name: "odd path", variable: "GOMODCACHE=/a b,c|d#%", offline: true, want: "file:///a%20b%2Cc%7Cd%23%25/cache/download"},
	} {
		c := newCache(t)
		create(t, c.Home, ".config/go/env=GOMODCACHE=/m\n"+test.file)
		c.Host, c.Offline = environ.List{test.variable}, test.offline
		if got := environ.List(c.Environ()).Get("GOPROXY"); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestGoProxyOfTheInstallation(t *testing.T) {
	c := newCache(t)
	create(t, c.Home, "sdk/go.env=GOPROXY=https://sdk,direct\nGOMODCACHE=/m", "sdk/bin/go=", "bin/go -> ../sdk/bin/go", "other/go.env=GOPROXY=https://other")
	must(t, os.Chmod(c.Home+"/sdk/bin/go", 0o700))
	for variable, want := range map[string]string{
		"":                            "https://sdk|file:///m/cache/download,https://sdk,direct",
		"GOPROXY=https://a":           "https://a|file:///m/cache/download,https://a",
		"GOROOT=" + c.Home + "/other": "https://other|file://" + c.Home + "/go/pkg/mod/cache/download,https://other",
	} {
		c.Host = environ.List{"PATH=/absent:" + c.Home + "/bin", variable}
		if got := environ.List(c.Environ()).Get("GOPROXY"); got != want {
			t.Errorf("with %q: got %q, want %q", variable, got, want)
		}
	}
}

func TestChecksAreRelaxedOnlyOffline(t *testing.T) {
	c := newCache(t)
	for _, c.Offline = range []bool{false, true} {
		for _, entry := range []string{"GOSUMDB=off", "GONOPROXY=none", "UV_OFFLINE=1", "CARGO_NET_OFFLINE=true", "npm_config_fetch_retries=0"} {
			if slices.Contains(c.Environ(), entry) != c.Offline {
				t.Errorf("offline=%v: wrong about %s", c.Offline, entry)
			}
		}
	}
}

func TestEveryCacheIsRedirected(t *testing.T) {
	c := newCache(t)
	c.Host = environ.List{"NPM_CONFIG_CACHE=/host", "GOCACHE=/host"}
	env := c.Host.With(c.Environ()...)
	for name := range strings.FieldsSeq("GOCACHE GOPATH GOMODCACHE npm_config_cache NPM_CONFIG_CACHE PIP_CACHE_DIR UV_CACHE_DIR UV_TOOL_DIR CARGO_HOME") {
		if !strings.HasPrefix(env.Get(name), "/cache/") {
			t.Errorf("%s=%s", name, env.Get(name))
		}
	}
}

func BenchmarkEnviron(b *testing.B) {
	c := Cache{Inside: "/cache", Home: b.TempDir(), Offline: true}
	for b.Loop() {
		c.Environ()
	}
}

func BenchmarkSeedWithNothingToDo(b *testing.B) {
	c, folders := Cache{Dir: b.TempDir(), Home: b.TempDir()}, []string{b.TempDir()}
	for b.Loop() {
		c.Seed(b.Context(), new(Progress), folders, []string{"true"})
	}
}
