//go:build linux

package review

import (
	"context"
	"errors"

	"github.com/airlock/airlock/outer/internal/draft/journal"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/shared/fault"
)

// Undo takes back the last apply. The summary counts what the undo itself adds, modifies and removes.
func (s Settler) Undo(ctx context.Context) (*report.Changes, error) {
	book, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	defer book.Close()
	last, err := book.Last()
	if err != nil {
		return nil, err
	}
	defer last.Close()
	edits, err := s.reverse(book, last)
	if err == nil {
		edits, err = book.Undo(ctx, last, edits)
	}
	summary := report.NewChanges(last.Draft)
	if conflict, ok := errors.AsType[journal.Conflict](err); ok {
		summary.Conflicts = labels(s.Store.Workspace, conflict)
		return summary, fault.New(fault.Conflict, "the host has changed what the apply of %s wrote: %s; nothing was undone", last.Draft, journal.Some(summary.Conflicts)).
			WithHint("set your own changes aside first; `airlock undo --force` overwrites them for good")
	} else if err != nil {
		return nil, err
	}
	for _, e := range edits {
		count(summary, e.Old, e.New, e.Root != s.Store.Workspace)
	}
	summary.Applied, summary.Kept = true, last.Kept != nil
	return summary, nil
}

// reverse returns the edits that put back what an apply has replaced.
func (s Settler) reverse(book *journal.Book, applied *journal.Entry) ([]journal.Edit, error) {
	reversals, err := book.Reversals(applied)
	if err != nil {
		return nil, err
	}
	var edits []journal.Edit
	var conflict journal.Conflict
	refs := refUndoer{packed: packedFiles{}, dropped: map[string][]string{}}
	for _, r := range reversals {
		if r.Root != s.Store.Workspace {
			if err := refs.byValue(&r); err != nil {
				return nil, err
			}
		}
		switch {
		case r.Restored, !r.Applied && r.Undo == journal.IfUnchanged:
		case r.Applied, s.Force:
			edits = append(edits, r.Edit)
		default:
			conflict = append(conflict, r.Path())
		}
	}
	if conflict != nil {
		return nil, conflict
	}
	return refs.addEdits(edits), nil
}
