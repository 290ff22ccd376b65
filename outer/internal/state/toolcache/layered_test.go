//go:build linux

package toolcache

import (
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/outer/internal/caller/environ"
)

func TestOfflineEnvironRedirectsNothing(t *testing.T) {
	c := Cache{Home: t.TempDir(), Host: environ.List{"GOMODCACHE=/m", "CARGO_NET_OFFLINE=false"}}
	for offline, want := range map[bool]string{
		false: "UV_LINK_MODE=copy",
		true:  "GOPROXY=file:///m/cache/download GONOPROXY=none GOSUMDB=off npm_config_fetch_retries=0 pnpm_config_fetch_retries=0 UV_LINK_MODE=copy UV_OFFLINE=1",
	} {
		if c.Offline = offline; strings.Join(c.OfflineEnviron(), " ") != want {
			t.Errorf("offline=%v: got %q", offline, c.OfflineEnviron())
		}
	}
}

func TestConfigured(t *testing.T) {
	home := t.TempDir()
	expect := func(env environ.List, want string) {
		t.Helper()
		wanted := slices.Sorted(strings.FieldsSeq(strings.ReplaceAll(want, "~", home)))
		if got := Configured(home, env); !slices.Equal(got, wanted) {
			t.Errorf("got %q, want %q", got, wanted)
		}
	}
	expect(environ.List{"GOCACHE=/variable"}, "")
	create(t, home,
		".config/go/env=GOCACHE=/build/\nGOMODCACHE=/mod\nGOPATH=/first:/second",
		".npmrc=cache=~/npm\nstore-dir = ${HOME}/pnpm\n;cache=/comment",
		".config/pnpm/rc=store-dir=/pnpm10", ".config/pnpm/config.yaml=storeDir: '/pnpm11'",
		".config/pip/pip.conf=[global]\ncache-dir = /build",
		`.config/uv/uv.toml=cache-dir = "/uv"`,
		"other=GOCACHE=off\nGOPATH=relative\ncache=relative\ncache-dir=/other")
	expect(nil, "/build /mod /first/pkg ~/npm ~/pnpm /pnpm10 /pnpm11 /uv")
	other := "=" + home + "/other"
	expect(environ.List{"GOENV" + other, "NPM_CONFIG_USERCONFIG" + other, "UV_CONFIG_FILE" + other}, "/build /other /pnpm10 /pnpm11")
}

func TestPnpmStoreYieldsToAnyChoice(t *testing.T) {
	for _, c := range []struct{ file, variable, want string }{
		{want: "~/.local/share/pnpm/store"},
		{file: "project/pnpm-workspace.yaml=packages: [sub]", variable: "XDG_DATA_HOME=/data", want: "/data/pnpm/store"},
		{variable: "PNPM_HOME=/pnpm", want: "/pnpm/store"},
		{variable: "PNPM_CONFIG_STORE_DIR=/store"},
		{file: ".config/pnpm/config.yaml=storeDir: /store"},
		{file: "project/pnpm-workspace.yaml=storeDir: store"},
	} {
		home := t.TempDir()
		if c.file != "" {
			create(t, home, c.file)
		}
		cache := Cache{Home: home, Host: strings.Fields(c.variable)}
		if got := cache.PnpmStore(home + "/project/sub"); got != strings.Replace(c.want, "~", home, 1) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
