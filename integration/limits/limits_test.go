//go:build linux

package limits_test

import (
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

// takePids is bounded, in case its limit does not hold. The shell exits with 2 when it cannot fork.
const takePids = "for i in $(seq 60); do sleep 600 >/dev/null 2>&1 & echo started; done"

func TestALimitThatCannotBeEnforcedIsRefused(t *testing.T) {
	w := newWorld(t)
	flags := [][2]string{{"--memory", "64M"}, {"--cpus", "1.5"}}
	if rig.IsRoot() {
		flags = append(flags, [2]string{"--pids", "20"})
	}
	for _, flag := range flags {
		result, report := w.Report("run", flag[0], flag[1], "--", "echo", "ran")
		if result.Refused(flag[0]+" "+flag[1]+" cannot be enforced", "/sys/fs/cgroup"); report.Started || report.Error.Code != outer.ErrFeatureUnavailable {
			t.Errorf("the report is %+v", report)
		}
	}
	w.Run("start", "box", "--memory", "64M").Refused("cannot be enforced")
	w.Sh("echo ran", "--memory", "64M", "--memory", "0").OK().Prints("ran\n")
}

func TestBadLimitsAreRefused(t *testing.T) {
	w := newWorld(t)
	for flag, cause := range map[string]string{
		"--memory=1.5G": "whole number", "--memory=1GB": "K, M or G", "--tmp-size=-1": "whole number", "--tmp-size=99999999999G": "too large",
		"--pids=many": "whole number", "--cpus=0.001": "from 0.01", "--cpus=NaN": "from 0.01",
	} {
		w.Sh("true", flag).Refused(cause)
	}
}

// withRlimit returns a World in which RLIMIT_NPROC holds.
func withRlimit(t *testing.T) *rig.World {
	t.Helper()
	w := newWorld(t)
	if rig.IsRoot() {
		t.Skip("the ordinary user's passes cover this")
	} else if result := w.Sh("true", "--pids", "20"); strings.Contains(result.Stderr, "only Linux 5.14") {
		t.Skip("this kernel counts processes by user")
	}
	return w
}

func TestPidsWithoutACgroup(t *testing.T) {
	w := withRlimit(t)
	w.Sh(takePids).OK().Quiet().Prints(strings.Repeat("started\n", 60))
	result, report := w.Report("run", "--pids", "30", "-c", "ulimit -p 1000 2>/dev/null && exit; "+takePids)
	result.Exits(2).Says("Cannot fork", "limit of --pids 30")
	if n := strings.Count(result.Stdout, "started"); n >= 30 || n < 15 || report.LimitHit != outer.LimitPids {
		t.Errorf("%d started, and limit_hit is %q", n, report.LimitHit)
	}
	if result, report = w.Report("run", "--pids", "30", "--explain", "-c", "exit 3"); report.LimitHit != "" {
		t.Errorf("limit_hit is %q", report.LimitHit)
	}
	result.Exits(3).Quiet()
	w.Run("--pids", "30", "--", "no-such-program").Exits(127)
}

func TestASandboxOutlivesItsPidsLimit(t *testing.T) {
	w := withRlimit(t)
	w.Run("start", "full", "--pids", "30").OK()
	defer w.Run("stop", "full")
	w.Run("exec", "full", "-c", takePids).Exits(2).Says("limit of --pids 30")
	w.Run("ls", "--in", "full", ".").OK()
	w.Run("exec", "full", "-c", "kill -9 -1; while kill -0 -1 2>/dev/null; do :; done").OK()
	w.Run("exec", "full", "-c", "echo works | cat").OK().Quiet().Prints("works\n")
}

// A command is traced while it starts, and a traced process stops at any signal.
func TestCommandsStartUnderALimitAmidSignals(t *testing.T) {
	w := withRlimit(t)
	const blocked = "grep SigBlk /proc/self/status"
	want := w.Sh(blocked).OK().Stdout
	w.Run("start", "noisy", "--pids", "100").OK()
	defer w.Run("stop", "noisy")
	w.Start(w.Cmd("exec", "noisy", "-c", "echo ready; while :; do kill -WINCH -1; done 2>/dev/null"))
	for range 100 {
		w.Run("exec", "noisy", "--", "grep", "SigBlk", "/proc/self/status").OK().Prints(want)
	}
}

func TestPidsOnATerminal(t *testing.T) {
	cmd := withRlimit(t).Cmd("--pids", "30", "-c", takePids)
	terminal, err := pty.Start(cmd)
	rig.Must(t, err)
	defer terminal.Close()
	output, _ := io.ReadAll(terminal) // A terminal ends with EIO.
	_ = cmd.Wait()
	screen := string(output)
	if n := strings.Count(screen, "started"); n >= 30 || n < 15 || cmd.ProcessState.ExitCode() != 2 || !strings.Contains(screen, "limit of --pids 30") {
		t.Errorf("%v; the screen shows %q", cmd.ProcessState, screen)
	}
}

func TestTmpSize(t *testing.T) {
	w := newWorld(t)
	w.Env = append(w.Env, "XDG_RUNTIME_DIR="+w.Outside)
	fill := func(dirs string) string {
		return "for dir in " + dirs + "; do head -c 3M /dev/zero 2>/dev/null >$dir/f && echo fits || echo full; rm -f $dir/f; done 2>/dev/null"
	}
	all := fill("/tmp /dev/shm /dev $XDG_RUNTIME_DIR")
	w.Sh(all).OK().Prints("fits\nfits\nfits\nfits\n")
	w.Sh(all, "--tmp-size", "2M").OK().Quiet().Prints("full\nfull\nfull\nfull\n")
	w.Sh(fill("/tmp /dev/shm $XDG_RUNTIME_DIR"), "--tmp-size", "4M").OK().Prints("fits\nfits\nfits\n")
	w.Sh(fill("~"), "--tmp-size", "2M", "--profile", "strict").OK().Prints("full\n")
	w.Sh(fill("/tmp /dev/shm"), "--tmp-size", "2M", "--tmp", w.Outside).OK().Prints("fits\nfull\n")

	if old := w.Sh(all, "--tmp-size", "2M", "--bwrap", rig.LegacyBwrap()); rig.HasLayers() {
		old.OK().Prints("full\nfull\nfull\nfull\n")
	} else {
		old.Refused("--tmp-size 2M cannot be enforced", "lacks --size")
	}
}

func TestDoctorSaysWhatCanBeEnforced(t *testing.T) {
	w := newWorld(t)
	var c outer.Checkup
	rig.Must(t, json.Unmarshal([]byte(w.Run("doctor", "--json").OK().Stdout), &c))
	for _, name := range []string{"memory", "cpus", "pids", "tmp-size"} {
		works := w.Sh("true", "--"+name, "9000").Code == 0
		if slices.Contains(c.Limits, name) != works || (c.NoLimits[name] == "") != works {
			t.Errorf("--%s works: %v; doctor says %v and %v", name, works, c.Limits, c.NoLimits)
		}
	}
	w.Run("doctor").OK().Shows("limits:", "tmp-size", "no --memory:")
}

func TestAnAgentGetsTheDefaultsThatHold(t *testing.T) {
	w := newWorld(t)
	w.Write(w.Home+"/.config/airlock/agents/shell.json", `{"agent": {"summary": "A shell", "command": ["sh", "-ec"]}}`)
	const script = "stat -f -c %b /tmp"
	blocks := func(result rig.Result) int {
		n, err := strconv.Atoi(strings.TrimSpace(result.OK().Stdout))
		rig.Must(t, err)
		return n
	}
	plain, agent, chosen := blocks(w.Sh(script)), blocks(w.Run("agent", "shell", "--", script)), blocks(w.Run("agent", "shell", "--tmp-size", "1M", "--", script))
	if chosen >= agent || agent >= plain {
		t.Errorf("/tmp has %d blocks, %d for an agent, and %d with --tmp-size", plain, agent, chosen)
	}
	if lifted := blocks(w.Run("agent", "shell", "--tmp-size", "0", "--", script)); lifted != plain {
		t.Errorf("/tmp has %d blocks with --tmp-size 0, and %d with no limit", lifted, plain)
	}
	w.Run("agent", "shell", "--bwrap", rig.LegacyBwrap(), "--", "echo ran").OK().Quiet().Prints("ran\n")
	w.Run("agent", "shell", "--memory", "1G", "--", "true").Refused("--memory 1G cannot be enforced")
	w.Run("agent", "shell", "--dry-run").OK().Shows("limit: --pids 8192, if this host can enforce it")
}
