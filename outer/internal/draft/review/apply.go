//go:build linux

package review

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/draft"
	"github.com/airlock/airlock/outer/internal/draft/journal"
	"github.com/airlock/airlock/outer/internal/gate/rules"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/shared/fault"
)

// Settler applies and undoes the drafts of one workspace.
type Settler struct {
	Caller   caller.Caller
	Store    draft.Store
	Force    bool // overwrite what the host has changed
	Progress journal.Progress
	Notice   func(string)
}

func (s Settler) open(ctx context.Context) (*journal.Book, error) {
	book, notice, err := journal.Open(ctx, s.Store, s.Progress)
	if notice != "" {
		s.Notice(notice)
	}
	return book, err
}

// Apply makes the workspace what the draft's commands saw, at the given paths or else
// everywhere. It removes a draft of which nothing is left. After a conflict the summary is valid too.
func (s Settler) Apply(ctx context.Context, name string, paths []string) (*report.Changes, error) {
	d, err := s.Store.Open(name, draft.Settle)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	book, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	defer book.Close()
	r, err := newReview(ctx, s.Caller, d, s.Progress)
	defer r.close()
	if err != nil {
		return nil, err
	}
	chosen, err := r.chooseChanged(paths)
	if err != nil {
		return nil, err
	}
	taken, withheld := r.divide(chosen)
	summary := r.summarize(taken, withheld)
	if len(summary.Conflicts) > 0 && !s.Force {
		return summary, r.conflict(summary.Conflicts)
	}
	ignored, err := r.findIgnored(ctx, taken)
	if err != nil {
		return nil, err
	}
	edits := make([]journal.Edit, len(taken))
	for i, it := range taken {
		if edits[i], err = it.edit(ignored[it] != ""), it.ruling.Prepare(); err != nil {
			return nil, err
		}
	}
	kept := r.outlasts(taken)
	var bases []draft.EarlierBase
	for i := 0; kept && i < len(taken); i++ {
		bases = append(bases, taken[i].base())
	}
	_, err = book.Apply(ctx, name, edits, bases)
	if conflict, ok := errors.AsType[journal.Conflict](err); ok {
		summary.Conflicts = labels(r.workspace, conflict)
		return summary, r.conflict(summary.Conflicts)
	} else if err != nil {
		return nil, err
	}
	if summary.Applied = true; slices.ContainsFunc(taken, func(it *item) bool { return it.SetID }) {
		s.Notice("set-ID bits were left off")
	}
	if summary.Kept = kept; kept {
		err = r.rebase(taken)
	} else {
		err = d.Remove()
	}
	if err != nil {
		s.Notice("the changes are applied, but the draft " + name + " could not be tidied: " + err.Error())
	}
	return summary, nil
}

func (r *Review) conflict(paths []string) error {
	err := fault.New(fault.Conflict, "the host has changed what the draft %s changes: %s; nothing was applied, and the draft is kept", r.draft.Name, journal.Some(paths))
	if slices.ContainsFunc(paths, func(name string) bool { return strings.Contains(name, ".git/") }) {
		return err.WithHint("git has worked on both sides, and --force would set the host's work back; apply the draft's files by name, and commit them on the host")
	}
	return err.WithHint("compare with `airlock draft diff %[1]s PATH`; then apply the other paths by name, or let the draft win with `airlock draft apply --force %[1]s`, which `airlock undo` takes back", r.draft.Name)
}

func labels(workspace string, paths []string) (labels []string) {
	for _, name := range paths {
		labels = append(labels, label(workspace, name))
	}
	return labels
}

// chooseChanged refuses a path at which there is nothing to apply, since that is most likely misspelled.
func (r *Review) chooseChanged(paths []string) (selection, error) {
	chosen, err := r.choose(paths)
	for i := 0; i < len(chosen) && err == nil; i++ {
		if !slices.ContainsFunc(r.items, chosen[i:i+1].has) {
			err = fault.New(fault.PathMissing, "the draft %s changes nothing at %s", r.draft.Name, paths[i]).WithHint("see `airlock draft diff --stat %s`", r.draft.Name)
		}
	}
	return chosen, err
}

// divide returns the chosen changes that may be applied, with what they need, and those that may not.
func (r *Review) divide(chosen selection) (taken, withheld []*item) {
	wanted, repositories := map[*item]bool{}, map[string]bool{}
	want := func(it *item) {
		wanted[it], repositories[it.gitFolder] = true, true
		for it = it.parent; it != nil && !it.Old.IsDir() && !wanted[it]; it = it.parent {
			wanted[it] = true
		}
	}
	for _, it := range r.items {
		if chosen.has(it) && (it.withheld.why == "" || chosen.lifts(it)) {
			if want(it); it.withheld.why == "" && r.packedRefsFor(it) != nil {
				want(r.packedRefsFor(it))
			}
		}
	}
	for _, it := range r.items { // A ref is of no use without its objects.
		if it.ruling.Kind == rules.Immutable && it.withheld.why == "" && repositories[it.gitFolder] {
			want(it)
		}
	}
	for _, it := range r.items {
		if wanted[it] {
			taken = append(taken, it)
		} else if chosen.has(it) {
			withheld = append(withheld, it)
		}
	}
	return taken, withheld
}

// edit takes what git ignores for a build's output, which must not come to look newer than its sources.
func (it *item) edit(ignored bool) journal.Edit {
	e := journal.Edit{Root: it.Part.Host.Path, Name: it.Name, Old: it.Old, New: it.New, Source: it.Part.Upper, SourceName: it.Name}
	if e.KeepsTime, e.Note = ignored || isGitData(it), it.hides; it.gitFolder == "" {
		return e
	}
	// If it has to be staged on the host, then in a folder that no other sandbox can write.
	e.Root, e.Name = it.gitFolder, it.path[len(it.gitFolder)+1:]
	if it.withheld.why == "" && it.New.Exists() {
		e.New.Mode, e.Content = it.New.Type()|it.ruling.Mode, it.ruling.Content
	}
	if it.ruling.Kind == rules.Immutable {
		e.Undo = journal.Never
	} else if it.ruling.Kind == rules.Free || strings.HasPrefix(e.Name, "logs/") {
		e.Undo = journal.IfUnchanged
	}
	return e
}

// outlasts reports whether the draft will have something left that could still be applied.
func (r *Review) outlasts(taken []*item) bool {
	done := map[*item]bool{}
	for _, it := range taken {
		done[it] = true
	}
	return slices.ContainsFunc(r.items, func(it *item) bool { return !done[it] && (it.withheld.why == "" || it.withheld.name != "") })
}

// rebase makes the draft go on from what the host has got.
func (r *Review) rebase(applied []*item) error {
	changes := make([]draft.Change, len(applied))
	for i, it := range applied {
		if changes[i] = it.Change; it.merged { // Else the next apply would take the host's lines for removed.
			if err := it.Rewrite(it.ruling.Content); err != nil {
				return err
			}
		}
	}
	return r.draft.Rebase(changes)
}
