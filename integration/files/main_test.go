//go:build linux

// Package files_test covers read, write, ls, stat and rm, and outer.Files.
package files_test

import (
	"os"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

const escapes = "path escapes writable Bubblewrap mounts"

func TestMain(m *testing.M) { rig.Main(m) }

// write runs `airlock write` with content as its input.
func write(w *rig.World, content string, args ...string) rig.Result {
	w.T.Helper()
	cmd := w.Cmd(append([]string{"write"}, args...)...)
	cmd.Stdin = strings.NewReader(content)
	return w.Finish(cmd)
}

func holds(w *rig.World, name, want string) {
	w.T.Helper()
	if got := w.Read(name); got != want {
		w.T.Fatalf("%s holds %.100q, want %.100q", name, got, want)
	}
}

// lists checks all the names in a host folder.
func lists(w *rig.World, dir string, want ...string) {
	w.T.Helper()
	entries, err := os.ReadDir(w.Path(dir))
	rig.Must(w.T, err)
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Name())
	}
	if strings.Join(got, "/") != strings.Join(want, "/") {
		w.T.Fatalf("%s lists %q, want %q", dir, got, want)
	}
}

// startNamed starts the sandbox "box" by the CLI.
func startNamed(w *rig.World, flags ...string) {
	w.T.Helper()
	w.Run(append([]string{"start", "box"}, flags...)...).OK()
	w.T.Cleanup(func() { w.Run("stop", "box").OK() })
}

// start starts a sandbox that the test keeps.
func start(w *rig.World) *outer.Sandbox {
	w.T.Helper()
	sandbox, err := outer.Start(w.T.Context(), "", w.Policy())
	rig.Must(w.T, err)
	w.T.Cleanup(func() { rig.Must(w.T, sandbox.Stop()) })
	return sandbox
}
