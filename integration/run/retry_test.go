//go:build linux

package run_test

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

// disturbing returns a bubblewrap that first runs change on the host, on its first few starts.
func disturbing(t *testing.T, w *rig.World, times, change string) string {
	t.Helper()
	log := w.Write(w.Outside+"/starts", "")
	return wrapper(t, w, "disturbing", `case $1 in --help|--version) ;; *)
		echo >>`+log+`; [ $(wc -l <`+log+`) -gt `+times+` ] || (cd `+w.Workspace+`; `+change+`); esac`)
}

// afterSurvey keeps bubblewrap from being started early, when its change could come before anything is recorded.
const afterSurvey = "--unix-sockets=any"

func starts(w *rig.World) int { return strings.Count(w.Read(w.Outside+"/starts"), "\n") }

func TestAStartThatTheHostDisturbsIsPlannedAgain(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]string{
		"hidden file saved":    "echo new >new; mv new .env",
		"read-only file saved": "echo new >new; mv new .mcp.json",
		"repository removed":   "rm -rf child",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := rig.New(t)
			w.Host("echo old >.env; echo old >.mcp.json; git init -q child")
			cmd := w.Cmd("run", afterSurvey, "--hide", ".env", "--bwrap", disturbing(t, w, "1", change), "-c", "cat >>ran; ! cat .env")
			cmd.Stdin = strings.NewReader("once\n")
			if w.Finish(cmd).OK().Prints(""); w.Read("ran") != "once\n" || starts(w) != 2 {
				t.Errorf("after %d starts, the command wrote %q", starts(w), w.Read("ran"))
			}
		})
	}
}

func TestANamedStartIsPlannedAgainToo(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write(".env", "old")
	t.Cleanup(func() { w.Run("stop", "box") })
	w.Run("start", afterSurvey, "--hide", ".env", "--bwrap", disturbing(t, w, "2", "echo new >new; mv new .env"), "box").OK()
	w.Run("exec", "box", "-c", "echo ran; ! cat .env").OK().Prints("ran\n")
}

func TestStartsAreBounded(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write(".env", "old")
	result, report := w.Report("run", afterSurvey, "--hide", ".env", "--bwrap", disturbing(t, w, "99", "echo new >new; mv new .env"), "--", "echo", "ran")
	if result.Refused("the host kept changing", ".env"); report.Started || report.Error.Code != outer.ErrPathReplaced || starts(w) != 5 {
		t.Errorf("after %d starts, the report is %+v", starts(w), report)
	}
}

func TestAReplacedGrantIsNotLookedAtAgain(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	granted := w.Outside + "/granted"
	w.Host("mkdir " + granted)
	w.Sh("echo ran", afterSurvey, "--write", granted, "--bwrap", disturbing(t, w, "1", "rmdir "+granted+"; mkdir "+granted)).Refused(granted)
	if starts(w) != 1 {
		t.Errorf("bubblewrap was started %d times", starts(w))
	}
}

func TestTheTimeoutCoversThePreparation(t *testing.T) {
	t.Parallel()
	rig.OnlyNative(t)
	w := rig.New(t)
	result, report := w.Report("run", "--timeout", "100ms", "--bwrap", wrapper(t, w, "slow", "exec sleep 600"), "--", "echo", "ran")
	if result.Exits(124).Prints(""); report.Started || report.Status != outer.StatusTimedOut || report.Error != nil {
		t.Errorf("the report is %+v", report)
	}
}

func TestASignalEndsThePreparation(t *testing.T) {
	t.Parallel()
	rig.OnlyNative(t)
	w := rig.New(t)
	cmd := w.Cmd("run", "--bwrap", wrapper(t, w, "slow", "touch "+w.Outside+"/asked; exec sleep 600"), "--", "true")
	rig.Must(t, cmd.Start())
	rig.Eventually(t, "airlock waits for bubblewrap", func() bool { return w.Exists(w.Outside + "/asked") })
	rig.Must(t, cmd.Process.Signal(unix.SIGTERM))
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 143 {
		t.Errorf("airlock ended with %v", cmd.ProcessState)
	}
}
