//go:build linux

package stayup_test

import (
	"errors"
	"net"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

// restart follows the hint that a dead sandbox gives, from another folder.
func (b box) restart() {
	b.T.Helper()
	_, report := b.Report("exec", "box", "--", "true")
	rig.Eventually(b.T, "the sandbox is dead", func() bool { return b.listing().State == outer.StateDead })
	b.Host(`cd "$OUTSIDE"; ` + strings.Split(report.Error.Hint, "`")[1])
}

func (b box) killServer() {
	b.T.Helper()
	rig.Must(b.T, unix.Kill(b.listing().PID, unix.SIGKILL))
	rig.Eventually(b.T, "the sandbox is dead", func() bool { return b.listing().State == outer.StateDead })
}

func TestTheHintOfADeadSandboxKeepsItsPolicy(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(box){
		"killed":     box.killServer,
		"guard lost": func(b box) { b.Host("mkdir new; rm notes; mv new notes") },
		"failed start": func(b box) {
			b.killServer()
			b.Run("start", "--write", "missing", "box").Refused("missing")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := box{rig.New(t)}
			b.Write("notes", "secret")
			b.start("--policy", b.Write("policy.json", `{"version": 1, "hide": ["notes"]}`))
			b.Run("allow", "box", "--deny-host", "denied.example").OK()
			end(b)
			b.restart()
			b.exec("pwd; ! cat notes && ! touch policy.json").OK().Prints(b.Workspace + "\n")
			if policy := string(b.listing().Policy); !strings.Contains(policy, "notes") || !strings.Contains(policy, "denied.example") {
				t.Errorf("the listed policy is %s", policy)
			}
		})
	}
}

func TestARestartDoesNotGrantTheHomeFolder(t *testing.T) {
	t.Parallel()
	b := box{rig.New(t)}
	b.Dir = b.Home
	t.Cleanup(func() { b.Run("stop", "box") })
	b.Run("start", "box").OK()
	b.killServer()
	b.restart()
	b.exec(`pwd; ! touch file && ! touch "$OUTSIDE/file"`).OK().Prints(b.Home + "\n")
}

func TestStartedTellsAStopFromARefusal(t *testing.T) {
	t.Parallel()
	b := started(t)
	for command, want := range map[string]bool{"true": true, "no-such-program": false} {
		if _, report := b.Report("exec", "box", "--", command); report.Started != want {
			t.Errorf("for %s, started is %v", command, report.Started)
		}
	}
	running := b.Start(b.Cmd("exec", "--report", "/dev/stdout", "box", "-c", "echo ready; sleep 300"))
	b.killServer()
	running.Wait().Exits(125).Shows(`"status":"refused","started":true`)
	b.Run("exec", "--report", "/dev/stdout", "box", "--", "true").Exits(125).Shows(`"status":"refused","started":false`)
}

func TestAllowIsAllOrNothing(t *testing.T) {
	t.Parallel()
	b := started(t)
	var ports [2]string
	for i := range ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		rig.Must(t, err)
		defer func() { _ = listener.Close() }()
		ports[i] = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	}
	rig.Need(t, "python3")
	const hold = `python3 -c 'import socket, sys, time; s = socket.create_server(("127.0.0.1", int(sys.argv[1]))); print("ready", flush=True); time.sleep(int(sys.argv[2]))' `
	b.background(hold + ports[1] + " 300")
	b.Run("allow", "box", "--allow-host", "example.com", "--host-port", ports[0], "--host-port", ports[1]).Refused(ports[1])
	b.exec(hold + ports[0] + ` 0; echo "proxy=$HTTPS_PROXY"`).OK().Prints("ready\nproxy=\n")

	b.Run("allow", "box", "--host-port", ports[0]).OK()
	b.exec(hold + ports[0] + " 0").Exits(1).Says("in use")
}

func TestDryRunShowsTheSandboxsOwnPlan(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	p := w.Policy()
	p.Hide = []string{w.Write("sub/notes", "")}
	own, err := outer.Start(t.Context(), "dry-run", p)
	rig.Must(t, err)
	rig.Must(t, own.Allow(outer.Network{AllowHosts: []string{"example.com"}}))
	attached, err := outer.Attach("dry-run")
	rig.Must(t, err)
	for _, sandbox := range []*outer.Sandbox{own, attached} {
		var plan strings.Builder
		cmd := sandbox.Command(t.Context(), "echo", "hello")
		cmd.Dir = "sub"
		rig.Must(t, cmd.DryRun(&plan))
		for _, part := range []string{"hide   " + p.Hide[0], "network: proxy", "command, in " + w.Path("sub") + ": echo hello"} {
			if !strings.Contains(plan.String(), part) {
				t.Errorf("want %q in:\n%s", part, &plan)
			}
		}
	}
	rig.Must(t, own.Stop())
	if err := attached.Command(t.Context(), "true").DryRun(new(strings.Builder)); !errors.Is(err, outer.ErrSandboxDead) {
		t.Errorf("after the stop: %v", err)
	}
}

func TestPinRefusesWhatRunRefuses(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	for _, flag := range []string{"--allow-host", "--deny-host"} {
		w.Run("pin", flag, "https://example.com").Refused(flag)
		w.Run("pin", flag, "example.com").OK()
	}
}

func TestALostGuardIsNoticedAsAnExecEnds(t *testing.T) {
	t.Parallel()
	b := box{rig.New(t)}
	b.Write(".env", "old")
	b.start("--hide", ".env")
	running := b.background("echo ready; until [ -L .env ]; do :; done")
	b.Host("echo new >new; ln -sf new .env")
	running.Wait().Exits(125).Says("/.env", "--policy")
}
