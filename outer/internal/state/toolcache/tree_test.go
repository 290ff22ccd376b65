//go:build linux

package toolcache

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func newCache(t *testing.T) Cache {
	t.Helper()
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return Cache{Dir: t.TempDir(), Inside: "/cache", Home: home}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// create makes entries from specs: "name=content", "name -> target" or "name/".
func create(t *testing.T, root string, specs ...string) {
	t.Helper()
	for _, spec := range specs {
		name, target, isLink := strings.Cut(spec, " -> ")
		name, content, _ := strings.Cut(name, "=")
		path := root + "/" + name
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if isLink {
			must(t, os.Symlink(target, path))
		} else if !strings.HasSuffix(name, "/") {
			must(t, os.WriteFile(path, []byte(content), 0o600))
		}
	}
}

// expect compares the files and links below root with specs, in which ~ is the home folder.
func expect(t *testing.T, c Cache, root string, want ...string) {
	t.Helper()
	var got []string
	must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		must(t, err)
		name := strings.TrimPrefix(path, root+"/")
		switch {
		case entry.Name() == stateDir && path != root:
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink:
			target, err := os.Readlink(path)
			got = append(got, name+" -> "+strings.ReplaceAll(target, c.Home, "~"))
			return err
		case entry.Type().IsRegular():
			content, err := os.ReadFile(path)
			got = append(got, name+"="+strings.ReplaceAll(string(content), c.Home, "~"))
			return err
		}
		return nil
	}))
	slices.Sort(got)
	if want = slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func seed(t *testing.T, c Cache, argv ...string) {
	t.Helper()
	if warnings := c.Seed(t.Context(), new(Progress), nil, argv); len(warnings) > 0 {
		t.Errorf("warnings: %q", warnings)
	}
}

// touch marks entries as changed, without relying on the clock's resolution.
func touch(t *testing.T, root string, names ...string) {
	t.Helper()
	for _, name := range names {
		must(t, os.Chtimes(root+"/"+name, time.Time{}, time.Now().Add(time.Hour)))
	}
}
