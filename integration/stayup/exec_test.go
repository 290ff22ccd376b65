//go:build linux

package stayup_test

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func TestCommandsShareTmpLoopbackAndProcesses(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	b := started(t)
	b.exec(`mkfifo /tmp/up; python3 -c '
import socket
s = socket.create_server(("127.0.0.1", 8123))
open("/tmp/up", "w").close()
while True: s.accept()' & echo $! >/tmp/pid; cat /tmp/up`).OK()
	b.exec(`probe tcp 8123; kill $(cat /tmp/pid)`).OK().Prints("ok\n")
	b.Sh(`ls /tmp; probe tcp 8123`).OK().Prints("ECONNREFUSED\n")
}

func TestEachCommandHasItsOwnSettings(t *testing.T) {
	t.Parallel()
	b := started(t, "--env", "BOTH=start", "--env", "KEPT=start")
	b.Write("sub/file", "")
	b.Env = append(b.Env, "PASSED=caller")
	const show = `echo $(basename $PWD) $BOTH $KEPT $PASSED`
	b.exec(show, "--chdir", "sub", "--env", "BOTH=exec", "--env", "PASSED").OK().Prints("sub exec start caller\n")
	b.exec(show).OK().Prints("work start start\n")
	b.exec(show, "--chdir", "absent").Refused("absent")

	cmd := b.Cmd("exec", "box", "-c", "cat; echo err >&2; exit 42")
	cmd.Stdin = strings.NewReader("in\x00\r\n")
	b.Finish(cmd).Exits(42).Prints("in\x00\r\n").Says("err\n")
	b.Run("exec", "box", "--", "no-such-program").Exits(127)
	b.Run("exec", "box", "--", "./sub/file").Exits(126)
}

func TestEachCommandIgnoresWhatItsOwnCallerDoes(t *testing.T) {
	t.Parallel()
	b := started(t)
	b.Run("stop", "box").OK()
	b.Host(`trap '' HUP TSTP TTOU; airlock start box`)
	const show = `grep SigIgn /proc/self/status`
	for _, signals := range []string{"INT", "HUP INT TSTP", "", "TSTP TTIN TTOU", "HUP", ""} {
		prepare := ""
		if signals != "" {
			prepare = "trap '' " + signals + "; "
		}
		got := b.Host(prepare + `airlock exec box -c 'kill -HUP 1; kill -INT 1; kill -TSTP 1; ` + show + `'`)
		if want := b.Host(prepare + show); got != want {
			t.Errorf("ignoring %q: inside %q, on the host %q", signals, got, want)
		}
	}
}

func TestEachCommandHasItsOwnReport(t *testing.T) {
	t.Parallel()
	b := started(t)
	for script, want := range map[string]outer.Result{
		"exit 3":        {Status: outer.StatusExited, ExitCode: 3},
		"kill -USR1 $$": {Status: outer.StatusSignaled, ExitCode: 138},
	} {
		result, report := b.Report("exec", "box", "-c", script)
		if result.Exits(want.ExitCode); report.Status != want.Status || report.ExitCode != want.ExitCode || !report.Protections.Seccomp {
			t.Errorf("%s: %+v", script, report)
		}
	}
}

func TestOnlyKeptDescriptorsGetIn(t *testing.T) {
	t.Parallel()
	b := started(t)
	b.Write("in", "kept\n")
	if got := b.Host(`airlock exec --keep-fd 5 box -c 'cat <&5; ls /proc/$$/fd' 5<in 6<in`); got != "kept\n0\n1\n2\n5\n" {
		t.Errorf("got %q", got)
	}
}

func TestSignalsReachOneCommand(t *testing.T) {
	t.Parallel()
	b := started(t)
	bystander := b.background(`trap 'exit 9' TERM; echo ready; sleep 300 & wait`)
	for name, sig := range map[string]unix.Signal{"TERM": unix.SIGTERM, "INT": unix.SIGINT, "HUP": unix.SIGHUP, "USR1": unix.SIGUSR1} {
		running := b.background(`trap 'echo caught; exit 7' ` + name + `; echo ready; sleep 300 & wait`)
		rig.Must(t, running.Process.Signal(sig))
		running.Wait().Exits(7).Prints("caught\n")
	}
	rig.Must(t, bystander.Process.Signal(unix.SIGTERM))
	bystander.Wait().Exits(9)
}

func TestOnlyThatCommandsDescendantsAreKilled(t *testing.T) {
	t.Parallel()
	rig.Need(t, "setsid")
	b := started(t)
	server := b.listing().PID
	b.exec(`tail -f /dev/null &`).OK()
	other := b.background(`echo ready; exec tail -f /dev/null`)
	const family = `sleep 300 & setsid sleep 300 & (setsid sh -c 'trap "" TERM; sleep 300 &' &); echo ready; wait`

	victim := b.background(family)
	rig.Eventually(t, "the descendants are there", func() bool { return len(named(server, "sleep")) == 3 })
	rig.Must(t, victim.Process.Kill())
	rig.Eventually(t, "the descendants are gone", func() bool { return len(named(server, "sleep")) == 0 })

	result, report := b.Report("exec", "--timeout", "500ms", "box", "-c", family)
	if result.Exits(124); report.Status != outer.StatusTimedOut {
		t.Errorf("the status is %s", report.Status)
	}
	if left, spared := named(server, "sleep"), named(server, "tail"); len(left) != 0 || len(spared) != 2 || !alive(other.Process.Pid) {
		t.Errorf("%v are left, and %v were spared", left, spared)
	}
}

func TestAServerLeftBehindHoldsNoPipeAndMayPrint(t *testing.T) {
	t.Parallel()
	b := started(t)
	b.exec(`mkfifo /tmp/go /tmp/done; { read go </tmp/go; seq 100000 && seq 100000 >&2; echo $? >/tmp/done; } & echo started`).OK().Prints("started\n")
	b.exec(`echo >/tmp/go; cat /tmp/done`).OK().Prints("0\n").Quiet()
	b.exec(`yes & yes >&2 &`).OK()
}

func TestAClosedPipeEndsTheCommand(t *testing.T) {
	t.Parallel()
	b := started(t)
	b.Finish(b.Program("sh", "-c", `{ airlock exec box -- yes; echo $? >status; } | head -1; cat status`)).OK().Prints("y\n141\n").Quiet()
}

func TestDevStdoutIntoAFile(t *testing.T) {
	t.Parallel()
	b := started(t)
	b.Host(`airlock exec box -c 'echo a >/dev/stdout; echo b >/dev/stderr; echo c' >$OUTSIDE/log 2>&1`)
	if got := b.Read(b.Outside + "/log"); got != "a\nb\nc\n" {
		t.Errorf("the file has %q", got)
	}
}

func TestExecIsRefusedOnceAPathHasChanged(t *testing.T) {
	t.Parallel()
	for code, change := range map[outer.Code]string{
		outer.ErrPathVanished:   "rmdir $OUTSIDE/granted",
		outer.ErrPathReplaced:   "rmdir $OUTSIDE/granted; mkdir $OUTSIDE/granted",
		outer.ErrProtectionLost: "ln -sf other guarded",
	} {
		t.Run(string(code), func(t *testing.T) {
			t.Parallel()
			b := box{rig.New(t)}
			rig.Must(t, os.Mkdir(b.Outside+"/granted", 0o755))
			b.Write("guarded", "")
			b.start("--write", b.Outside+"/granted", "--read", "guarded")
			b.exec("true").OK()
			b.Host(change)
			b.refuses(code)
			b.refuses(code)
		})
	}
}
