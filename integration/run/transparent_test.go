//go:build linux

package run_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestSuccessIsSilent(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Run("run", "--", "echo", "hello").OK().Prints("hello\n").Quiet()
	w.Run("--", "echo", "--timeout").OK().Prints("--timeout\n").Quiet()
	w.Run("-c", "echo $0; pwd").OK().Prints("/bin/sh\n" + w.Workspace + "\n").Quiet()
}

func TestArgumentsArriveUnchanged(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	args := []string{"", "!x", "#y", "a\nb", "caf\xe9", "--", "--ro-bind-fd", "$HOME", "*"}
	for i := range 20_000 {
		args = append(args, fmt.Sprint("argument-", i))
	}
	w.Run(slices.Concat([]string{"--", "printf", `%s\0`}, args)...).OK().Prints(strings.Join(args, "\x00") + "\x00")
	w.Sh(`printf %s "$V"`, "--env", "V=caf\xe9=\n").OK().Prints("caf\xe9=\n")
}

func TestStreams(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	data := make([]byte, 8<<20)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data)
	cat := w.Cmd("--", "cat")
	cat.Stdin = bytes.NewReader(data)
	if w.Finish(cat).OK().Stdout != string(data) {
		t.Error("binary data changed on its way through")
	}

	w.Sh("yes | head -1").OK().Prints("y\n").Quiet()
	airlock := strings.Join(append([]string{"airlock"}, rig.Args("run")...), " ")
	if got := w.Host(`{ ` + airlock + ` -- yes || echo $? >"$OUTSIDE/status"; } | head -1; cat "$OUTSIDE/status"`); got != "y\n141\n" {
		t.Errorf("a closed pipe gave %q", got)
	}
	if got := w.Host(airlock + ` -c 'echo through >/dev/stdout' >"$OUTSIDE/out"; cat "$OUTSIDE/out"`); got != "through\n" {
		t.Errorf("/dev/stdout gave %q", got)
	}
	if got := w.Host(`printf 'a\nb\n' >"$OUTSIDE/in"; { ` + airlock + ` -c 'read x'; cat; } <"$OUTSIDE/in"`); got != "b\n" {
		t.Errorf("the offset in standard input was not shared: %q", got)
	}
}

func TestKeepFD(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	run := func(name string, args ...string) rig.Result {
		file, err := os.Open(name)
		rig.Must(t, err)
		defer file.Close()
		cmd := w.Cmd(args...)
		cmd.ExtraFiles = []*os.File{file, nil, file}
		return w.Finish(cmd)
	}
	file := w.Write(w.Outside+"/in", "kept")
	run(file, "--keep-fd", "3", "-c", "cat <&3; ls /proc/$$/fd").OK().Prints("kept0\n1\n2\n3\n")
	run(file, "-c", "ls /proc/$$/fd").OK().Prints("0\n1\n2\n")
	run(file, "--keep-fd", "4", "-c", "echo started").Refused("--keep-fd 4", "not open")
	run(w.Outside, "--keep-fd", "5", "-c", "echo started").Refused("descriptor 5", "folder")
}

func TestEnvironment(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Env = append(w.Env, "GITHUB_TOKEN=hunter2", "SSH_AUTH_SOCK=/nowhere", "PLAIN=kept", "BWRAP_RUNTIME_SOCKET_DENIES=\xff")
	const show = `echo "$GITHUB_TOKEN,$SSH_AUTH_SOCK,$PLAIN,${BWRAP_RUNTIME_SOCKET_DENIES-unset}"`
	result, report := w.Report("run", "-c", show)
	result.OK().Prints(",,kept,unset\n")
	if !slices.Contains(report.EnvDropped, "GITHUB_TOKEN") || !slices.Contains(report.EnvDropped, "SSH_AUTH_SOCK") {
		t.Errorf("env_dropped is %q", report.EnvDropped)
	}
	w.Sh(show, "--env", "GITHUB_TOKEN", "--env", "BWRAP_RUNTIME_SOCKET_DENIES").OK().Prints("hunter2,,kept,unset\n")
	w.Sh(show, "--clear-env").OK().Prints(",,,unset\n")

	if plan := w.Run("--dry-run", "--env", "GITHUB_TOKEN", "--env", "A=hunter2", "--", "true").OK().Shows("--as-pid-1"); strings.Contains(plan.Stdout, "hunter2") {
		t.Errorf("a value shows in the plan:\n%v", plan)
	}
	// Only the command's own loader may complain: it is the one program that gets the variable.
	if said := w.Run("--env", "LD_PRELOAD=/absent.so", "--", "/bin/true").OK().Stderr; strings.Count(said, "absent.so") != 1 {
		t.Errorf("LD_PRELOAD gave: %s", said)
	}
}

func TestInheritedProcessState(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	const show = `grep -E 'Sig(Blk|Ign)' /proc/self/status; ulimit -Sn; umask; id -u`
	const prepare = `trap '' HUP TSTP; ulimit -Sn 512; umask 027; `
	w.Env = append(w.Env, "SHOW="+show)
	want := w.Host(prepare + `sh -c "$SHOW"`)
	if got := w.Host(prepare + "airlock " + strings.Join(rig.Args("-c"), " ") + ` "$SHOW"`); got != want {
		t.Errorf("inside:\n%son the host:\n%s", got, want)
	}
}

func TestOrdinaryWork(t *testing.T) {
	t.Parallel()
	for _, task := range []struct{ name, tool, script, want string }{
		{"mktemp", "mktemp", `f=$(mktemp) && echo x >$f && cat $f && ls -A /tmp | wc -l`, "x\n1\n"},
		{"shared memory", "sh", `ls -A /dev/shm; echo x >/dev/shm/a && cat /dev/shm/a`, "x\n"},
		{"rename and link", "ln", `mkdir a b && touch a/x && probe rename a/x b/x && probe link b/x a/y`, "ok\nok\n"},
		{"setsid", "setsid", `exec setsid sh -c 'sleep 0.1; echo stayed'`, "stayed\n"},
		{"strace", "strace", `strace -o /tmp/trace true && grep -c '^execve' /tmp/trace`, "1\n"},
		{"sanitizer", "gcc", `echo 'int main(){return 0;}' >a.c && gcc -fsanitize=address a.c && ./a.out && echo ran`, "ran\n"},
		{"node", "node", `node -e 'console.log(require("child_process").spawnSync("cat",{input:"x"}).stdout+"")'`, "x\n"},
		{"loopback", "python3", `python3 -c '
import socket
server = socket.create_server(("127.0.0.1", 0))
socket.create_connection(server.getsockname()).send(b"x")
print(server.accept()[0].recv(1), "lo" in dict(socket.if_nameindex()).values())'`, "b'x' True\n"},
		{"python", "python3", `python3 -c '
import asyncio, multiprocessing as mp
print(asyncio.run(asyncio.to_thread(abs, -1)), mp.Pool(2).map(abs, [-2]), mp.Manager().list([3]), mp.get_context("forkserver").Pool(1).map(abs, [-4]))'`, "1 [2] [3] [4]\n"},
	} {
		t.Run(task.name, func(t *testing.T) {
			t.Parallel()
			rig.Need(t, task.tool)
			w := rig.New(t)
			w.Env = append(w.Env, "TMPDIR="+w.Outside)
			w.Sh(task.script).OK().Prints(task.want)
		})
	}
}

func TestWorkspaceUnderTmp(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Dir = t.TempDir()
	w.Sh("echo made >file").OK()
	if got := w.Read(w.Dir + "/file"); got != "made\n" {
		t.Errorf("the file holds %q", got)
	}
}

func TestChdirGrantsNothing(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Sh("pwd; probe write x", "--chdir", w.Outside).OK().Prints(w.Outside + "\nEROFS\n")
	w.Sh("pwd; probe write x", "--workspace", w.Outside).OK().Prints(w.Outside + "\nok\n")
}
