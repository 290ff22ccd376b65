//go:build linux

// Package drafts_test tests --draft, --undoable, and the commands that settle a draft.
package drafts_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func TestMain(m *testing.M) { rig.Main(m) }

type world struct{ *rig.World }

// files is a small workspace.
const files = `mkdir -p d/e; echo 1 >a; seq 20 >d/b; echo f >d/e/f; ln -s a link
`

// repository makes it one.
const repository = files + `git init -q -b main; echo build/ >.gitignore; git add .; git commit -qm one
`

func newWorld(t *testing.T, setup string) world {
	t.Helper()
	rig.OnlyLayers(t)
	t.Parallel()
	w := world{rig.New(t)}
	w.Host(setup)
	return w
}

// in runs a script in the draft d.
func (w world) in(script string, flags ...string) rig.Result {
	w.T.Helper()
	return w.Sh("set -e; "+script, append([]string{"--draft", "d"}, flags...)...)
}

func (w world) apply(args ...string) rig.Result {
	w.T.Helper()
	return w.Run(append([]string{"draft", "apply", "d"}, args...)...)
}

func (w world) stat(paths ...string) rig.Result {
	w.T.Helper()
	return w.Run(append([]string{"draft", "diff", "--stat", "d"}, paths...)...).OK()
}

func (w world) changes(paths ...string) (changes []outer.Change) {
	w.T.Helper()
	result := w.Run(append([]string{"draft", "diff", "--json", "d"}, paths...)...).OK()
	rig.Must(w.T, json.Unmarshal([]byte(result.Stdout), &changes))
	return changes
}

func (w world) same(got, want string) {
	w.T.Helper()
	if got != want {
		w.T.Fatalf("got:\n%s\nwant:\n%s", got, want)
	}
}

// tree describes the workspace, less git's own data.
func (w world) tree() string { return treeOf(w.T, w.Workspace) }

// treeOf opens up what is closed for as long as it takes to read it.
func treeOf(t testing.TB, root string) string {
	t.Helper()
	var text strings.Builder
	var describe func(name string)
	describe = func(name string) {
		info, err := os.Lstat(name)
		rig.Must(t, err)
		if mode := info.Mode(); mode&fs.ModeSymlink == 0 && mode&0o500 != 0o500 && (mode.IsDir() || mode&0o400 == 0) {
			rig.Must(t, os.Chmod(name, mode|0o500))
			defer func() { rig.Must(t, os.Chmod(name, mode)) }()
		}
		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(name)
			rig.Must(t, err)
		}
		target, _ := os.Readlink(name)
		fmt.Fprintf(&text, "%q %v %.4x %s\n", name[len(root):], info.Mode(), sha256.Sum256(content), target)
		if info.IsDir() {
			entries, err := os.ReadDir(name)
			rig.Must(t, err)
			for _, entry := range entries {
				if entry.Name() != ".git" {
					describe(filepath.Join(name, entry.Name()))
				}
			}
		}
	}
	describe(root)
	return text.String()
}

// onOtherFilesystem keeps the drafts on a tmpfs, so that nothing can be renamed between them and the workspace.
func (w world) onOtherFilesystem() {
	dir, err := os.MkdirTemp("/dev/shm", "airlock-test-")
	rig.Must(w.T, err)
	w.T.Cleanup(func() { _ = os.RemoveAll(dir) })
	w.Env = append(w.Env, "XDG_STATE_HOME="+dir)
}
