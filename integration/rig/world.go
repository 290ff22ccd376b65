//go:build linux

package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/airlock/airlock/outer"
)

// patience is how long anything may take before it counts as hung.
var patience = 3 * time.Minute

// World is one test's own home, workspace and folder outside both.
type World struct {
	T                              testing.TB
	Root, Home, Workspace, Outside string
	// Dir and Env are where and with what commands start. Later variables win.
	Dir string
	Env []string
}

// New returns an empty World, which is removed after the test.
func New(t testing.TB) *World {
	t.Helper()
	root, err := os.MkdirTemp(base()+"/scratch", "w")
	Must(t, err)
	t.Cleanup(func() { removeAll(root) })
	w := &World{T: t, Root: root, Home: root + "/home", Workspace: root + "/work", Outside: root + "/outside", Dir: root + "/work"}
	Must(t, errors.Join(os.Mkdir(w.Home, 0o755), os.Mkdir(w.Workspace, 0o755), os.Mkdir(w.Outside, 0o755)))
	w.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + w.Home, "LANG=C.UTF-8", "TERM=xterm", "OUTSIDE=" + w.Outside, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
	return w
}

// Args returns airlock's arguments with the flags of this pass, which the test's own override.
func Args(args ...string) []string {
	var flags []string
	switch Current() {
	case Native, OldKernel:
	case Legacy:
		flags = []string{"--bwrap", LegacyBwrap()}
	case Brokered:
		flags = []string{"--unix-sockets", "brokered"}
	}
	switch {
	case len(args) == 0 || slices.Contains(args, "--in") || args[0] == "--version" || args[0] == "--help":
		return args
	case strings.HasPrefix(args[0], "-"):
		return slices.Concat(flags, args)
	case slices.Contains([]string{"run", "start", "agent", "doctor", "selftest", "read", "write", "ls", "stat", "rm"}, args[0]),
		args[0] == "bwrap" && Current() == Legacy && !slices.Contains(args, "--bwrap"):
		return slices.Concat(args[:1], flags, args[1:])
	default:
		return args
	}
}

// Policy returns the Go policy of this pass for the workspace.
// The Go package uses the test binary's own HOME, not the World's.
func (w *World) Policy() outer.Policy {
	p := outer.Policy{Workspace: w.Workspace}
	switch Current() {
	case Native, OldKernel:
	case Legacy:
		p.Bwrap = LegacyBwrap()
	case Brokered:
		p.UnixSockets = outer.SocketsBrokered
	}
	return p
}

// Program prepares any program in the World. It is killed when the test ends.
func (w *World) Program(name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	w.T.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = w.Dir, slices.Clone(w.Env), 10*time.Second
	return cmd
}

// Cmd prepares airlock.
func (w *World) Cmd(args ...string) *exec.Cmd { return w.Program(Bin("airlock"), Args(args...)...) }

// Run runs airlock.
func (w *World) Run(args ...string) Result {
	w.T.Helper()
	return w.Finish(w.Cmd(args...))
}

// Sh runs a script in a sandbox with the flags.
func (w *World) Sh(script string, flags ...string) Result {
	w.T.Helper()
	return w.Run(slices.Concat([]string{"run"}, flags, []string{"-c", script})...)
}

// Host runs a script outside any sandbox, which must succeed, and returns its output.
func (w *World) Host(script string) string {
	w.T.Helper()
	return w.Finish(w.Program("/bin/sh", "-ec", script)).OK().Stdout
}

// Finish runs cmd to its end, and captures the streams that it has not set.
func (w *World) Finish(cmd *exec.Cmd) Result {
	w.T.Helper()
	var stdout, stderr bytes.Buffer
	if cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &stderr
	}
	if err, exited := cmd.Run(), new(exec.ExitError); err != nil && !errors.As(err, &exited) {
		w.T.Fatalf("%q: %v\n%s", cmd.Args, err, &stderr)
	}
	return Result{w.T, cmd.Args, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Report runs the airlock command args[0] with --report, and returns that too.
func (w *World) Report(args ...string) (Result, *outer.Result) {
	w.T.Helper()
	file, err := os.CreateTemp(w.Root, "report")
	Must(w.T, errors.Join(err, file.Close()))
	result := w.Run(slices.Concat(args[:1], []string{"--report", file.Name()}, args[1:])...)
	report := new(outer.Result)
	if err := json.Unmarshal([]byte(w.Read(file.Name())), report); err != nil {
		w.T.Fatalf("the report is not JSON: %v\n%v", err, result)
	}
	return result, report
}

// Path makes a name absolute, from the workspace.
func (w *World) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.Workspace, name)
}

// Write makes a file and its parents, and returns its path. A script is made executable.
func (w *World) Write(name, content string) string {
	w.T.Helper()
	name, mode := w.Path(name), os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	Must(w.T, os.MkdirAll(filepath.Dir(name), 0o755))
	// Were it open here while another test forks, executing it would fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	Must(w.T, os.WriteFile(name, []byte(content), mode))
	return name
}

// Read returns a file's content.
func (w *World) Read(name string) string {
	w.T.Helper()
	content, err := os.ReadFile(w.Path(name))
	Must(w.T, err)
	return string(content)
}

// Exists reports whether there is anything by that name.
func (w *World) Exists(name string) bool {
	_, err := os.Lstat(w.Path(name))
	return err == nil
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until something that another process brings about is true.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience / 4); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
