//go:build linux

package checks_test

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

// Each load is bounded, in case its limit does not hold.
const (
	takeMemory = "dd if=/dev/zero of=/dev/null bs=100M count=1"
	takePids   = "for i in $(seq 20); do sleep 600 >/dev/null 2>&1 & done"
	findGroups = "ls -d /sys/fs/cgroup/system.slice/airlock-* /sys/fs/cgroup/user.slice/*/*/airlock-* /sys/fs/cgroup/user.slice/*/*/*/airlock-* 2>/dev/null || :"
)

func hits(w *rig.World, want outer.Limit, status int, args ...string) {
	w.T.Helper()
	result, report := w.Report(args...)
	if result.Exits(status); report.LimitHit != want || strings.Contains(result.Stderr, "limit of --"+string(want)) != (want != "") {
		w.T.Errorf("limit_hit is %q, want %q: %v", report.LimitHit, want, result)
	}
}

func awaitNoGroups(w *rig.World) {
	w.T.Helper()
	rig.Eventually(w.T, "the cgroup is gone", func() bool { return w.Host(findGroups) == "" })
}

func TestLimitsInASandboxThatStaysUp(t *testing.T) {
	w := session(t)
	w.Run("start", "full", "--memory", "16M", "--pids", "8").OK()
	if w.Host(findGroups) == "" {
		t.Error("there is no cgroup")
	}
	hits(w, outer.LimitMemory, 137, "exec", "full", "-c", "exec "+takeMemory)
	hits(w, outer.LimitPids, 2, "exec", "full", "-c", takePids)
	hits(w, "", 0, "exec", "full", "-c", "kill -9 -1")
	hits(w, "", 0, "exec", "full", "-c", "echo works | cat")
	w.Run("stop", "full").OK()
	awaitNoGroups(w)
}

func TestLimitsOnATerminal(t *testing.T) {
	cmd := session(t).Cmd("--memory", "16M", "--pids", "3", "-c", takeMemory+"; echo status $?; "+takePids)
	terminal, err := pty.Start(cmd)
	rig.Must(t, err)
	defer terminal.Close()
	screen, _ := io.ReadAll(terminal) // A terminal ends with EIO.
	_ = cmd.Wait()
	for _, want := range []string{"status 137", "Cannot fork", "limit of --memory 16M", "limit of --pids 3"} {
		if !strings.Contains(string(screen), want) {
			t.Errorf("the screen lacks %q: %q", want, screen)
		}
	}
}

func TestLimitsInADelegatedCgroup(t *testing.T) {
	w := session(t)
	// With no bus to ask for a scope. Airlock is killed, and must leave nothing in a cgroup that stays.
	script := `cd /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup); mkdir shell; echo 0 >shell/cgroup.procs; echo +memory >cgroup.subtree_control
		cd - >/dev/null; mkfifo said; XDG_RUNTIME_DIR=/nowhere airlock --memory 16M -c '` + takeMemory + `; echo $?; exec sleep 600' >said &
		read status <said; echo $status; ls "$OLDPWD" | grep -c airlock-; kill -9 $!
		while ls "$OLDPWD" | grep -q airlock-; do sleep 0.1; done`
	w.Finish(w.Program("systemd-run", "--user", "--scope", "--quiet", "--property", "Delegate=yes", "sh", "-e", w.Write(w.Outside+"/script", script))).OK().Prints("137\n1\n")

	w.Env = append(w.Env, "XDG_RUNTIME_DIR=/nowhere")
	w.Sh("true", "--memory", "16M").Refused("--memory 16M cannot be enforced", "systemd gives no scope", "no cgroup is delegated")
}

func TestLimitsAsRoot(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("root runs this before the others")
	}
	w := session(t)
	const change = `cd /sys/fs/cgroup/system.slice/airlock-*/limited; cat cpu.max; probe write memory.max; probe write ../init/cgroup.procs; `
	w.Sh(change+takeMemory+"; echo $?; "+takePids, "--memory", "16M", "--pids", "8", "--cpus", "1", "--write", "/sys").
		Exits(2).Prints("100000 100000\nEROFS\nEROFS\n137\n").Says("limit of --memory 16M", "limit of --pids 8")

	running := w.Start(w.Cmd("--pids", "8", "-c", "echo ready; exec sleep 600"))
	if w.Host(findGroups) == "" {
		t.Error("there is no cgroup")
	}
	rig.Must(t, running.Process.Kill())
	awaitNoGroups(w)
}
