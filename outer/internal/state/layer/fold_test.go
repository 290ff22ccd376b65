//go:build linux

package layer

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/state/tree"
)

func list(specs string) []string { return strings.Split(specs, ", ") }

func TestFold(t *testing.T) {
	for name, test := range map[string]struct{ kept, upper, want string }{
		"file over file":       {"a=1, b=1", "a=2", "a=2, b=1"},
		"file over folder":     {"a/b/c=1, a/b/ 0, a/ 555", "a=2", "a=2"},
		"whiteout over folder": {"a/b=1", "a whiteout", "a whiteout"},
		"merge":                {"a/b=1, a/c=1", "a/c=2, a/d=2", "a/b=1, a/c=2, a/d=2"},
		"merge stays opaque":   {"a/ opaque, a/b=1", "a/c=2", "a/ opaque, a/b=1, a/c=2"},
		"opaque":               {"a/b=1", "a/c=2, a/ opaque, a/ 0", "a/ 0, a/ opaque, a/c=2"},
		"folder over whiteout": {"a whiteout", "a/b=2, a/ 555", "a/ 555, a/ opaque, a/b=2"},
		"folder over FIFO":     {"a fifo", "a/b=2, c fifo", "a/ opaque, a/b=2, c fifo"},
		"folder over link":     {"a -> ../../../../../home", "a/b=2, a/ 500", "a/ 500, a/ opaque, a/b=2"},
		"link over folder":     {"a/b=1", "a -> ../../../../../../../home", "a -> ../../../../../../../home"},
		"modes":                {"a/b/c=1, a/b/ 0, a/ 500", "a/b/d=2, a/e/ 0, a/b/ 555, a/ 0", "a/ 0, a/b/ 555, a/b/c=1, a/b/d=2, a/e/ 0"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.create(w.home, "own=0")
			w.run(list(test.kept)...)
			run, upper := w.begin()
			w.create(upper, list(test.upper)...)
			must(t, run.End())
			w.expect(upper)
			w.expectKept(list(test.want)...)
			w.expect(w.home, "own=0")
		})
	}
}

func TestMergeTakesOverTimes(t *testing.T) {
	w, then := newWorld(t), time.Unix(1e9, 0)
	w.run("a/b=1")
	run, upper := w.begin()
	w.create(upper, "a/c=2")
	must(t, os.Chtimes(upper+"/a", then, then))
	must(t, run.End())
	if info, err := os.Stat(w.Kept(w.home) + "/a"); err != nil || !info.ModTime().Equal(then) {
		t.Error(info, err)
	}
}

// countdown is a context that ends once it has been asked so often.
type countdown struct {
	context.Context
	left int
}

func (c *countdown) Err() error {
	if c.left--; c.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestFoldResumesFromEveryStep(t *testing.T) {
	for steps, done := 0, false; !done; steps++ {
		w := newWorld(t)
		w.run(list("a/b/c=1, a/b/ 555, d/e/f=1, d/g=1, h whiteout, i/j=1")...)
		run, upper := w.begin()
		w.create(upper, list("a/b/k=2, a/b/ 500, a/ 0, d/l=2, d/ opaque, d/ 555, h/m=2, i=2")...)
		run.release()
		run, err := w.Begin(&countdown{t.Context(), steps}, nil)
		if done = err == nil; !done && !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		must(t, run.End())
		w.run()
		w.expectKept(list("a/ 0, a/b/ 500, a/b/c=1, a/b/k=2, d/ 555, d/ opaque, d/l=2, h/ opaque, h/m=2, i=2")...)
	}
}

func TestDepthNeedsNoPathsOrDescriptors(t *testing.T) {
	var limit unix.Rlimit
	must(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 64, Max: limit.Max}))
	defer func() { must(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &limit)) }()
	w := newWorld(t)
	descend := func(root string) *tree.Cursor {
		c, err := tree.Open(unix.AT_FDCWD, root)
		must(t, err)
		for range 1000 {
			_ = unix.Mkdirat(c.FD, "folder", 0o500)
			child, err := tree.Open(c.FD, "folder")
			must(t, err)
			c.Enter(child)
		}
		t.Cleanup(c.Close)
		return c
	}
	for _, name := range []string{"first", "second"} {
		run, upper := w.begin()
		must(t, unix.Mkfifoat(descend(upper).FD, name, 0o600))
		must(t, run.End())
	}
	if names, err := descend(w.Kept(w.home)).Names(); len(names) != 2 {
		t.Error(names, err)
	}
	w.run("folder=gone")
	w.expectKept("folder=gone")
}

func TestFoldStaysInsideAChangingTree(t *testing.T) {
	w := newWorld(t)
	w.create(w.home, "b/own=0", "b/ 500")
	for range 50 {
		run, upper := w.begin()
		w.create(upper, "a/b/c/d=1", "a/b/ 500", "link -> "+w.home)
		dir, err := tree.Open(unix.AT_FDCWD, upper)
		must(t, err)
		stopped := make(chan struct{})
		go func() {
			defer close(stopped)
			for range 200 {
				_ = unix.Renameat2(dir.FD, "a", dir.FD, "link", unix.RENAME_EXCHANGE)
			}
		}()
		_ = run.End() // It may fail, as long as the next run starts.
		<-stopped
		dir.Close()
	}
	w.run()
	w.expect(w.home, "b/ 500", "b/own=0")
}
