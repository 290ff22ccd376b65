package proxy

import (
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/outer/internal/caller/environ"

	"github.com/kballard/go-shellquote"
)

func TestEnviron(t *testing.T) {
	got := Environ(3128, "/helper", []string{
		"HOME=/home/u", "HTTPS_PROXY=http://u:secret@p", "NPM_CONFIG_PROXY=http://u:secret@p",
		"no_proxy=.corp", "JAVA_TOOL_OPTIONS=-Xmx1g",
	})
	for name, want := range map[string]string{
		"http_proxy":             "http://127.0.0.1:3128",
		"HTTPS_PROXY":            "http://127.0.0.1:3128",
		"NPM_CONFIG_PROXY":       "http://127.0.0.1:3128",
		"npm_config_https_proxy": "http://127.0.0.1:3128",
		"ALL_PROXY":              "http://127.0.0.1:3128",
		"no_proxy":               "localhost,127.0.0.1,::1,0.0.0.0",
		"NODE_USE_ENV_PROXY":     "1",
		"HOME":                   "",
		"GIT_SSH_VARIANT":        "ssh",
	} {
		if value := environ.List(got).Get(name); value != want {
			t.Errorf("%s=%q; want %q", name, value, want)
		}
	}
	if java := environ.List(got).Get("JAVA_TOOL_OPTIONS"); !strings.HasPrefix(java, "-Xmx1g -D") || !strings.Contains(java, "-Dhttps.proxyPort=3128") {
		t.Errorf("JAVA_TOOL_OPTIONS=%q", java)
	}
	if slices.Sort(got); len(slices.Compact(slices.Clone(got))) != len(got) {
		t.Errorf("an entry is repeated: %q", got)
	}
}

func TestSSHHelperSurvivesBothShells(t *testing.T) {
	env := environ.List(Environ(1, "/it's 100%/$x", []string{"GIT_SSH_COMMAND=ssh -i 'my key'"}))
	ssh, err := shellquote.Split(env.Get("GIT_SSH_COMMAND"))
	if err != nil || len(ssh) != 5 || !slices.Equal(ssh[:4], []string{"ssh", "-i", "my key", "-o"}) {
		t.Fatalf("git would run %q, %v", ssh, err)
	}
	helper, err := shellquote.Split(strings.NewReplacer("ProxyCommand=", "", "%%", "%", "%h", "a.test", "%p", "22").Replace(ssh[4]))
	if err != nil || !slices.Equal(helper, []string{"/it's 100%/$x", "--proxy-connect", "1", "a.test", "22"}) {
		t.Errorf("ssh would run %q, %v", helper, err)
	}
}
