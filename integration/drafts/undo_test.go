//go:build linux

package drafts_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func TestUndoGoesBackThroughTheHistory(t *testing.T) {
	w := newWorld(t, files)
	const kept = 20
	for i := range kept + 2 {
		w.Sh(fmt.Sprint("echo ", i, " >a"), "--undoable").OK().Quiet()
	}
	for i := kept; i > 0; i-- {
		w.Run("undo").OK()
		w.same(w.Read("a"), fmt.Sprintln(i))
	}
	w.Run("undo").Refused("nothing to undo")
}

func TestUndoKeepsLaterWork(t *testing.T) {
	w := newWorld(t, files+"ln a twin")
	w.Sh("echo 2 >a; rm d/b; mkdir n; echo 1 >n/new", "--undoable").OK()
	w.Host("echo 3 >a; echo 3 >d/b; echo mine >n/mine")
	before := w.tree()
	w.Run("undo").Refused("wrote: d/b, a;")
	w.same(w.tree(), before)
	w.Host("echo 2 >a; rm d/b")
	w.Run("undo").OK()
	w.same(w.Host("ls n; wc -l <d/b; test a -ef twin"), "mine\n20\n")

	w.Sh("echo 2 >a", "--undoable").OK()
	w.Host("echo 3 >a")
	w.Run("undo", "--force").OK()
	w.same(w.Read("a"), "1\n")
}

func TestUndoableAppliesWhateverTheStatus(t *testing.T) {
	w := newWorld(t, files)
	result, report := w.Report("run", "--undoable", "-c", "echo 2 >a; exit 3")
	if c := report.Changes; result.Exits(3).Quiet().Stdout != "" || !c.Applied || c.Kept || c.Modified != 1 {
		t.Errorf("got %+v", c)
	}
	w.Sh("echo 3 >a; kill -9 $$", "--undoable").Exits(137)
	running := w.Start(w.Cmd("--undoable", "-c", "echo 4 >>a; echo ready; sleep 600"))
	rig.Must(t, running.Process.Signal(syscall.SIGTERM))
	running.Wait()
	w.Run("--undoable", "--", "no-such-program").Exits(127)
	w.same(w.Host("cat a; airlock draft list"), "3\n4\n")
}

func TestUndoableKeepsItsDraftAfterAConflict(t *testing.T) {
	w := newWorld(t, files)
	running := w.Start(w.Cmd("--undoable", "--report", w.Outside+"/report", "-c", "echo 2 >a; echo ready; until test -e $OUTSIDE/go; do sleep .05; done"))
	w.Host("echo host >a; touch $OUTSIDE/go")
	result := running.Wait()
	name, _, _ := strings.Cut(w.Run("draft", "list").OK().Stdout, " ")
	result.Exits(125).Says("the draft " + name + " changes: a")
	if report := w.Read(w.Outside + "/report"); !strings.Contains(report, `"code":"`+string(outer.ErrConflict)) || !strings.Contains(report, `"started":true`) {
		t.Error(report)
	}
	w.Run("draft", "diff", name).OK().Shows("-host\n+2\n")
}

func TestCleanKeepsDraftsUnlessAsked(t *testing.T) {
	w := newWorld(t, files)
	w.Sh("echo 2 >a", "--undoable").OK()
	w.in("echo 3 >d/b").OK()
	w.Run("clean").OK().Says("kept 1 draft")
	w.stat().Prints("  M d/b\n")
	w.Start(w.Cmd("--draft", "busy", "-c", "echo ready; sleep 600"))
	w.Run("clean", "--drafts").OK().Shows("removed 1 draft").Says("kept 1 draft")
	w.Run("undo").Refused("nothing to undo")
}

func TestADraftOutlivesItsWorkspace(t *testing.T) {
	w := newWorld(t, "mkdir $OUTSIDE/gone")
	gone := w.Outside + "/gone"
	w.in("echo 1 >file", "--workspace", gone).OK()
	w.Host("rmdir $OUTSIDE/gone")
	w.Run("draft", "list", "--all").OK().Shows(gone)
	w.apply("--workspace", gone).Refused("no longer exists", "/upper")
	w.Run("draft", "discard", "d", "--workspace", gone).OK()
}

func TestWhatIsUndoneGoesBackToItsDraft(t *testing.T) {
	w := newWorld(t, files)
	w.in("echo 2 | tee a new >other; rm -r d").OK()
	before := w.stat().Stdout
	w.apply("a", "d", "new").OK()
	w.Run("undo").OK()
	w.stat().Prints(before)
}

func TestUndoMakesTheFoldersThatItNeeds(t *testing.T) {
	w := newWorld(t, files)
	w.Sh("echo 2 >d/e/f", "--undoable").OK()
	w.Host("rm -r d")
	w.Run("undo").Refused("wrote: d/e/f;")
	w.Run("undo", "--force").OK()
	w.same(w.Read("d/e/f"), "f\n")
}
