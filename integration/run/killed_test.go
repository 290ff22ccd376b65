//go:build linux

package run_test

import (
	"io"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
)

func gone(pid int) bool { state := rig.ProcessState(pid); return state == "" || state == "Z" }

// heldAfterFork starts airlock with a bubblewrap that pauses between its fork
// and letting its child go on. It returns both their ids, and what ends the pause.
func heldAfterFork(t *testing.T, w *rig.World) (run *rig.Running, parent, child int, resume func()) {
	t.Helper()
	w.Host(`mkfifo "$OUTSIDE/gate"`)
	bwrap := wrapper(t, w, "held", `case $1 in --help|--version) ;; *)
		echo $$ >`+w.Outside+`/pid; exec 8>`+w.Outside+`/info 9<>`+w.Outside+`/gate; set -- --info-fd 8 --userns-block-fd 9 "$@"; esac`)
	run = w.Start(w.Program("sh", "-c", `echo ready; exec airlock run --bwrap "$0" -- echo ran`, bwrap))
	rig.Eventually(t, "bubblewrap has forked", func() bool { return w.Exists(w.Outside+"/info") && w.Read(w.Outside+"/info") != "" })
	parent, err := strconv.Atoi(strings.TrimSpace(w.Read(w.Outside + "/pid")))
	rig.Must(t, err)
	gate, err := os.OpenFile(w.Outside+"/gate", os.O_RDWR, 0)
	rig.Must(t, err)
	child = rig.Descendants(parent)[0]
	t.Cleanup(func() {
		if _ = gate.Close(); t.Failed() && !gone(child) {
			_ = unix.Kill(child, unix.SIGKILL)
		}
	})
	return run, parent, child, func() {
		_, err := gate.WriteString("x")
		rig.Must(t, err)
	}
}

func TestBubblewrapKilledAfterItsFork(t *testing.T) {
	t.Parallel()
	run, parent, child, _ := heldAfterFork(t, rig.New(t))
	rig.Must(t, unix.Kill(parent, unix.SIGKILL))
	rig.Eventually(t, "bubblewrap's child is gone", func() bool { return gone(child) })
	run.Wait().Refused("bubblewrap")
}

func TestASignalEndsAStuckStart(t *testing.T) {
	t.Parallel()
	run, _, child, _ := heldAfterFork(t, rig.New(t))
	rig.Must(t, run.Process.Signal(unix.SIGTERM))
	run.Wait().Exits(143).Prints("")
	rig.Eventually(t, "bubblewrap's child is gone", func() bool { return gone(child) })
}

func TestAirlockKilledAsItStartsLeavesNothing(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Sh("true").OK()
	began := time.Now()
	w.Sh("true").OK()
	const rounds = 100
	step := time.Since(began) / rounds
	for round := range rounds {
		ours, theirs, err := os.Pipe()
		rig.Must(t, err)
		cmd := w.Cmd("run", "--", "sleep", "300")
		cmd.Stdout = theirs
		rig.Must(t, cmd.Start())
		rig.Must(t, theirs.Close())
		time.Sleep(step * time.Duration(round)) // This spreads the kills over a start.
		rig.Must(t, cmd.Process.Kill())
		_ = cmd.Wait()
		rig.Must(t, ours.SetDeadline(time.Now().Add(time.Minute)))
		if _, err := io.ReadAll(ours); err != nil {
			t.Fatalf("in round %d, something still holds the caller's pipe: %v", round, err)
		}
		rig.Must(t, ours.Close())
	}
}

func TestAStalledSandboxStillDiesWithAirlock(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	run := w.Start(w.Cmd("run", "-c", "echo ready; exec sleep 300"))
	inside := rig.Descendants(run.Process.Pid) // bubblewrap, PID 1, the command
	rig.Must(t, unix.Kill(inside[1], unix.SIGSTOP))
	rig.Eventually(t, "PID 1 has stopped", func() bool { return rig.ProcessState(inside[1]) == "T" })
	rig.Must(t, run.Process.Kill())
	for _, pid := range inside {
		rig.Eventually(t, "all inside is gone", func() bool { return gone(pid) })
	}
}

func TestAirlockKilledJustAfterBubblewrapsFork(t *testing.T) {
	t.Parallel()
	run, parent, child, resume := heldAfterFork(t, rig.New(t))
	rig.Must(t, run.Process.Kill())
	rig.Eventually(t, "airlock is gone", func() bool { return gone(run.Process.Pid) })
	resume()
	rig.Eventually(t, "bubblewrap is gone", func() bool { return gone(parent) && gone(child) })
}
