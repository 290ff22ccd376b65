//go:build linux

package network_test

import (
	"slices"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// accountAtHome makes the World's home the account's, which is the one that ssh uses.
const accountAtHome = `
	awk -F: -v OFS=: -v home="$HOME" '{ $6 = home; print }' /etc/passwd >$OUTSIDE/passwd
	mount --bind $OUTSIDE/passwd /etc/passwd`

func TestSSHReadsRootsFilesOffline(t *testing.T) {
	t.Parallel()
	rig.Need(t, "ssh")
	if rig.IsRoot() {
		t.Skip("root's files are root's inside too")
	}
	w := rig.New(t)
	// As Fedora chains to its crypto policy. Any NAME=VALUE file of root's will do for that.
	const setup = `mount -t tmpfs -o mode=755 none /etc/ssh; mkdir /etc/ssh/ssh_config.d
		printf 'IgnoreUnknown *\nInclude ssh_config.d/*.conf\n' >/etc/ssh/ssh_config
		printf 'Port 2222\nMatch final all\n  Include = "/etc/ssh/policy link" # comment\n' >/etc/ssh/ssh_config.d/50.conf
		ln -s /etc/os-release '/etc/ssh/policy link'`
	w.Finish(w.OnOtherHost(setup, "-c", "ssh -TG x")).Exits(0).Shows("port 2222")
}

func TestGitOverSSHWithTheUsersSettings(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	login, port := sshServer(t, w)
	key, repository := w.Home+"/.ssh/id_ed25519", makeRepository(w)
	w.Write(w.Home+"/.ssh/known_hosts", "[a.example.com]:"+port+" "+w.Read(w.Outside+"/host.pub"))
	w.Write(w.Home+"/dotfiles/ssh", "Include conf.d/*\nHost *\n  BatchMode yes\n  ControlMaster auto\n  ControlPath ~/.ssh/cm-%C\n")
	w.Write(w.Home+"/.ssh/conf.d/forge", "Host forge\n  HostName a.example.com\n  Port "+port+"\n  User "+login+"\n")
	w.Host("ln -s ../dotfiles/ssh ~/.ssh/config; git init -q")
	onHost := func(script string, flags ...string) rig.Result {
		return w.Finish(w.OnOtherHost(ownNames(w)+accountAtHome, slices.Concat([]string{"run"}, flags, []string{"-c", script})...))
	}
	list := func(flags ...string) rig.Result {
		return onHost("git ls-remote forge:"+repository, slices.Concat(allow("a.example.com", port), flags)...)
	}

	onHost("ssh -TG forge; probe read ~/.ssh/id_ed25519; probe list ~/.ssh").OK().Shows("hostname a.example.com\n", "EACCES\nEACCES\n")
	list().Exits(128).Says("Permission denied (publickey")
	list("--read", key).OK().Shows("HEAD").Quiet()
	list("--read", "~/.ssh").OK().Shows("HEAD").Quiet()
	onHost("probe read ~/.ssh/config; probe read ~/.ssh/known_hosts", "--net", "host", "--hide", "~/.ssh").OK().Prints("EACCES\nEACCES\n")

	w.Env = append(w.Env, "GIT_SSH="+w.Write(w.Outside+"/my ssh", "#!/bin/sh\necho by GIT_SSH >&2; exec ssh \"$@\""))
	list("--read", key).OK().Shows("HEAD").Says("by GIT_SSH")
	w.Host(`git config core.sshCommand 'echo by config >&2; ssh -o "ConnectTimeout 60"'`)
	list("--read", key).OK().Shows("HEAD").Says("by config")
}

func TestSSHSettingsShowNoKey(t *testing.T) {
	t.Parallel()
	rig.Need(t, "ssh-keygen")
	w := rig.New(t)
	w.Host(`mkdir ~/.ssh; cd ~/.ssh; ssh-keygen -qN '' -t ed25519 -f key; ln -s key known_hosts; echo Port 1 >more; printf 'Include key more\nUserKnownHostsFile key\n' >config`)
	w.Sh("cd ~/.ssh; cat more; ! cat key && ! cat known_hosts", "--net", "host").OK().Prints("Port 1\n")
}

func TestHostNetworkBehindAProxyWithAPassword(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Env = append(w.Env, "https_proxy=http://u:pw@127.0.0.1:1", "http_proxy=http://127.0.0.1:1")
	w.Sh("echo $https_proxy", "--net", "host").OK().Prints("http://127.0.0.1:1\n").Says("407", "with --env https_proxy,")
	w.Sh("echo $https_proxy", "--net", "host", "--env", "https_proxy").OK().Prints("http://u:pw@127.0.0.1:1\n").Quiet()
	w.Sh("true").OK().Quiet()
}
