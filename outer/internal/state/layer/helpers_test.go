//go:build linux

package layer

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/state"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// world is a state, a home, and a workspace with its store.
type world struct {
	Store
	t         testing.TB
	state     state.Dir
	top, home string
}

func newWorld(t testing.TB) *world {
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, state.RemoveAll(top)) })
	w := &world{t: t, top: top, state: state.Dir(top + "/state"), home: top + "/home"}
	w.create(top, "state/", "home/", "drive/work/")
	w.Dir = w.state.Layer("key")
	w.Workspace, err = hostfs.Lstat(top + "/drive/work")
	must(t, err)
	return w
}

// begin returns a run and its upper folder.
func (w *world) begin() (*Run, string) {
	w.t.Helper()
	run, err := w.Begin(w.t.Context(), []string{w.home})
	must(w.t, err)
	return run, run.Folders(w.home).Upper
}

func (w *world) run(specs ...string) {
	w.t.Helper()
	run, upper := w.begin()
	w.create(upper, specs...)
	must(w.t, run.End())
}

// create makes entries from specs: "file=content", "link -> target", "folder/",
// "folder/ opaque", "folder/ MODE", "name whiteout" and "name fifo".
func (w *world) create(root string, specs ...string) {
	w.t.Helper()
	for _, spec := range specs {
		name, kind, _ := strings.Cut(spec, " ")
		name, content, _ := strings.Cut(name, "=")
		path := root + "/" + name
		must(w.t, os.MkdirAll(filepath.Dir(path), 0o700))
		var mode uint32
		switch target, isLink := strings.CutPrefix(kind, "-> "); {
		case isLink:
			must(w.t, os.Symlink(target, path))
		case kind == "whiteout":
			if err := unix.Mknod(path, unix.S_IFCHR, 0); err != nil {
				w.t.Skip("no whiteouts here:", err)
			}
		case kind == "fifo":
			must(w.t, unix.Mkfifo(path, 0o600))
		case kind == "opaque":
			if err := unix.Setxattr(path, opaqueAttr, []byte("y"), 0); err != nil {
				w.t.Skip("no extended attributes here:", err)
			}
		case kind != "":
			_, err := fmt.Sscanf(kind, "%o", &mode)
			must(w.t, err)
			must(w.t, unix.Chmod(path, mode))
		case !strings.HasSuffix(name, "/"):
			must(w.t, os.WriteFile(path, []byte(content), 0o600))
		}
	}
}

// specs describes a tree as create takes it, less its plain folders of mode 0700.
func (w *world) specs(root, below string) (specs []string) {
	entries, err := os.ReadDir(root + "/" + below)
	must(w.t, err)
	for _, entry := range entries {
		name := below + entry.Name()
		path := root + "/" + name
		var st unix.Stat_t
		must(w.t, unix.Lstat(path, &st))
		switch mode := st.Mode &^ unix.S_IFMT; st.Mode & unix.S_IFMT {
		case unix.S_IFDIR:
			if must(w.t, unix.Chmod(path, 0o700)); mode != 0o700 {
				specs = append(specs, fmt.Sprintf("%s/ %o", name, mode))
			}
			if _, err := unix.Getxattr(path, opaqueAttr, nil); err == nil {
				specs = append(specs, name+"/ opaque")
			}
			specs = append(specs, w.specs(root, name+"/")...)
			must(w.t, unix.Chmod(path, mode))
		case unix.S_IFLNK:
			specs = append(specs, name+" -> "+readLink(unix.AT_FDCWD, path))
		case unix.S_IFCHR:
			specs = append(specs, name+" whiteout")
		case unix.S_IFIFO:
			specs = append(specs, name+" fifo")
		default:
			content, err := os.ReadFile(path)
			must(w.t, err)
			specs = append(specs, name+"="+string(content))
		}
	}
	return specs
}

func (w *world) expect(root string, want ...string) {
	w.t.Helper()
	if got := w.specs(root, ""); !slices.Equal(got, want) {
		w.t.Errorf("%s holds\n%q, want\n%q", root, got, want)
	}
}

func (w *world) expectKept(want ...string) {
	w.t.Helper()
	w.expect(w.Kept(w.home), want...)
}
