//go:build linux

package layer

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/shared/fault"
)

func TestRunFoldersAreReusedAndReset(t *testing.T) {
	w := newWorld(t)
	must(t, os.Chmod(w.home, 0o551))
	run, upper := w.begin()
	f := run.Folders(w.home)
	for _, left := range [][]string{
		{"work/incompat/volatile/dirty=", "work/incompat/volatile/ 0", "work/incompat/ 0", "work/ 0"},
		{"work/incompat/volatile/dirty=", "work/#1/a=", "work/ 0"},
	} {
		w.create(f.Work, left...)
		must(t, os.Chmod(upper, 0))
		must(t, errors.Join(run.End(), run.End(), (*Run)(nil).End()))

		run, _ = w.begin()
		if again := run.Folders(w.home); again != f || f.Kept != w.Kept(w.home) {
			t.Errorf("got %v, then %v", f, again)
		}
		w.expect(f.Work)
	}
	defer run.release()
	for dir, want := range map[string]os.FileMode{f.Upper: 0o751, f.Kept: 0o751, w.Dir: 0o700} {
		if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != want {
			t.Error(dir, info.Mode(), err)
		}
	}
}

func TestTheLastFoldWins(t *testing.T) {
	w := newWorld(t)
	first, upper := w.begin()
	w.create(upper, "a/both=1", "a/first=1")
	w.run("a/both=2", "a/second=2")
	w.expectKept("a/both=2", "a/second=2")
	must(t, first.End())
	w.expectKept("a/both=1", "a/first=1", "a/second=2")
}

func TestParallelRuns(t *testing.T) {
	w := newWorld(t)
	var runs sync.WaitGroup
	for i := range 8 {
		runs.Go(func() {
			for j := range 10 {
				w.run(fmt.Sprintf("a/b/%d-%d=", i, j), "a/b/ 555")
			}
		})
	}
	runs.Wait()
	if specs := w.specs(w.Kept(w.home), ""); len(specs) != 81 {
		t.Error(specs)
	}
}

func TestDeadRunsAreFoldedUnlessTheHostRestarted(t *testing.T) {
	w := newWorld(t)
	var dead []*Run
	for _, spec := range []string{"killed=", "torn=", "unmarked="} {
		run, upper := w.begin()
		w.create(upper, spec)
		dead = append(dead, run)
	}
	must(t, errors.Join(os.Remove(w.Dir+"/runs/1.unfolded"), os.Remove(w.Dir+"/runs/2.unfolded")))
	w.create(w.Dir, "runs/1.unfolded -> an-earlier-boot")
	for _, run := range dead {
		run.release()
	}
	for range dead {
		run, upper := w.begin()
		defer run.release()
		w.expect(upper)
		w.expectKept("killed=")
	}
}

func TestDamageIsRepaired(t *testing.T) {
	for _, part := range list("workspace, kept, kept/ROOT, runs, runs/0, runs/0.unfolded, runs/0/ROOT, runs/0/ROOT/upper, runs/0/ROOT/work") {
		for _, damage := range []string{"", "=file", " fifo", " -> HOME", "/ 0"} {
			w := newWorld(t)
			w.create(w.home, "own=0")
			run, _ := w.begin()
			run.release()
			name := strings.Replace(part, "ROOT", state.Digest(w.home), 1)
			if must(t, state.RemoveAll(w.Dir+"/"+name)); damage != "" {
				w.create(w.Dir, name+strings.Replace(damage, "HOME", w.home, 1))
			}
			w.run("a=1")
			w.expectKept("a=1")
			w.expect(w.home, "own=0")
		}
	}
}

func TestRefusalsNameThePathAndTheRemedy(t *testing.T) {
	w := newWorld(t)
	w.create(w.home, "own=0")
	w.create(path.Dir(w.Dir), path.Base(w.Dir)+" -> "+w.home)
	_, err := w.Begin(t.Context(), []string{w.home})
	if refusal := fault.From(err); !strings.Contains(refusal.Message, w.Dir) || !strings.Contains(refusal.Hint, "airlock clean") {
		t.Error(refusal, refusal.Hint)
	}
	_, err = w.state.Clean()
	must(t, err)
	w.run()
	w.expect(w.home, "own=0")
	if err := failed(w.Dir, unix.EDQUOT); !fault.IsDiskFull(err) || !errors.Is(err, fault.SetupFailed) {
		t.Error(err)
	}
}

func TestCleanLeavesWhatIsInUse(t *testing.T) {
	w := newWorld(t)
	w.run("a/b="+strings.Repeat("x", 1<<16), "a/ 0")
	run, _ := w.begin()
	if got, err := w.state.Clean(); got != (state.Cleaned{InUse: 1}) || err != nil {
		t.Error(got, err)
	}
	must(t, run.End())
	if got, err := w.state.Clean(); got.Layers != 1 || got.InUse != 0 || got.Bytes < 1<<16 || err != nil {
		t.Error(got, err)
	}
}

func TestUpkeep(t *testing.T) {
	const day = 24 * time.Hour
	remove := func(w *world) { must(t, os.Remove(w.Workspace.Path)) }
	unmount := func(w *world) {
		must(t, os.Rename(w.top+"/drive", w.top+"/away"))
		w.create(w.top, "drive/")
	}
	for name, test := range map[string]struct {
		change       func(*world)
		unused       time.Duration
		layer, cache bool // whether they stay
	}{
		"present":            {func(*world) {}, 100 * day, true, false},
		"deleted":            {remove, 0, false, true},
		"deleted but in use": {func(w *world) { run, _ := w.begin(); t.Cleanup(run.release); remove(w) }, 0, true, true},
		"unmounted":          {unmount, 6 * day, true, true},
		"long unmounted":     {unmount, 31 * day, false, false},
	} {
		w := newWorld(t)
		cache := w.state.Cache("key")
		w.run("a/b=1", "a/ 0")
		w.create(cache, "a=1")
		test.change(w)
		then := time.Now().Add(-test.unused)
		must(t, errors.Join(os.Chtimes(w.Dir, then, then), os.Chtimes(cache, then, then)))
		stays := func(dir string) bool { return unix.Access(dir, unix.F_OK) == nil }

		w.create(string(w.state), "upkeep=")
		if Upkeep(w.state); !stays(w.Dir) || !stays(cache) {
			t.Errorf("%s: upkeep ran before it was due", name)
		}
		for range 5 { // On a busy machine, one may not get far.
			w.state.RequestUpkeep()
			Upkeep(w.state)
		}
		if stays(w.Dir) != test.layer || stays(cache) != test.cache || stays(string(w.state)+"/trash") {
			t.Errorf("%s: left %q", name, w.specs(string(w.state), ""))
		}
	}
}

func BenchmarkRunThatWritesNothing(b *testing.B) {
	w := newWorld(b)
	for b.Loop() {
		w.run()
	}
}
