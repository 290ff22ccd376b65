//go:build linux

package stayup_test

import (
	"errors"
	"os"
	"syscall"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func (b box) socket() string { return b.Home + "/.cache/airlock/sandboxes/box.sock" }

func TestNoSandboxCanUseTheControlSocket(t *testing.T) {
	t.Parallel()
	b := started(t)
	const requests = `echo started; airlock exec box -- echo ran; echo $?; airlock allow --allow-host a.test box; echo $?; airlock stop box; echo $?`
	const refused = "started\n125\n125\n125\n"
	b.exec(requests).Prints(refused)
	b.Sh(requests).Prints(refused)
	b.Sh("probe unix "+b.socket(), "--unix-sockets", "any").OK().Prints("EACCES\n")

	// Under another HOME the state is not hidden, and the server itself refuses.
	stranger := *b.World
	stranger.Env = append(b.Env[:len(b.Env):len(b.Env)], "HOME="+b.Outside)
	for _, flag := range []string{"--no-proc=false", "--no-proc"} {
		stranger.Sh("export HOME="+b.Home+"; probe unix "+b.socket()+"; "+requests, flag, "--unix-sockets", "any", "--write", b.Home).Prints("ok\n" + refused)
	}
	stranger.Sh("HOME="+b.Home+" airlock stop box", "--unix-sockets", "any", "--write", b.Home).Refused("from outside any sandbox")

	if got := b.Host(requests); got != "started\nran\n0\n0\n0\n" {
		t.Errorf("from outside: %q", got)
	}
}

func TestAnotherUserCannotUseTheControlSocket(t *testing.T) {
	t.Parallel()
	if !rig.IsRoot() {
		t.Skip("only root can act as another user")
	}
	const nobody = 65534
	b := started(t)
	rig.Must(t, os.Chmod(b.Root, 0o755))
	asNobody := func(script string) rig.Result {
		cmd := b.Program("sh", "-c", script)
		cmd.Env, cmd.SysProcAttr = append(cmd.Env, "HOME="+b.Outside), &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		return b.Finish(cmd)
	}
	asNobody("probe unix " + b.socket()).OK().Prints("EACCES\n")

	// Not even if the file's permissions fail to keep it out.
	rig.Must(t, os.Chown(b.Outside, nobody, nobody))
	asNobody("mkdir -p ~/.cache/airlock/sandboxes").OK()
	shared := b.Outside + "/.cache/airlock/sandboxes/box.sock"
	rig.Must(t, errors.Join(os.Link(b.socket(), shared), os.Chmod(shared, 0o777)))
	asNobody("probe unix " + shared).OK().Prints("ok\n")
	asNobody("airlock exec box -- echo ran").Refused()
	asNobody("airlock stop box").Refused()
	b.exec("echo ran").OK().Prints("ran\n")
}
