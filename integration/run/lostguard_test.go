//go:build linux

package run_test

import (
	"encoding/json"
	"io"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

// suspendedRun is a run whose airlock is stopped, and whose command waits for a line.
type suspendedRun struct {
	*rig.Running
	world *rig.World
	input io.WriteCloser
	pid1  int
}

// suspend keeps airlock from polling, so that no test here depends on when it does.
func suspend(t *testing.T, script string, flags ...string) suspendedRun {
	t.Helper()
	t.Parallel()
	w := rig.New(t)
	w.Host(`mkdir sub; echo old | tee .env sub/.env guarded ~/hidden; echo registry=https://example.com >~/.npmrc`)
	cmd := w.Cmd(slices.Concat([]string{
		"run", "--report", w.Outside + "/report", "--hide", ".env", "--hide", "sub/.env", "--hide", "~/hidden", "--read", "guarded",
	}, flags, []string{"-c", "echo ready; read _; " + script})...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // An orphaned group would ignore TSTP.
	input, err := cmd.StdinPipe()
	rig.Must(t, err)
	run := w.Start(cmd)
	inside := rig.Descendants(run.Process.Pid) // bubblewrap, PID 1, the command
	rig.Must(t, run.Process.Signal(unix.SIGTSTP))
	rig.Eventually(t, "airlock has stopped", func() bool { return rig.ProcessState(run.Process.Pid) == "T" })
	rig.Eventually(t, "the command has stopped", func() bool { return rig.ProcessState(inside[2]) == "T" })
	rig.Must(t, unix.Kill(inside[2], unix.SIGCONT)) // As a timer of its own could.
	return suspendedRun{run, w, input, inside[1]}
}

// finish waits for the sandbox's end, and only then continues airlock.
func (r suspendedRun) finish() (rig.Result, outer.Result) {
	t := r.world.T
	t.Helper()
	rig.Eventually(t, "the sandbox has ended", func() bool { return gone(r.pid1) })
	rig.Must(t, r.Process.Signal(unix.SIGCONT))
	result := r.Wait()
	var report outer.Result
	rig.Must(t, json.Unmarshal([]byte(r.world.Read(r.world.Outside+"/report")), &report))
	return result, report
}

func (r suspendedRun) isStoppedFor(cause string) {
	r.world.T.Helper()
	result, report := r.finish()
	if result.Exits(125).Says(cause); report.Error.Code != outer.ErrProtectionLost || !report.Started {
		r.world.T.Errorf("the report is %+v", report)
	}
}

// losses are changes on the host, each with a command's attempt to cover it up.
var losses = map[string]struct{ host, command, cause string }{
	"hidden file replaced":        {"echo new >new; mv new .env", "cat .env", "/.env"},
	"and renamed away":            {"echo new >new; mv new .env", "mv .env loot", "/.env"},
	"made again and removed":      {"rm .env; echo new >.env", "rm .env", "/.env"},
	"its folder made again":       {"rm -r sub; mkdir sub; echo new >sub/.env", "rm -r sub", "/sub/.env"},
	"hidden in the home folder":   {"echo new >~/new; mv ~/new ~/hidden", "cat ~/hidden", "/hidden"},
	"read-only file replaced":     {"echo new >new; mv new guarded", "echo mine >guarded", "/guarded"},
	"read-only file linked back":  {"ln guarded copy; rm guarded; mv copy guarded", "echo mine >guarded", "/guarded"},
	"a store appears":             {"mkdir ~/.aws; echo key >~/.aws/credentials", "cat ~/.aws/credentials", "/.aws"},
	"settings are given a secret": {"echo //example.com/:_authToken=secret >>~/.npmrc", "cat ~/.npmrc", "/.npmrc"},
}

func TestALostGuardIsNoticedAtExit(t *testing.T) {
	t.Parallel()
	for name, loss := range losses {
		t.Run(name, func(t *testing.T) {
			r := suspend(t, loss.command)
			r.world.Host(loss.host)
			rig.Must(t, r.input.Close())
			r.isStoppedFor(loss.cause)
		})
	}
}

func TestNothingRunsOnWhileAirlockIsSuspended(t *testing.T) {
	t.Parallel()
	for name, loss := range losses {
		for _, flags := range [][]string{nil, {"--no-proc"}} {
			t.Run(name+strings.Join(flags, ""), func(t *testing.T) {
				r := suspend(t, loss.command+"; sleep 300", flags...)
				r.world.Host(loss.host)
				rig.Must(t, r.input.Close())
				r.isStoppedFor(loss.cause)
			})
		}
	}
}

func TestRemovingAHiddenFileIsHarmless(t *testing.T) {
	// The sleep outlasts the silence after which PID 1 looks for itself.
	r := suspend(t, "sleep 1; echo finished")
	r.world.Host("rm .env sub/.env ~/hidden")
	rig.Must(t, r.input.Close())
	result, _ := r.finish()
	result.OK().Prints("finished\n").Quiet()
}

func TestRemovingAHiddenFilesFolderIsHarmless(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("sub/.env", "old")
	run := w.Start(w.Cmd("run", "--hide", "sub/.env", "-c", "echo ready; while [ -e sub ]; do :; done; touch other; echo finished"))
	w.Host("rm -r sub")
	run.Wait().OK().Prints("finished\n").Quiet()
}

func TestAReplacedHistoryIsToldAndStopsNothing(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	history := w.Write(w.Home+"/.bash_history", "old")
	run := w.Start(w.Cmd("run", "-c", "echo ready; until [ -r ~/.bash_history ]; do :; done"))
	w.Host("echo new >~/new; mv ~/new " + history)
	run.Wait().OK().Says("warning: the host wrote " + history)
}

func TestACommandMayCloseTheFolderOfAProtectedFile(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Host("mkdir sub; touch sub/hidden sub/guarded")
	w.Sh("chmod 0 sub", "--hide", "sub/hidden", "--read", "sub/guarded").OK()
}
