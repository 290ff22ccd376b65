//go:build linux

package run_test

import (
	"encoding/json"
	"io"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func TestExitTable(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("plain", "text")
	w.Host(`echo 'exit 9' >bare; chmod +x bare`)
	for _, row := range []struct {
		args   []string
		code   int
		status outer.Status
	}{
		{[]string{"--", "true"}, 0, outer.StatusExited},
		{[]string{"--", "false"}, 1, outer.StatusExited},
		{[]string{"--", "./bare"}, 9, outer.StatusExited},
		{[]string{"-c", "exit 125"}, 125, outer.StatusExited},
		{[]string{"-c", "exit 137"}, 137, outer.StatusExited},
		{[]string{"-c", "kill -KILL $$"}, 137, outer.StatusSignaled},
		{[]string{"-c", "kill -TERM $$"}, 143, outer.StatusSignaled},
		{[]string{"--timeout", "200ms", "--", "sleep", "600"}, 124, outer.StatusTimedOut},
		{[]string{"--write", "absent", "--", "true"}, 125, outer.StatusRefused},
		{[]string{"--", "./plain"}, 126, outer.StatusExited},
		{[]string{"--", "/tmp"}, 126, outer.StatusExited},
		{[]string{"--", "no-such-program"}, 127, outer.StatusExited},
	} {
		result, report := w.Report(append([]string{"run"}, row.args...)...)
		if result.Exits(row.code); report.Status != row.status || report.ExitCode != row.code || report.Version != 1 {
			t.Errorf("%q: the report is %+v", row.args, report)
		}
	}
}

func TestTrapsRunToTheirEnd(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGQUIT, unix.SIGUSR1, unix.SIGUSR2} {
		for _, wholeGroup := range []bool{false, true} {
			w := rig.New(t)
			cmd := w.Cmd("-c", `trap 'sleep 0.1; echo tidied; exit 7' `+unix.SignalName(sig)[3:]+`; sleep 600 & echo ready; wait`)
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			running := w.Start(cmd)
			target := cmd.Process.Pid
			if wholeGroup {
				target = -target
			}
			rig.Must(t, unix.Kill(target, sig))
			running.Wait().Exits(7).Prints("tidied\n").Quiet()
		}
	}
}

func TestReportAfterSignal(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	running := w.Start(w.Cmd("--report", w.Outside+"/report", "-c", "echo ready; exec sleep 600"))
	rig.Must(t, running.Process.Signal(unix.SIGTERM))
	running.Wait().Exits(143)
	var report outer.Result
	rig.Must(t, json.Unmarshal([]byte(w.Read(w.Outside+"/report")), &report))
	if report.Status != outer.StatusSignaled || report.Signal != 15 {
		t.Errorf("the report is %+v", report)
	}
}

func TestTimeoutGivesEveryoneGrace(t *testing.T) {
	t.Parallel()
	const script = `setsid sh -c 'trap "sleep 0.1; echo tidied; exit" TERM; sleep 600 & : >trapped; wait' &
		trap '' TERM; until [ -e trapped ]; do sleep 0.01; done; : >ready; exec sleep 600`
	rig.WithLimit(t, func(limit time.Duration) bool {
		w := rig.New(t)
		result := w.Sh(script, "--timeout", limit.String()).Exits(124)
		if !w.Exists("ready") {
			return false
		}
		result.Prints("tidied\n")
		return true
	})
}

// orphanScript leaves a process that only KILL ends, and waits for the end of its input.
const orphanScript = `(trap '' TERM HUP; setsid sleep 600 &); echo ready; read line`

// processCount counts the mounter, bubblewrap, PID 1, the shell and its orphan.
func processCount() int {
	if rig.HasLayers() {
		return 5
	}
	return 4
}

func inProcessTable(pid int) bool { return rig.ProcessState(pid) != "" }

// withOrphan runs orphanScript. It returns every process, unless the sandbox has ended already.
func withOrphan(t *testing.T, flags ...string) (running *rig.Running, stdin io.Closer, processes []int) {
	t.Helper()
	w := rig.New(t)
	cmd := w.Cmd(append(flags, "-c", orphanScript)...)
	stdin, err := cmd.StdinPipe()
	rig.Must(t, err)
	if running = w.Launch(cmd); running.Line() == "ready" {
		processes = rig.Descendants(cmd.Process.Pid)
	}
	return running, stdin, processes
}

func TestNothingSurvivesTheExit(t *testing.T) {
	t.Parallel()
	running, stdin, processes := withOrphan(t)
	rig.Must(t, stdin.Close())
	if running.Wait().Exits(1); len(processes) != processCount() || slices.ContainsFunc(processes, inProcessTable) {
		t.Errorf("want %d processes, all gone: %v", processCount(), processes)
	}
}

func TestNothingSurvivesATimeout(t *testing.T) {
	t.Parallel()
	rig.WithLimit(t, func(limit time.Duration) bool {
		running, _, processes := withOrphan(t, "--timeout", limit.String())
		if running.Wait().Exits(124); slices.ContainsFunc(processes, inProcessTable) {
			t.Errorf("some of %v are left", processes)
		}
		return len(processes) == processCount()
	})
}

func TestNothingSurvivesSIGKILL(t *testing.T) {
	t.Parallel()
	running, _, processes := withOrphan(t)
	rig.Must(t, running.Process.Kill())
	if running.Wait().Exits(-1); len(processes) != processCount() {
		t.Fatalf("the processes were %v", processes)
	}
	// A killed airlock cannot reap: that falls to the host's init.
	rig.Eventually(t, "all are dead", func() bool {
		return !slices.ContainsFunc(processes, func(pid int) bool { return inProcessTable(pid) && rig.ProcessState(pid) != "Z" })
	})
}

func TestOrphansAreReaped(t *testing.T) {
	t.Parallel()
	rig.New(t).Sh(`pid=$(sh -c 'true & echo $!'); while [ -e /proc/$pid ]; do sleep 0.01; done; echo reaped`).OK().Prints("reaped\n")
}

func TestPID1IgnoresSignalsFromInside(t *testing.T) {
	t.Parallel()
	rig.New(t).Sh(`for n in $(seq 64); do kill -$n 1; done 2>/dev/null; sleep 0.1; probe tcp 1; exit 3`).Exits(3).Prints("ECONNREFUSED\n").Quiet()
}
