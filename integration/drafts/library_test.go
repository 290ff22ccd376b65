//go:build linux

package drafts_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/airlock/airlock/integration/rig"
	"github.com/airlock/airlock/outer"
)

func TestTheGoPackageHasAllOfIt(t *testing.T) {
	w := newWorld(t, files)
	ctx, p, tasks := t.Context(), w.Policy(), map[string]bool{}
	workspace := outer.Workspace{Dir: w.Workspace, Progress: func(task string, _, _ int) { tasks[task] = true }}
	p.Draft = "d"
	sandbox, err := outer.Start(ctx, "", p)
	rig.Must(t, err)
	result, err := sandbox.Command(ctx, "sh", "-c", "echo 2 >a; echo 2 >d/b").Run()
	if rig.Must(t, err); result.Changes.Modified != 2 {
		t.Errorf("got %+v", result.Changes)
	}
	if _, err := workspace.Apply(ctx, "d"); !errors.Is(err, outer.ErrDraftBusy) {
		t.Errorf("got %v", err)
	}
	rig.Must(t, sandbox.Stop())

	drafts, err := workspace.Drafts()
	changes, listErr := workspace.Changes(ctx, "d", "d")
	var patch strings.Builder
	rig.Must(t, errors.Join(err, listErr, workspace.Diff(ctx, &patch, "d", "a")))
	if len(drafts) != 1 || drafts[0].Busy || len(changes) != 1 || changes[0].Kind != outer.ChangeModified || !strings.HasSuffix(patch.String(), "-1\n+2\n") {
		t.Errorf("got %+v, %+v and %q", drafts, changes, &patch)
	}

	w.Write("d/b", "host\n")
	if changes, err := workspace.Apply(ctx, "d"); !errors.Is(err, outer.ErrConflict) || changes.Conflicts[0] != "d/b" {
		t.Errorf("got %+v, %v", changes, err)
	}
	if changes, err := workspace.Apply(ctx, "d", "a"); err != nil || !changes.Kept || w.Read("a") != "2\n" || !tasks["applying"] {
		t.Errorf("got %+v, %v, %v", changes, err, tasks)
	}
	rig.Must(t, workspace.Discard("d"))

	p.Draft, p.Undoable = "", true
	_, err = outer.Command(ctx, p, "rm", "a").Run()
	rig.Must(t, err)
	for _, want := range []string{"2\n", "1\n"} {
		_, err = workspace.Undo(ctx)
		rig.Must(t, err)
		w.same(w.Read("a"), want)
	}
	if _, err := workspace.Undo(ctx); !errors.Is(err, outer.ErrDraftMissing) {
		t.Errorf("got %v", err)
	}
}
