//go:build linux

package sockets_test

import (
	_ "embed"
	"path/filepath"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

var (
	//go:embed testdata/behaviour.py
	behaviour string
	//go:embed testdata/flip.c
	flip string
)

func TestProgramsDoNotNotice(t *testing.T) {
	t.Parallel()
	rig.Need(t, "python3")
	w := rig.New(t)
	script := `cd "$(mktemp -d -p .)"; python3 ` + w.Write(w.Outside+"/behaviour.py", behaviour) + " " + filepath.Base(w.Root)
	want := w.Host(script)
	for _, flags := range [][]string{nil, {"--net", "host"}, {"--explain"}} {
		w.Sh(script, flags...).OK().Prints(want).Shows("interrupted EINTR", "all 648 {'ok'}")
	}
}

func TestRacesNeverReachTheHost(t *testing.T) {
	t.Parallel()
	rig.Need(t, "gcc")
	w := rig.New(t)
	w.Host("gcc -O1 -pthread -o flip " + w.Write("flip.c", flip))
	// In the workspace, so that no read-only mount gives the broker an easy answer.
	reached := rig.Listen(t, w.Path("host"))
	w.Sh("./flip host 100000").OK().Prints("connected 1, refused 1\n")
	w.Sh("./flip host 10000", "--net", "host").OK().Prints("connected 1, refused 1\n")
	if n := reached(); n != 0 {
		t.Fatalf("the host's listener was reached %d times", n)
	}
	w.Sh("./flip host 10000", "--allow-socket", "host").OK().Prints("connected 1, refused 0\n")
	if reached() == 0 {
		t.Error("it was not reached even when allowed")
	}
}

func TestSocketsAreSharedBetweenCommands(t *testing.T) {
	t.Parallel()
	rig.Need(t, "ssh-agent")
	w := rig.New(t)
	w.Run("start", "box").OK()
	defer w.Run("stop", "box")
	w.Run("exec", "box", "--", "ssh-agent", "-a", "/tmp/agent").OK()
	w.Run("exec", "box", "--env", "SSH_AUTH_SOCK=/tmp/agent", "--", "ssh-add", "-l").Exits(1).Shows("no identities")
}

func TestGrantedAgent(t *testing.T) {
	t.Parallel()
	rig.Need(t, "ssh-agent", "ssh-add", "ssh-keygen")
	w := rig.New(t)
	socket := filepath.Join(t.TempDir(), "agent") // Under /tmp, where agents usually are.
	w.Env = append(w.Env, "SSH_AUTH_SOCK="+socket)
	agent := w.Program("ssh-agent", "-D", "-a", socket)
	rig.Must(t, agent.Start())
	defer func() { _, _ = agent.Process.Kill(), agent.Wait() }()
	rig.Eventually(t, "the agent listens", func() bool { return w.Host("probe unix "+socket) == "ok\n" })
	w.Host(`ssh-keygen -q -t ed25519 -N '' -C canary -f "$OUTSIDE/key"; ssh-add -q "$OUTSIDE/key"`)

	w.Sh("ssh-add -l").Exits(2)
	w.Sh("ssh-add -l", "--allow-socket", socket).OK().Shows("canary")
}

func TestPostgreSQL(t *testing.T) {
	t.Parallel()
	if rig.IsRoot() {
		t.Skip("PostgreSQL refuses to run as root; the ordinary user's passes cover it")
	}
	rig.Need(t, "initdb", "pg_ctl", "psql")
	rig.New(t).Sh(`initdb --no-sync -A peer -D db >/dev/null && pg_ctl -s -w -D db -l log -o "-k /tmp -h ''" start &&
		psql -h /tmp -d postgres -Atc 'select 6 * 7' && pg_ctl -s -D db stop`).OK().Prints("42\n")
}
