package outer

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/draft"
	"github.com/airlock/airlock/outer/internal/draft/journal"
	"github.com/airlock/airlock/outer/internal/draft/review"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/shared/fault"
)

// open finds the workspace's store, settles an apply that was killed, and checks the names of drafts.
func (w Workspace) open(ctx context.Context, names ...string) (review.Settler, error) {
	s := review.Settler{Caller: caller.Current(), Force: w.Force, Progress: w.Progress, Notice: func(line string) {
		if w.Notices != nil {
			fault.Say(w.Notices, line)
		}
	}}
	if s.Progress == nil {
		s.Progress = journal.Silent
	}
	for _, name := range names {
		if err := new(policy.Policy).Set("draft", name); err != nil {
			return s, err
		}
	}
	scope, err := survey.Resolve(s.Caller, policy.Policy{Workspace: w.Dir})
	scope.Pins.Close()
	workspace, _ := scope.Workspace() // One that can have no drafts has none.
	if errors.Is(err, fault.PathVanished) && w.Dir != "" {
		workspace, err = path.Clean(s.Caller.Abs(w.Dir)), nil // Its drafts can still be discarded.
	}
	if err != nil {
		return s, err
	} else if s.Store, err = draft.Find(s.Caller, workspace, false); err != nil {
		return s, err
	}
	if above := s.Store.Above(); above != "" && w.Dir == "" {
		s.Notice("no draft has been made in this folder, but one has in " + above + "; --workspace chooses that")
	}
	if notice := journal.Recover(ctx, s.Store); notice != "" {
		s.Notice(notice)
	}
	return s, nil
}

func (w Workspace) drafts() ([]Draft, error) {
	s, err := w.open(context.Background())
	if err != nil {
		return nil, err
	}
	return describeDrafts(s.Store)
}

func describeDrafts(stores ...draft.Store) (_ []Draft, failure error) {
	described := []Draft{}
	for _, store := range stores {
		drafts, err := store.List()
		for _, d := range drafts {
			described = append(described, Draft{Name: d.Name, Workspace: string(d.Roots[0]), Created: d.Created, Used: d.Used, Busy: d.Busy()})
		}
		failure = cmp.Or(failure, err)
	}
	slices.SortStableFunc(described, func(a, b Draft) int { return cmp.Compare(a.Workspace, b.Workspace) })
	return described, failure
}

func allDrafts() ([]Draft, error) {
	stores, err := draft.All(caller.Current())
	if err != nil {
		return nil, err
	}
	return describeDrafts(stores...)
}

// look reviews a draft, which a sandbox may be using.
func (w Workspace) look(ctx context.Context, name string, act func(*review.Review, journal.Progress) error) error {
	s, err := w.open(ctx, name)
	if err != nil {
		return err
	}
	return review.Look(ctx, s.Caller, s.Store, name, s.Progress, func(r *review.Review) error { return act(r, s.Progress) })
}

func (w Workspace) changes(ctx context.Context, name string, paths []string) (changes []Change, _ error) {
	err := w.look(ctx, name, func(r *review.Review, _ journal.Progress) (err error) {
		changes, err = r.List(ctx, paths)
		return err
	})
	return changes, err
}

func (w Workspace) diff(ctx context.Context, to io.Writer, name string, paths []string) error {
	return w.look(ctx, name, func(r *review.Review, progress journal.Progress) error { return r.Diff(ctx, to, paths, progress) })
}

func (w Workspace) apply(ctx context.Context, name string, paths []string) (*Changes, error) {
	s, err := w.open(ctx, name)
	if err != nil {
		return nil, err
	}
	return s.Apply(ctx, name, paths)
}

func (w Workspace) discard(name string) error {
	s, err := w.open(context.Background(), name)
	if err != nil {
		return err
	}
	return s.Store.Discard(name)
}

func (w Workspace) undo(ctx context.Context) (*Changes, error) {
	s, err := w.open(ctx)
	if err != nil {
		return nil, err
	}
	return s.Undo(ctx)
}

func discardAll(ctx context.Context) (count int, _ error) {
	stores, failure := draft.All(caller.Current())
	for _, store := range stores {
		names, err := store.Names()
		for _, name := range names {
			if failed := store.Discard(name); failed == nil {
				count++
			} else if !errors.Is(failed, fault.DraftBusy) {
				err = errors.Join(err, failed)
			}
		}
		failure = errors.Join(failure, err, journal.Forget(ctx, store))
	}
	return count, failure
}

// freshDraft returns a name that no draft has.
func freshDraft(purpose string) string { return purpose + "-" + strings.ToLower(rand.Text()[:8]) }

// applyUndoable settles the draft of an --undoable command that has ended.
func (r *run) applyUndoable() {
	// The command's context may be what ended it, and its work is applied whatever the status.
	ctx := context.WithoutCancel(r.cmd.ctx)
	store, err := draft.Find(r.caller, r.workspace, false)
	if !r.result.Started {
		_ = store.Discard(r.undoable) // Most likely there is none.
		return
	}
	s := review.Settler{Caller: r.caller, Store: store, Progress: journal.Silent, Notice: r.notice}
	if r.cmd.Progress != nil {
		s.Progress = r.cmd.Progress
	}
	var changes *Changes
	if err == nil {
		changes, err = s.Apply(ctx, r.undoable, nil)
	}
	if r.result.Changes = changes; changes != nil {
		changes.Direct = r.direct
		for _, line := range changes.Notices() {
			r.notice(line)
		}
	}
	if err != nil {
		failure := fault.From(err)
		if failure.Code != fault.Conflict {
			failure.Message += "; the command's work is kept in the draft " + r.undoable
		}
		r.result.Fail(failure)
	}
}

// checkDraft keeps a command that only reads from making a draft, in which a misspelled name would show the host's files.
func checkDraft(p policy.Policy) error {
	s, err := Workspace{Dir: p.Workspace}.open(context.Background(), p.Draft)
	if err != nil {
		return nil // The run says why.
	}
	d, err := s.Store.Open(p.Draft, draft.Look)
	d.Close()
	return err
}
