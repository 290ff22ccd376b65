//go:build linux

// Package packaging tests what make builds, installs and ships. It does not use
// rig.Main, which would hide Go's caches and build the binaries its own way.
package packaging

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

var (
	// scratch is not under /tmp, which sandboxes do not see.
	scratch string
	// checkout is the tree under test.
	checkout string
)

func TestMain(m *testing.M) {
	var err error
	if checkout, err = filepath.Abs("../.."); err == nil {
		scratch, err = os.MkdirTemp("/var/tmp", "airlock-packaging-")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot set the tests up:", err)
		os.Exit(1)
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	m.Run()
}

// bench is a World, outside the checkout, in which things are also built.
type bench struct{ *rig.World }

func newBench(t *testing.T) bench {
	t.Helper()
	t.Parallel()
	rig.Need(t, "bwrap", "git", "make")
	root, err := os.MkdirTemp(scratch, "w")
	rig.Must(t, err)
	w := &rig.World{T: t, Root: root, Home: root + "/home", Workspace: root + "/work", Outside: root + "/outside", Dir: root + "/work"}
	for _, dir := range []string{w.Home, w.Workspace, w.Outside} {
		rig.Must(t, os.Mkdir(dir, 0o755))
	}
	w.Env = []string{
		"PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", "HOME=" + w.Home, "LANG=C.UTF-8", "OUTSIDE=" + w.Outside,
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
	return bench{w}
}

func (b bench) run(name string, args ...string) rig.Result {
	b.T.Helper()
	return b.Finish(b.Program(name, args...))
}

// build runs a build tool in dir, with the caller's Go and its caches, but none of an outer make's settings.
func (b bench) build(dir string, argv ...string) rig.Result {
	b.T.Helper()
	cmd := exec.CommandContext(b.T.Context(), "env", argv...)
	cmd.Dir = dir
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(strings.Fields("MAKEFLAGS MAKELEVEL PREFIX DESTDIR VERSION BWRAP BWRAP_SHA256 GO_LDFLAGS SOURCE_DATE_EPOCH MODES USERS"), name)
	})
	if os.Getenv("TOOLS") == "" {
		cmd.Env = append(cmd.Env, "TOOLS="+checkout+"/.tools")
	}
	return b.Finish(cmd)
}

// fixture is something slow to make, which tests share and do not change.
type fixture struct {
	once sync.Once
	path string
}

func (f *fixture) get(b bench, create func() string) string {
	b.T.Helper()
	f.once.Do(func() { f.path = create() })
	if f.path == "" {
		b.T.Fatal("another test failed to make what this one needs")
	}
	return f.path
}

var origin fixture

// clone returns a fresh clone of the checkout as it is now, with what is not committed yet.
func (b bench) clone() string {
	b.T.Helper()
	from := origin.get(b, func() string {
		repo := scratch + "/origin"
		rig.Snapshot(b.T, checkout, repo)
		return repo
	})
	dir, err := os.MkdirTemp(b.Root, "clone")
	rig.Must(b.T, err)
	b.run("git", "clone", "--quiet", from, dir).OK()
	return dir
}

// sandboxes checks that this airlock runs a command, and confines it.
func (b bench) sandboxes(airlock string) {
	b.T.Helper()
	b.run(airlock, "-c", `echo in >made && echo started && echo out >"$OUTSIDE/made"`).Prints("started\n").Says("Read-only file system")
	if b.Read("made") != "in\n" || b.Exists(b.Outside+"/made") {
		b.T.Fatalf("%s did not confine writes to the workspace", airlock)
	}
	rig.Must(b.T, os.Remove(b.Path("made")))
}

// refuses checks that this airlock starts nothing, and reports that code.
func (b bench) refuses(airlock, code string, parts ...string) {
	b.T.Helper()
	report := b.Root + "/report.json"
	b.run(airlock, "--report", report, "-c", "echo started").Refused(parts...)
	if text := b.Read(report); !strings.Contains(text, `"`+code+`"`) {
		b.T.Fatalf("want the code %s: %s", code, text)
	}
}

// hideBwrap leaves nothing on PATH.
func (b bench) hideBwrap() { b.Env = append(b.Env, "PATH="+b.Outside) }

// systemBwrap is the copy that the tests bundle.
func (b bench) systemBwrap() string { return strings.TrimSpace(b.Host("command -v bwrap")) }

func (b bench) digest(file string) string { return b.run("sha256sum", file).OK().Stdout[:64] }
