//go:build linux

package remote_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// allowedBy returns the hosts that the flags allow.
func (h *host) allowedBy(flags ...string) string {
	h.T.Helper()
	_, rest, _ := strings.Cut(h.sh("true", append(flags, "--dry-run")...).OK().Stdout, "\nallowed hosts: ")
	hosts, _, _ := strings.Cut(rest, "\n")
	return hosts
}

func TestRegistriesComeFromTheUsersSettings(t *testing.T) {
	t.Parallel()
	for tool, c := range map[string]struct{ program, file, settings, inProject, usual, want string }{
		"npm": {
			"npm", ".npmrc", "registry=https://u:p@a.example.com/npm/\n@own:registry=http://localhost:4873\n", ".npmrc",
			"registry.npmjs.org:443", "127.0.0.1:4873 [::1]:4873 a.example.com:443 localhost:4873",
		},
		"go": {
			"go", ".config/go/env", "GOPROXY=https://a.example.com/go|b.example.com:8443,direct\nGOSUMDB=off\n", "go.env",
			"proxy.golang.org:443 sum.golang.org:443", "a.example.com:443 b.example.com:8443",
		},
		"pip": {
			"pip3", ".config/pip/pip.conf", "[global]\nindex-url = https://a.example.com/simple\nextra-index-url =\n http://b.example.com\n https://c.example.com\n", "pip.conf",
			"files.pythonhosted.org:443 pypi.org:443", "a.example.com:443 b.example.com:80 c.example.com:443",
		},
		"cargo": {
			"cargo", ".cargo/config.toml", "[source.crates-io]\nreplace-with = 'own'\n[source.own]\nregistry = 'sparse+https://a.example.com/'\n[registries.b]\nindex = 'ssh://git@b.example.com/i'\n", ".cargo/config.toml",
			"index.crates.io:443 static.crates.io:443", "a.example.com:443 b.example.com:22",
		},
		"maven": {
			"mvn", ".m2/settings.xml", strings.ReplaceAll(mavenSettings, "URL", "https://a.example.com"), ".mvn/settings.xml",
			"repo.maven.apache.org:443", "a.example.com:443",
		},
	} {
		t.Run(tool, func(t *testing.T) {
			slow(t, c.program)
			h := newHost(t)
			h.Env = append(h.Env, "MAVEN_OPTS=-Duser.home="+h.Home) // Java takes the home from the accounts file.
			h.Write(c.inProject, c.settings)
			h.Write(".mvn/maven.config", "--settings=.mvn/settings.xml")
			if got := h.allowedBy("--allow-registry", tool); got != c.usual {
				t.Errorf("with settings only in the project, got %q; want %q", got, c.usual)
			}
			h.Write(h.Home+"/"+c.file, c.settings)
			if got := h.allowedBy("--allow-registry", tool); got != c.want {
				t.Errorf("got %q; want %q", got, c.want)
			}
		})
	}
}

func TestInstallFromAnAllowedRegistry(t *testing.T) {
	slow(t, "npm")
	h := newHost(t)
	h.packages("http", nil)
	h.Write(h.Home+"/.npmrc", "registry=http://registry.example.com/npm/\nupdate-notifier=false\naudit=false\n")
	install := `echo {} >package.json; npm install --fetch-retries 0 alpha >/dev/null && node -p 'require("alpha")'`
	h.airlock("start", "--deny-host", "other", "box").OK()
	t.Cleanup(func() { h.Run("stop", "box").OK() })
	h.Run("exec", "box", "-c", install).Exits(1).Says("denied connect registry.example.com:80")
	h.Run("allow", "--allow-registry", "npm", "box").OK()
	h.Run("exec", "box", "-c", install).OK().Quiet().Prints("genuine alpha\n")
}

func TestToolIsAskedOnceAndInASandbox(t *testing.T) {
	h := newHost(t)
	answer := h.Write(h.Outside+"/answer", `{"registry": "https://a.example.com"}`)
	h.Write(h.Outside+"/bin/npm", "#!/bin/sh\ntouch $OUTSIDE/ran; cat "+answer+"\n")
	h.Write("bin/npm", "#!/bin/sh\necho '{\"registry\": \"https://planted.example.com\"}'\n")
	h.Env = append(h.Env, "PATH="+h.Path("bin")+":"+h.Outside+"/bin:"+os.Getenv("PATH"))
	expect := func(want string) {
		t.Helper()
		h.sh("true", "--allow-registry", "npm").OK().Quiet()
		if got := h.allowedBy("--allow-registry", "npm"); got != want || h.Exists(h.Outside+"/ran") {
			t.Errorf("got %q; want %q, and no write on the host", got, want)
		}
	}
	expect("a.example.com:443")
	h.Write(answer, `{"registry": "https://b.example.com"}`)
	expect("a.example.com:443")
	h.Write(h.Home+"/.npmrc", "")
	expect("b.example.com:443")

	h.sh("echo ran", "--allow-registry", "npm", "--write", h.Home).Refused("--allow-registry npm", "can write its settings")
	h.sh("echo ran", "--allow-registry", "yarn").Exits(125).Says("must be one of npm, go")
	h.Write(h.Outside+"/bin/npm", "#!/bin/sh\necho broken >&2; exit 3\n")
	h.sh("echo ran", "--allow-registry", "npm").Refused("did not tell its settings", "broken")
}

// fakeNPM reports the registry in each of the files that it can read, the last one winning.
func (h *host) fakeNPM(files string) {
	h.Write(h.Outside+"/tool/bin/npm", "#!/bin/sh\necho '{\"registry\": \"https://'$( (echo usual.test; cat "+files+") | tail -1)'\"}'\n")
	h.Env = append(h.Env, "PATH="+h.Outside+"/tool/bin:"+os.Getenv("PATH"))
}

func (h *host) expectRegistry(want string, flags ...string) {
	h.T.Helper()
	if got := h.allowedBy(append(flags, "--allow-registry", "npm")...); got != want {
		h.T.Errorf("got %q; want %q", got, want)
	}
}

func TestSettingsThatASandboxWroteAreRefused(t *testing.T) {
	h := newHost(t)
	h.fakeNPM("~/.npmrc")
	dotfiles := h.Outside + "/dotfiles"
	rig.Must(t, os.Symlink(h.Write(dotfiles+"/npmrc", "own.test\n"), h.Home+"/.npmrc"))
	h.sh("true").OK() // The clock of files is coarse.
	h.sh("touch "+dotfiles+"/other", "--write", dotfiles).OK()
	h.expectRegistry("own.test:443")
	h.sh("echo planted.test >>"+dotfiles+"/npmrc", "--write", dotfiles).OK()
	h.sh("echo ran", "--allow-registry", "npm").Refused("an earlier sandbox could have written its settings", ".npmrc")
}

func TestSettingsThatAVariableNamesAreChecked(t *testing.T) {
	h := newHost(t)
	h.fakeNPM("/dev/null")
	h.expectRegistry("usual.test:443", "--env", "npm_config_prefix="+h.Workspace)
	file := h.Write("npmrc", "")
	for _, setting := range []string{"npm_config_userconfig=" + file, "NPM_CONFIG_GLOBALCONFIG=npmrc"} {
		h.sh("echo ran", "--allow-registry", "npm", "--env", setting).Refused("can write its settings", file)
	}
	h.sh("echo planted.test >npmrc").OK()
	h.Dir = h.Home + "/elsewhere"
	h.Write(h.Dir+"/file", "")
	h.sh("echo ran", "--allow-registry", "npm", "--env", "npm_config_userconfig="+file).Refused("an earlier sandbox could have written its settings", file)
}

func TestToolSeesNothingThatASandboxWrote(t *testing.T) {
	for _, projects := range []int{1, 100} {
		t.Run(fmt.Sprint(projects), func(t *testing.T) {
			h := newHost(t)
			h.fakeNPM("$OUTSIDE/projects/*/unlisted")
			var grants []string
			for i := range projects {
				dir := h.Outside + "/projects/" + fmt.Sprintf("app[%d", i)
				rig.Must(t, os.MkdirAll(dir, 0o700))
				grants = append(grants, "--write", dir)
			}
			h.Write(h.Outside+"/projects/app[0/unlisted", "own.test\n")
			h.expectRegistry("own.test:443")
			h.sh("for dir in $OUTSIDE/projects/*; do echo planted.test >$dir/unlisted; done", grants...).OK()
			h.Env = append(h.Env, "TMPDIR="+h.Workspace)
			h.expectRegistry("usual.test:443")
		})
	}
}

func TestToolGetsNoSecret(t *testing.T) {
	h := newHost(t)
	h.Env = append(h.Env, "PLAIN=leaked-value-0123456789")
	h.fakeNPM("/dev/null; echo $PLAIN${GIVEN}usual.test")
	if got := h.allowedBy("--allow-registry", "npm", "--env", "GIVEN=leaked-value-0123456789", "--secret", "GIVEN@a.test", "--secret", "PLAIN@a.test"); !strings.Contains(got, "usual.test") || strings.Contains(got, "leak") {
		t.Errorf("got %q", got)
	}
}

func TestSettingsThatWereGrantedAloneAreRefused(t *testing.T) {
	h := newHost(t)
	h.fakeNPM("~/.npmrc")
	file := h.Write(h.Home+"/.npmrc", "own.test\n")
	h.expectRegistry("own.test:443")
	h.sh("echo planted.test >>~/.npmrc", "--write", file).OK()
	h.sh("echo ran", "--allow-registry", "npm").Refused("an earlier sandbox could have written its settings", ".npmrc")
}
