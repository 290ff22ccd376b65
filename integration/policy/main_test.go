//go:build linux

// Package policy_test covers what a policy does to files: profiles, rules, git, placeholders and pins.
package policy_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// world starts a parallel test, in a World that the script has furnished.
func world(t *testing.T, script string) *rig.World {
	t.Helper()
	t.Parallel()
	w := rig.New(t)
	w.Host(script)
	return w
}

// expect makes system calls in one sandbox. Each line is a probe's arguments
// and then its result, such as "write .git/config EROFS".
func expect(w *rig.World, lines string, flags ...string) {
	w.T.Helper()
	script, want := probes(lines)
	w.Sh(script, flags...).OK().Prints(want)
}

func probes(lines string) (script, want string) {
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		line = strings.TrimSpace(line)
		call := line[:strings.LastIndexByte(line, ' ')]
		script += "printf '%s ' '" + call + "'; probe " + call + "\n"
		want += line + "\n"
	}
	return script, want
}

// strict is the strict profile with the probe in it, and more flags.
func strict(flags ...string) []string {
	return append([]string{"--profile", "strict", "--mount", rig.Bin("probe") + ":/probes/probe", "--env", "PATH=/probes:/usr/bin:/bin"}, flags...)
}

// warnings runs a script that must succeed, and returns its report's warnings.
func warnings(w *rig.World, script string, flags ...string) string {
	w.T.Helper()
	result, report := w.Report(slices.Concat([]string{"run"}, flags, []string{"-c", script})...)
	result.OK()
	return strings.Join(report.Warnings, "\n")
}

// refusal checks that a run is refused with the code, and a message with each part.
func refusal(w *rig.World, flags []string, code string, parts ...string) {
	w.T.Helper()
	result, report := w.Report(slices.Concat([]string{"run"}, flags, []string{"-c", "echo ran"})...)
	result.Refused(parts...)
	same(w, string(report.Error.Code), code)
}

// pause starts a sandbox that runs the script once the returned function is called.
func pause(w *rig.World, script string, flags ...string) (*rig.Running, func() rig.Result) {
	w.T.Helper()
	cmd := w.Cmd(slices.Concat([]string{"run"}, flags, []string{"-c", "echo ready; read _\n" + script})...)
	in, err := cmd.StdinPipe()
	rig.Must(w.T, err)
	running := w.Start(cmd)
	return running, func() rig.Result {
		_ = in.Close()
		return running.Wait()
	}
}

// underTmp returns a new folder in the host's /tmp, which sandboxes replace.
func underTmp(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "airlock-policy-")
	rig.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func tree(w *rig.World, dir string) string {
	w.T.Helper()
	return w.Host("cd " + dir + "; find . -printf '%p %y %m\\n' | sort")
}

func same(w *rig.World, got, want string) {
	w.T.Helper()
	if got != want {
		w.T.Fatalf("got:\n%s\nwant:\n%s", got, want)
	}
}

func has(w *rig.World, text string, parts ...string) {
	w.T.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.T.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

func flags(line string) []string { return strings.Fields(line) }
