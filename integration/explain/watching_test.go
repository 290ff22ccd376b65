//go:build linux

package explain_test

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func hasLine(text, line string) bool { return slices.Contains(strings.Split(text, "\n"), line) }

func TestCleanBuildHasNoDenials(t *testing.T) {
	t.Parallel()
	rig.Need(t, "gcc")
	for _, profile := range []string{"workspace", "strict"} {
		w := newWorld(t)
		w.Write("a.c", "#include <stdio.h>\nint main(void) { puts(\"built\"); }\n")
		result, report := explained(w, `mkdir -p "$PWD/out/bin" && gcc -o out/bin/a a.c && out/bin/a >/dev/stdout && t=$(mktemp -d) &&
			ln -s "$OUTSIDE" out/link && cp -a out "$t" && chmod 700 . /tmp && touch . && mv out old && rm -r old "$t" && echo >/dev/null && echo >/dev/shm/f`, "--profile", profile, "--env", "OUTSIDE")
		wantNone(t, result.OK().Prints("built\n"), report)
	}
}

func TestWatchingChangesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Host("mkdir ~/.ssh")
	script := expand(w, `exec 2>&1; probe write $O/f; probe list ~/.ssh; probe write f; probe rename f $O/f; probe tcp 9; probe unix $O/s; probe unix @s
		probe datagram $O/s; mkfifo /tmp/p; echo through >/tmp/p & cat /tmp/p; ls /proc/self/fd; env | sort; exit 7`)
	for _, flags := range [][]string{nil, {"--unix-sockets", "none"}} {
		plain, unwatched := w.Report(slices.Concat([]string{"run"}, flags, []string{"-c", script})...)
		if plain.Exits(7).Quiet(); len(unwatched.Observed)+len(unwatched.Denials) != 0 {
			t.Errorf("without --explain: observed %q, denials %+v", unwatched.Observed, unwatched.Denials)
		}
		watched, _ := explained(w, script, flags...)
		watched.Exits(7).Prints(plain.Stdout).Says("denied write", "denied read")
	}
}

func TestCountsAndLimit(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	result, report := explained(w, expand(w, `exec 2>&-; for i in 0 0 0 $(seq 1199); do true >$O/$i; done; true`))
	result.OK().Says(", and 999 more in that folder; allow with --write "+w.Outside+"\n", "and 200 more denials")
	if len(report.Denials) != 1000 || report.DenialsOmitted != 200 || report.Denials[0].Count != 3 {
		t.Errorf("%d denials and %d omitted; the first is %+v", len(report.Denials), report.DenialsOmitted, report.Denials[0])
	}
}

func TestControlBytesAreEscaped(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	result, report := explained(w, expand(w, "probe write '$O/\x1b[2J\nx'"))
	if result.Says("denied write"); strings.Contains(result.Stderr, "\x1b") || report.Denials[0].Target != w.Outside+"/\x1b[2J\nx" {
		t.Errorf("got %+v:\n%v", report.Denials, result)
	}
}

func TestUnavailableIsSaid(t *testing.T) {
	t.Parallel()
	check := func(t *testing.T, flags ...string) {
		w := newWorld(t)
		result, report := explained(w, expand(w, "probe write $O/f; probe unix $O/s"), append(flags, "--unix-sockets", "none")...)
		const warning = "--explain cannot watch the command"
		result.OK().Prints("EROFS\nEPERM\n").Says("airlock: " + warning)
		if len(report.Observed) != 0 || !strings.Contains(strings.Join(report.Warnings, "\n"), warning) {
			t.Errorf("observed %q, warnings %q", report.Observed, report.Warnings)
		}
	}
	t.Run("no proc", func(t *testing.T) { check(t, "--no-proc") })
	t.Run("no listener", func(t *testing.T) {
		runtime.LockOSThread() // For good: the filter ends with the thread.
		rig.Must(t, rig.RefuseCalls(rig.Refusal{Number: unix.SYS_SECCOMP, Bits: unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, Errno: unix.EBUSY}))
		check(t)
	})
}

func TestEachExecHasItsOwnDenials(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("start", "--explain", "watched").OK()
	t.Cleanup(func() { w.Run("stop", "watched").OK() })
	exec := func(script string) (rig.Result, *outer.Result) {
		return w.Report("exec", "watched", "-c", expand(w, script))
	}
	// This one is denied something while another runs.
	exec("mkfifo /tmp/go /tmp/done")
	slow := w.Start(w.Cmd("exec", "watched", "-c", expand(w, "echo ready; cat /tmp/go; probe write $O/slow; echo >/tmp/done")))
	result, report := exec("echo >/tmp/go; cat /tmp/done; (probe write $O/quick)")
	if result.OK().Says("denied write " + w.Outside + "/quick"); len(report.Denials) != 1 {
		t.Errorf("want one denial, not %+v", report.Denials)
	}
	if first := slow.Wait().OK().Says("denied write " + w.Outside + "/slow"); strings.Contains(first.Stderr, "quick") {
		t.Errorf("it has another command's denial:\n%v", first)
	}
	result, report = exec("true")
	wantNone(t, result.OK(), report)
}
