//go:build linux

package network_test

import (
	"net"
	"os/exec"
	"os/user"
	"slices"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

// sshServer runs sshd for each connection. It accepts the key ~/.ssh/id_ed25519.
func sshServer(t *testing.T, w *rig.World) (login, port string) {
	rig.Need(t, "git", "ssh", "sshd", "ssh-keygen", "unshare")
	sshd, err := exec.LookPath("sshd")
	rig.Must(t, err)
	w.Host(`mkdir -m 700 ~/.ssh; ssh-keygen -qN '' -t ed25519 -f ~/.ssh/id_ed25519; ssh-keygen -qN '' -t ed25519 -f "$OUTSIDE/host"`)
	argv := []string{
		sshd, "-i", "-f", "/dev/null", "-h", w.Outside + "/host",
		"-o", "StrictModes=no", "-o", "AuthorizedKeysFile=" + w.Home + "/.ssh/id_ed25519.pub",
	}
	me, err := user.Current()
	rig.Must(t, err)
	if login = me.Username; rig.IsRoot() { // Root's sshd wants a folder under /run.
		login, argv = "tester", append([]string{"unshare", "--map-user=tester", "--map-group=1"}, argv...)
	}
	return login, serve(t, "127.0.0.1:0", func(conn *net.TCPConn) {
		cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
		if file, err := conn.File(); err == nil {
			cmd.Stdin, cmd.Stdout = file, file
			_ = cmd.Run() // The client says what went wrong.
			_ = file.Close()
		}
	})
}

func TestGitOverSSH(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	login, port := sshServer(t, w)
	key := w.Home + "/.ssh/id_ed25519"
	// ssh takes its home from the accounts file, so the system's settings name the World's files.
	known := w.Write(w.Outside+"/known_hosts", "[a.example.com]:"+port+" "+w.Read(w.Outside+"/host.pub"))
	settings := w.Write(w.Outside+"/ssh_config", "IgnoreUnknown *\nInclude /etc/ssh/ssh_config.d/*.conf\nBatchMode yes\n")
	own := w.Write(w.Outside+"/own.conf", "GlobalKnownHostsFile "+known+"\nIdentityFile "+key+"\n")
	// Any NAME=VALUE file of root's will do as the one that a package has installed.
	setup := ownNames(w) + `
		mount -t tmpfs -o mode=755 none /etc/ssh; cd /etc/ssh; mkdir ssh_config.d
		cp ` + settings + ` .; cp ` + own + ` ssh_config.d
		touch ssh_config.d/root.conf; mount --bind /etc/os-release ssh_config.d/root.conf; cd "$OLDPWD"`
	script := "git clone -q ssh://" + login + "@a.example.com:" + port + makeRepository(w) + " /tmp/copy && cat /tmp/copy/file"
	clone := func(name string, flags ...string) rig.Result {
		return w.Finish(w.OnOtherHost(setup, slices.Concat([]string{"run"}, allow(name, port), flags, []string{"-c", script})...))
	}

	clone("a.example.com").Exits(128).Says("Permission denied (publickey")
	clone("a.example.com", "--read", key).OK().Prints("cloned\n")
	clone("b.example.com", "--read", key).Exits(128).Says("403 Forbidden", "--allow-host a.example.com:"+port)

	rig.Need(t, "ssh-agent", "ssh-add")
	socket := w.Outside + "/agent"
	w.Env = append(w.Env, "SSH_AUTH_SOCK="+socket)
	w.Start(w.Program("sh", "-c", `echo ready; exec ssh-agent -D -a "$SSH_AUTH_SOCK"`)).Line() // It prints once it listens.
	w.Host("ssh-add -q " + key)
	clone("a.example.com").Exits(128).Says("Permission denied (publickey")
	clone("a.example.com", "--allow-socket", socket).OK().Prints("cloned\n")
}
