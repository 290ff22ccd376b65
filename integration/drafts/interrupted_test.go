//go:build linux

package drafts_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
)

const (
	beforeInterruption = files + "mkdir ro; echo 1 >ro/file; chmod 555 ro; echo x >x"
	interruptedWork    = "echo 2 >a; rm -r d x; echo d >d; mkdir x; ln -s ../a x/link; chmod 500 x; echo 2 >ro/file"
)

// interrupted runs airlock under strace, which tampers with the nth of one system call. It reports whether there was one.
func (w world) interrupted(call, fault string, n int, args ...string) (rig.Result, bool) {
	trace := w.Outside + "/trace"
	result := w.Finish(w.Program("strace", append([]string{
		"-o", trace, "-e", "trace=" + call, "-e", fmt.Sprintf("inject=%s:%s:when=%d", call, fault, n), rig.Bin("airlock"),
	}, args...)...))
	text := w.Read(trace)
	return result, strings.Contains(text, "(INJECTED)") || strings.Contains(text, "killed by SIGKILL")
}

// Each change to a file is one of these calls, so a fault before each is a fault at every step.
var changingCalls = []string{"write", "mkdirat", "symlinkat", "linkat", "renameat", "renameat2", "unlinkat", "fchmodat"}

func TestAnInterruptedApplyOrUndoIsWholeOrNothing(t *testing.T) {
	rig.OnlyNative(t)
	rig.Need(t, "strace")
	if rig.IsRoot() {
		t.Skip("an ordinary user meets all that root does, and closed folders too")
	}
	for _, place := range []string{"beside the workspace", "elsewhere"} {
		for _, fault := range []string{"signal=KILL", "error=ENOSPC"} {
			t.Run(place+"/"+fault, func(t *testing.T) {
				w := newWorld(t, beforeInterruption)
				if place == "elsewhere" {
					w.onOtherFilesystem()
				}
				w.interruptEverywhere(fault)
			})
		}
	}
}

func (w world) interruptEverywhere(fault string) {
	before := w.tree()
	w.Sh(interruptedWork, "--undoable").OK()
	after, count := w.tree(), 0
	w.Run("undo").OK()
	settle := func(call string, n int, from, to string, args ...string) bool {
		result, hit := w.interrupted(call, fault, n, args...)
		if hit {
			count++
			w.Run("draft", "list").OK()
		}
		if w.tree() == from && hit {
			w.Run(args...).OK()
		}
		if got := w.tree(); got != to {
			w.T.Fatalf("after %v\ngot:\n%s\nwant:\n%s", result, got, to)
		}
		return hit
	}
	for _, call := range changingCalls {
		for n, more := 1, true; more; n++ {
			w.in(interruptedWork).OK()
			more = settle(call, n, before, after, "draft", "apply", "d")
			w.Run("draft", "discard", "d") // If the apply did not get that far.
			more = settle(call, n, after, before, "undo") || more
		}
	}
	if w.Run("undo").Refused("nothing to undo"); count < 80 {
		w.T.Errorf("only %d steps were interrupted", count)
	}
}

func TestARunCompletesAKilledApplyButForWhatHasChanged(t *testing.T) {
	rig.Need(t, "strace")
	w := newWorld(t, "echo 1 | tee a b >c")
	w.in("echo 2 | tee a b >c").OK()
	w.interrupted("renameat2", "signal=KILL", 2, "draft", "apply", "d")
	w.same(w.Host("cat a b c"), "2\n1\n1\n")
	w.Host("echo mine >c")
	w.Sh("cat a b c").OK().Prints("2\n2\nmine\n").Says("completed an interrupted apply of the draft d, but for", w.Path("c"))
	w.Run("draft", "diff", "d").OK().Shows("-mine\n+2\n")
	w.Run("undo").OK()
	w.same(w.Host("cat a b c"), "1\n1\nmine\n")
}

func TestAFullStoreChangesNothing(t *testing.T) {
	w := newWorld(t, files+"head -c 6M /dev/zero >large")
	before := w.tree()
	w.Env = append(w.Env, "XDG_STATE_HOME="+w.Outside)
	w.Finish(w.OnOtherHost("mount -t tmpfs -o size=4m,mode=700 none $OUTSIDE", "--undoable", "-c", "rm large; echo 2 >a")).
		Exits(125).Says("no space left on device; nothing was changed", "kept in the draft undoable-")
	w.same(w.tree(), before)
}
