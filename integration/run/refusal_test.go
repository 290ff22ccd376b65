//go:build linux

package run_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

// refused runs a command that would leave a mark, and checks the refusal, its report and that there is no mark.
func refused(t *testing.T, w *rig.World, code outer.Code, flags []string, parts ...string) {
	t.Helper()
	result, report := w.Report(slices.Concat([]string{"run"}, flags, []string{"-c", "touch " + w.Path("started")})...)
	result.Refused(parts...)
	if report.Status != outer.StatusRefused || report.ExitCode != 125 || report.Error.Code != code || report.Error.Hint == "" {
		t.Errorf("%q: the report is %+v with %+v", flags, report, report.Error)
	}
	if w.Exists("started") {
		t.Errorf("%q: the command ran", flags)
	}
}

func TestBadInput(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Write("file", "")
	for _, row := range []struct {
		flags string
		code  outer.Code
		says  string
	}{
		{"--wirte x", outer.ErrPolicyInvalid, "did you mean --write?"},
		{"--net all", outer.ErrPolicyInvalid, "all"},
		{"--timeout soon", outer.ErrPolicyInvalid, "soon"},
		{"--keep-fd 2", outer.ErrPolicyInvalid, "keep-fd"},
		{"--env =x", outer.ErrPolicyInvalid, "env"},
		{"--no-proc=perhaps", outer.ErrPolicyInvalid, "perhaps"},
		{"--chdir absent", outer.ErrPolicyInvalid, "cannot start in " + w.Path("absent")},
		{"--workspace file", outer.ErrPolicyInvalid, "not a folder"},
		{"--write /proc/sys", outer.ErrPolicyInvalid, "/proc"},
		{"--allow-socket file", outer.ErrPolicyInvalid, "no socket"},
		{"--allow-socket file --unix-sockets none", outer.ErrPolicyInvalid, "none"},
		{"--policy absent.json", outer.ErrPolicyInvalid, "absent.json"},
		{"--write gone", outer.ErrPathVanished, "failed to provide writable sandbox path " + w.Path("gone") + ": it no longer exists"},
		{"--write \x1b[31m", outer.ErrPathVanished, `\x1b[31m`},
		{"--bwrap /absent", outer.ErrBwrapUnusable, "/absent"},
		{"--bwrap /etc/passwd", outer.ErrBwrapUnusable, "permission denied"},
		{"--bwrap /bin/true", outer.ErrBwrapUnusable, "--as-pid-1"},
	} {
		refused(t, w, row.code, strings.Fields(row.flags), row.says)
	}
	if w.Exists("gone") {
		t.Error("a vanished path was made again")
	}
	w.Run().Refused("no command")
	w.Run("run").Refused("no command")
	w.Run("docter").Refused("airlock doctor")
	w.Run("-c", "true", "--", "true").Refused("not both")
	w.Run(append([]string{"--", "true"}, slices.Repeat([]string{strings.Repeat("x", 100_000)}, 11)...)...).Refused("1 MiB")
}

func TestReportFile(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Sh("probe write report; probe remove report", "--report", "report").OK().Prints("EROFS\nEBUSY\n")
	var fields map[string]any
	rig.Must(t, json.Unmarshal([]byte(w.Read("report")), &fields))
	for _, name := range []string{"version", "status", "exit_code", "duration_ms", "protections", "policy_sources", "env_dropped", "warnings", "observed", "denials"} {
		if fields[name] == nil {
			t.Errorf("the report lacks %s: %v", name, fields)
		}
	}
	w.Sh("true", "--report", "/dev/fd/1").OK().Shows(`"status":"exited"`, `"network":"none"`, `"seccomp":true`)
	w.Run("--bogus", "--report", "/dev/fd/1", "--", "true").Exits(125).Shows(`"code":"policy-invalid"`)

	victim := w.Write(w.Outside+"/victim", "whole")
	w.Host(`ln -s "$OUTSIDE/victim" link; ln -s "$OUTSIDE" folder; ln "$OUTSIDE/victim" hard; mkfifo fifo`)
	w.Sh("echo started", "--report", "link").Refused("symlink")
	w.Sh("echo started", "--report", "folder/victim").Refused("symlink")
	w.Sh("echo started", "--report", "link", "--bogus").Refused("symlink")
	w.Sh("true", "--report", "hard").OK()
	w.Sh("true", "--report", "fifo").OK()
	if w.Read(victim) != "whole" || !strings.Contains(w.Read("hard"), "exited") || !strings.Contains(w.Read("fifo"), "exited") {
		t.Error("a planted name diverted the report")
	}
}

func TestUnresolvedRuntimeSocket(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Host(`ln -s loop "$OUTSIDE/loop"; mkdir -m 0 "$OUTSIDE/locked"`)
	base := w.Env
	for _, harmless := range []string{"absent/docker.sock", "locked/docker.sock"} {
		w.Env = append(base, "DOCKER_HOST=unix://"+w.Outside+"/"+harmless)
		w.Sh("echo started").OK().Prints("started\n")
	}
	w.Env = append(base, "DOCKER_HOST=unix://"+w.Outside+"/loop")
	refused(t, w, outer.ErrSocketUnresolved, nil, "could not resolve runtime-socket deny path "+w.Outside+"/loop")
}

func TestHelp(t *testing.T) {
	t.Parallel()
	w := rig.New(t)
	w.Run("--version").OK().Shows("airlock ")
	w.Run("--help").OK().Shows("doctor", "selftest")
	w.Run("help", "run").OK().Shows("--write PATH", "-c SCRIPT")
	w.Run("exec", "--help").OK().Shows("airlock exec")
}

func TestEveryCodeIsDocumented(t *testing.T) {
	t.Parallel()
	source, err := os.ReadFile("../../shared/fault/code.go")
	rig.Must(t, err)
	page, err := os.ReadFile("../../docs/errors.md")
	rig.Must(t, err)
	parts := strings.Split(string(source), `Code = "`)[1:]
	if len(parts) < 20 {
		t.Fatalf("found only %d codes", len(parts))
	}
	for _, part := range parts {
		if code, _, _ := strings.Cut(part, `"`); !strings.Contains(string(page), "| `"+code+"`") {
			t.Errorf("docs/errors.md lacks %s", code)
		}
	}
}
