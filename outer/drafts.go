package outer

import (
	"context"
	"io"
)

// Workspace reviews and settles the drafts that commands with [Policy.Draft] have
// written. The zero value is the current folder.
//
// Paths are relative to the workspace, or absolute. With none, a method is about the whole draft.
type Workspace struct {
	// Dir is the folder, as in [Policy.Workspace].
	Dir string
	// Force lets Apply and Undo overwrite what the host has changed, in place of failing with [ErrConflict].
	Force bool
	// Notices, if set, gets Airlock's own lines for a person.
	Notices io.Writer
	// Progress, if set, is called for each path of a task. total is zero if it is not known.
	Progress func(task string, done, total int)
}

// Drafts describes the workspace's drafts, by name.
func (w Workspace) Drafts() ([]Draft, error) {
	drafts, err := w.drafts()
	return drafts, typed(err)
}

// Changes lists what a draft changes: first what the host may run, and last what git ignores.
// That, and git's own data, are summed by folder unless a path names the folder.
func (w Workspace) Changes(ctx context.Context, draft string, paths ...string) ([]Change, error) {
	changes, err := w.changes(ctx, draft, paths)
	return changes, typed(err)
}

// Diff writes a patch that `git apply` takes. It holds the draft's bytes as they are, so escape it for a terminal.
func (w Workspace) Diff(ctx context.Context, to io.Writer, draft string, paths ...string) error {
	return typed(w.diff(ctx, to, draft, paths))
}

// Apply makes the workspace what the draft's commands saw, less the protected names that no path
// names. It changes all or nothing. The draft is removed once nothing is left in it.
// With [ErrConflict] the Changes are valid too, and list the paths.
func (w Workspace) Apply(ctx context.Context, draft string, paths ...string) (*Changes, error) {
	changes, err := w.apply(ctx, draft, paths)
	return changes, typed(err)
}

// Discard removes a draft.
func (w Workspace) Discard(draft string) error { return typed(w.discard(draft)) }

// Undo takes back the last Apply that has not been undone. The Changes count what Undo itself does.
// If there is none, the error is [ErrDraftMissing].
func (w Workspace) Undo(ctx context.Context) (*Changes, error) {
	changes, err := w.undo(ctx)
	return changes, typed(err)
}

// AllDrafts describes the drafts of every workspace.
func AllDrafts() ([]Draft, error) {
	drafts, err := allDrafts()
	return drafts, typed(err)
}

// DiscardAll removes each workspace's undo history, and each draft that is not in use. It returns how many drafts went.
func DiscardAll(ctx context.Context) (int, error) {
	count, err := discardAll(ctx)
	return count, typed(err)
}
