//go:build linux

package policy_test

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// dotfiles makes a home whose settings are symlinks into ~/dotfiles, and whose secrets are all hunter2.
func dotfiles(t *testing.T) *rig.World {
	w := world(t, `cd; mkdir .ssh .aws .m2 dotfiles; echo hunter2 | tee .aws/credentials .ssh/vault >$OUTSIDE/private
		printf '<url>https://u:p@h</url>\n<password>hunter2</password>\n' >.m2/settings.xml
		printf 'Host kept\nUserKnownHostsFile known_hosts2\n' >dotfiles/config; echo kept | tee dotfiles/known_hosts >dotfiles/known_hosts2
		for name in config known_hosts known_hosts2; do ln -s ../dotfiles/$name .ssh; done
		echo '# kept' >dotfiles/hgrc; echo '# kept' >dotfiles/npmrc; ln -s dotfiles/npmrc .npmrc; ln -s dotfiles/hgrc .hgrc`)
	w.Env = append(w.Env, "MY_TOKEN=hunter2")
	return w
}

func showsNoSecret(t *testing.T, result rig.Result) {
	t.Helper()
	if strings.Contains(result.Stdout, "hunter2") {
		t.Errorf("a secret shows:\n%v", result)
	}
}

func TestEarlierSandboxInDotfilesGainsNoSecret(t *testing.T) {
	const readAll = "cd; cat .ssh/config .ssh/known_hosts .ssh/known_hosts2 .ssh/vault .npmrc .hgrc .m2/settings.xml; echo started"
	for name, plant := range map[string]string{
		"another store":         "ln -sf ~/.aws/credentials config",
		"the environment":       "ln -sf /proc/self/environ config",
		"a file of .ssh":        "ln -sf ~/.ssh/vault config",
		"what the caller hides": "ln -sf $OUTSIDE/private config",
		"known_hosts":           "ln -sf ~/.aws/credentials known_hosts",
		"UserKnownHostsFile":    "ln -sf ~/.ssh/vault known_hosts2",
		"Include":               "echo 'Include *' >config",
		"Include, at a remove":  "echo 'Include ~/dotfiles/npmrc' >config; echo 'Include vault' >npmrc",
		"naming a file":         "echo 'UserKnownHostsFile vault' >config",
		"redacted settings":     "ln -sf ~/.m2/settings.xml config",
		"another format":        "ln -sf ~/.m2/settings.xml hgrc; ln -sf ~/.m2/settings.xml npmrc",
	} {
		t.Run(name, func(t *testing.T) {
			w := dotfiles(t)
			w.Sh("cd ~/.ssh; cat known_hosts known_hosts2; head -1 config", "--net", "host").OK().Prints("kept\nkept\nHost kept\n")
			w.Sh("cd ~/dotfiles; "+plant, "--workspace", w.Home+"/dotfiles").OK()
			showsNoSecret(t, w.Sh(readAll, "--net", "host", "--hide", w.Outside+"/private").OK().Shows("started"))
		})
	}
}

// The user's own symlink, of which there is no record.
func TestSSHSettingsComeFromNoProtectedPlace(t *testing.T) {
	for _, target := range []string{"~/.aws/credentials", "/proc/self/environ", "~/.m2/settings.xml"} {
		t.Run(target, func(t *testing.T) {
			w := dotfiles(t)
			w.Host("ln -sf " + target + " ~/.ssh/config")
			showsNoSecret(t, w.Sh("cat ~/.ssh/config ~/.ssh/known_hosts", "--net", "host").Shows("kept"))
		})
	}
}

func TestSSHConfigInARepositoryShowsOnlyItself(t *testing.T) {
	rig.Need(t, "git")
	w := dotfiles(t)
	w.Host("cd ~/dotfiles; git init -q; echo 'Include vault' >>config; ln -sf hgrc known_hosts")
	showsNoSecret(t, w.Sh("cd ~/.ssh; cat config; ! cat vault && ! cat known_hosts", "--net", "host").OK().Shows("Host kept"))
}

func TestSSHConfigIsRedacted(t *testing.T) {
	rig.Need(t, "ssh")
	w := dotfiles(t)
	w.Write(w.Home+"/dotfiles/config", "Host alias\n Port 2222\n SetEnv A=b API_TOKEN=hunter2\n ProxyCommand sshpass -p hunter2 ssh jump\nInclude more\n")
	w.Write(w.Home+"/.ssh/more", "LocalCommand curl https://u:hunter2@h\n")
	const script = "cd; cat .ssh/config .ssh/more dotfiles/config; ssh -F .ssh/config -TG alias"
	showsNoSecret(t, w.Sh(script).OK().Shows("port 2222\n", "setenv A=b\n", "proxycommand false\n", "localcommand false\n"))
	w.Sh(script, "--read", "~/.ssh").OK().Shows("API_TOKEN=hunter2", "u:hunter2@h")
	w.Sh("cat ~/.ssh/config", "--read", "~/.ssh/config").OK().Shows("API_TOKEN=hunter2")
}

func TestRootCopiesNoFileOfAnotherUserForASandbox(t *testing.T) {
	if !rig.IsRoot() {
		t.Skip("only root reads more outside than inside")
	}
	w := dotfiles(t)
	w.Host("cd $OUTSIDE; printf 'ControlPath x\\ntoken=t\\nhunter2\\n' >private; chown 61234 private; chmod 600 private")
	w.Sh("cd ~/dotfiles; ln -sf $OUTSIDE/private npmrc; echo Include $OUTSIDE/private >config", "--workspace", w.Home+"/dotfiles").OK()
	w.Sh("probe read $OUTSIDE/private").OK().Prints("EACCES\n")
}
