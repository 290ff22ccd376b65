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
	world         *rig.World
	input         io.WriteCloser
	pid1, command int
}

// suspend keeps airlock from polling, so that no test here depends on when it does.
func suspend(t *testing.T, script string, flags ...string) suspendedRun {
	t.Helper()
	return suspendAfter(t, ":", script, flags...)
}

// suspendAfter lets the host act while airlock still runs.
func suspendAfter(t *testing.T, host, script string, flags ...string) suspendedRun {
	t.Helper()
	r := suspendAll(t, host, script, flags...)
	rig.Must(t, unix.Kill(r.command, unix.SIGCONT)) // As a timer of its own could.
	return r
}

// suspendAll leaves the command stopped too, as Ctrl-Z does.
func suspendAll(t *testing.T, host, script string, flags ...string) suspendedRun {
	t.Helper()
	t.Parallel()
	w := rig.New(t)
	w.Host(`mkdir sub; echo old | tee .env sub/.env guarded ~/hidden $OUTSIDE/hidden; echo registry=https://example.com >~/.npmrc`)
	cmd := w.Cmd(slices.Concat([]string{
		"run", "--report", w.Outside + "/report", "--hide", ".env", "--hide", "sub/.env", "--hide", "~/hidden", "--read", "guarded",
	}, flags, []string{"-c", "echo ready; read _; " + script})...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // An orphaned group would ignore TSTP.
	input, err := cmd.StdinPipe()
	rig.Must(t, err)
	run := w.Start(cmd)
	w.Host(host)
	inside := rig.Descendants(run.Process.Pid)
	if hasMounter() {
		inside = inside[1:] // That leaves bubblewrap, PID 1 and the command.
	}
	rig.Must(t, run.Process.Signal(unix.SIGTSTP))
	rig.Eventually(t, "airlock has stopped", func() bool { return rig.ProcessState(run.Process.Pid) == "T" })
	rig.Eventually(t, "the command has stopped", func() bool { return rig.ProcessState(inside[2]) == "T" })
	return suspendedRun{run, w, input, inside[1], inside[2]}
}

func hasMounter() bool { return rig.Current() != rig.OldKernel }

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

// loss is a change on the host, with a command's attempt to use it or to cover it up.
type loss struct {
	host, command, cause string
	flags                []string
	// With the mounter, one that is restorable stops nothing, and one in the home is no loss at all.
	restorable, inHome bool
}

var losses = map[string]loss{
	"hidden file replaced":        {host: "echo new >new; mv new .env", command: "cat .env", cause: "/.env", restorable: true},
	"and renamed away":            {host: "echo new >new; mv new .env", command: "mv .env loot", cause: "/.env"},
	"made again and removed":      {host: "rm .env; echo new >.env", command: "rm .env", cause: "/.env", restorable: true},
	"its folder made again":       {host: "rm -r sub; mkdir sub; echo new >sub/.env", command: "rm -r sub", cause: "/sub/.env", restorable: true},
	"hidden outside":              {host: "cd $OUTSIDE; echo new >new; mv new hidden", command: ":", cause: "/hidden", restorable: true, flags: []string{"--hide", "../outside/hidden"}},
	"read-only file replaced":     {host: "echo new >new; mv new guarded", command: "echo mine >guarded", cause: "/guarded", restorable: true},
	"read-only file linked back":  {host: "ln guarded copy; rm guarded; mv copy guarded", command: "echo mine >guarded", cause: "/guarded", restorable: true},
	"hidden in the home folder":   {host: "echo new >~/new; mv ~/new ~/hidden", command: "cat ~/hidden", cause: "/hidden", inHome: true},
	"a store appears":             {host: "mkdir ~/.aws; echo key >~/.aws/credentials", command: "cat ~/.aws/credentials", cause: "/.aws", inHome: true},
	"settings are given a secret": {host: "echo //example.com/:_authToken=secret >>~/.npmrc", command: "cat ~/.npmrc", cause: "/.npmrc", inHome: true},
}

func TestALostGuardIsNoticedAtExit(t *testing.T) {
	t.Parallel()
	for name, loss := range losses {
		if loss.inHome && hasMounter() {
			continue
		}
		t.Run(name, func(t *testing.T) {
			r := suspend(t, loss.command, loss.flags...)
			r.world.Host(loss.host)
			rig.Must(t, r.input.Close())
			if !loss.restorable || !hasMounter() {
				r.isStoppedFor(loss.cause)
				return
			}
			result, report := r.finish()
			if result.Says("warning: ", loss.cause+" was replaced"); !report.Started {
				t.Errorf("the report is %+v", report)
			}
			if report.Error != nil { // On a slow host, PID 1 looks before the command ends.
				result.Says("while airlock was suspended")
			}
		})
	}
}

func TestNothingRunsOnWhileAirlockIsSuspended(t *testing.T) {
	t.Parallel()
	for name, loss := range losses {
		if loss.inHome && hasMounter() {
			continue
		}
		for _, flags := range [][]string{nil, {"--no-proc"}} {
			t.Run(name+strings.Join(flags, ""), func(t *testing.T) {
				r := suspend(t, loss.command+"; while sleep 0.05; do :; done", slices.Concat(flags, loss.flags)...)
				r.world.Host(loss.host)
				rig.Must(t, r.input.Close())
				r.isStoppedFor(loss.cause)
			})
		}
	}
}

func TestWhatWasRestoredOrIsGoneOutlastsASuspension(t *testing.T) {
	if !hasMounter() {
		t.Skip("only the mounter restores a guard")
	}
	const host = "echo new >new; mv new .env; echo new >new; mv new guarded; rm sub/.env"
	// The sleep outlasts the silence after which PID 1 looks for itself.
	r := suspendAfter(t, host, "touch other; sleep 1; probe read .env; probe write guarded")
	rig.Must(t, r.input.Close())
	result, _ := r.finish()
	result.OK().Prints("EACCES\nEROFS\n").Says("/.env was replaced", "/guarded was replaced")
}

func TestTheHostMaySaveWhileAllIsSuspended(t *testing.T) {
	if !hasMounter() {
		t.Skip("only the mounter restores a guard")
	}
	r := suspendAll(t, ":", "probe read .env; probe write guarded")
	// The sleep outlasts the silence after which PID 1 looks for itself.
	r.world.Host("echo new >new; mv new .env; echo new >new; mv new guarded; sleep 1")
	rig.Must(t, r.input.Close())
	rig.Must(t, r.Process.Signal(unix.SIGCONT))
	r.Wait().OK().Prints("EACCES\nEROFS\n").Says("/.env was replaced", "/guarded was replaced")
}

func TestAFolderThatCannotBeWatchedStopsTheSandbox(t *testing.T) {
	t.Parallel()
	if !hasMounter() || rig.IsRoot() {
		t.Skip("this needs the mounter, and a user whom a mode bars")
	}
	for _, mode := range []string{"0", "300"} {
		w := rig.New(t)
		w.Write("sub/.env", "old")
		run := w.Start(w.Cmd("run", "--hide", "sub/.env", "-c", "echo ready; until [ -e go ]; do sleep 0.02; done; mkdir -m "+mode+" sub; sleep 300"))
		w.Host("rm -r sub; sleep 0.3; touch go")
		run.Wait().Exits(125).Says("/sub/.env", "the sandbox was stopped")
	}
}

func TestAnotherFolderInTheHomesPlaceStopsTheSandbox(t *testing.T) {
	t.Parallel()
	rig.OnlyLayers(t)
	w := rig.New(t)
	w.Write(w.Home+"/.aws/credentials", "old")
	run := w.Start(w.Cmd("run", "--workspace", w.Outside, "-c", "echo ready; sleep 300"))
	w.Host(`mv "$HOME" "$HOME.old"; mkdir -p ~/.aws; echo new >~/.aws/credentials`)
	run.Wait().Exits(125).Says(w.Home, "the sandbox was stopped")
}

func TestTheHostMayClearACacheOutsideTheHome(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Env = append(w.Env, "GOMODCACHE="+w.Outside+"/mod")
	w.Host("mkdir $GOMODCACHE")
	run := w.Start(w.Cmd("run", "-c", "echo ready; until [ -e done ]; do sleep 0.02; done"))
	w.Host("rm -r $GOMODCACHE; mkdir $GOMODCACHE; touch done")
	run.Wait().OK().Quiet()
}

func TestAPointerThatReturnsToAClosedSubmoduleStopsTheSandbox(t *testing.T) {
	t.Parallel()
	rig.OnlyLayers(t)
	w := rig.New(t)
	w.Host(project)
	run := w.Start(w.Cmd("run", "-c", "cd lib; echo ready; while [ -w $PWD ]; do sleep 0.02; done; touch ../closed; sleep 300"))
	w.Host("cp lib/.git saved; rm lib/.git; until [ -e closed ]; do sleep 0.02; done; mv saved lib/.git")
	run.Wait().Exits(125).Says("/lib/.git", "came back")
}

// The command acts while airlock is stopped, and so always wins the race.
func TestInterferenceStopsTheSandbox(t *testing.T) {
	t.Parallel()
	if !hasMounter() {
		t.Skip("without the mounter, the host's act alone stops it")
	}
	const secret, settings = "echo new >new; mv new .env", "echo new >new; mv new guarded"
	for name, c := range map[string]loss{
		"a secret is renamed":        {host: secret, command: "mv .env loot", cause: "was renamed"},
		"twice":                      {host: secret, command: "mv .env a; mv a b", cause: "was renamed"},
		"into another folder":        {host: secret, command: "mkdir far; mv .env far/", cause: "was renamed"},
		"and a decoy is left":        {host: secret, command: "mv .env loot; touch .env", cause: "was renamed"},
		"with its new folder":        {host: "rm -r sub; mkdir sub; echo new >sub/.env", command: "mv sub loot", cause: "was renamed"},
		"a secret is linked":         {host: secret, command: "ln .env loot", cause: "second hard link"},
		"a read-only file is linked": {host: settings, command: "ln guarded mine", cause: "second hard link"},
		"it is kept open":            {host: settings, command: "exec 3>>guarded", cause: "still open for writing"},
		"a symlink takes its place":  {host: settings, command: "ln -sf mine guarded", cause: "a symlink took its place"},
		"a folder does":              {host: "rm guarded", command: "mkdir guarded", cause: "another type of file"},
		"its folder is closed":       {host: "echo new >new; mv new sub/.env", command: "chmod 0 sub", cause: "/sub/.env"},
		"events are lost": {
			host: secret, cause: "inotify could not follow",
			command: `i=$(cat /proc/sys/fs/inotify/max_queued_events); seq $((i + 1)) | xargs touch`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			if name == "its folder is closed" && rig.IsRoot() {
				t.Skip("no mode bars root")
			}
			r := suspend(t, c.command+"; touch done; sleep 300")
			r.world.Host(c.host)
			rig.Must(t, r.input.Close())
			rig.Eventually(t, "the command has acted", func() bool { return r.world.Exists("done") || gone(r.pid1) })
			ended := gone(r.pid1) // On a slow host, PID 1 looks first.
			rig.Must(t, r.Process.Signal(unix.SIGCONT))
			result := r.Wait().Exits(125).Says("the sandbox was stopped")
			if !ended && !strings.Contains(result.Stderr, "while airlock was suspended") {
				result.Says(c.cause)
			}
		})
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
	if hasMounter() {
		t.Skip("a layer keeps it hidden")
	}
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
