//go:build linux

package journal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strconv"

	"github.com/airlock/airlock/outer/internal/draft"
	"github.com/airlock/airlock/shared/fault"
)

// Kept is how many applies of a workspace can be undone.
const Kept = 20

func (b *Book) history() string { return b.store.Dir + "/history" }

// addEntry moves a finished journal's folder into the history, whose names sort by age.
func (b *Book) addEntry(dir string) error {
	names, err := draft.Entries(b.history())
	last := 0
	if len(names) > 0 {
		last, _ = strconv.Atoi(names[len(names)-1]) // Else the rename finds the name taken.
	}
	_, _ = os.Remove(dir+staging), os.Remove(dir+swapping) // They only take space.
	if err == nil {
		err = os.Rename(dir, fmt.Sprintf("%s/%09d", b.history(), last+1))
	}
	for ; len(names) >= Kept && err == nil; names = names[1:] {
		err = b.removeEntry(names[0])
	}
	return err
}

func (b *Book) removeEntry(name string) error {
	return b.remove(b.history() + "/" + name)
}

func (b *Book) remove(dir string) error {
	if err := b.store.Remove(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Forget removes a store's history.
func Forget(ctx context.Context, store draft.Store) error {
	b, _, err := Open(ctx, store, Silent)
	if err != nil {
		return err
	}
	defer b.Close()
	return b.remove(b.history())
}

// Entry is one apply in the history. It must be closed.
type Entry struct {
	Journal
	// Kept is the draft that it came from, or nil if that has gone.
	Kept *draft.Draft

	name  string
	slots *draft.Tree
}

// Last returns the newest entry.
func (b *Book) Last() (*Entry, error) {
	names, err := draft.Entries(b.history())
	if err != nil {
		return nil, err
	} else if len(names) == 0 {
		return nil, fault.New(fault.DraftMissing, "there is nothing to undo in %s", b.store.Workspace).
			WithHint("undo takes back the last %d of `airlock draft apply` and --undoable, in the workspace that they were for", Kept)
	}
	e := &Entry{name: names[len(names)-1]}
	if err = draft.Load(b.history()+"/"+e.name+finished, &e.Journal); err == nil {
		e.slots, err = draft.OpenTree(b.history() + "/" + e.name)
	}
	if err == nil {
		e.Kept, err = b.keptDraft(&e.Journal)
	}
	if err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

// keptDraft takes the draft that a journal is about, or returns nil if that has gone.
func (b *Book) keptDraft(j *Journal) (*draft.Draft, error) {
	d, err := b.store.Open(j.Draft, draft.Look)
	if err != nil { // One that cannot be opened is in nobody's way.
		return nil, nil
	}
	if d.Close(); d.Created.After(j.Time) {
		return nil, nil
	}
	return b.store.Open(j.Draft, draft.Settle)
}

// Close releases the entry's files and its draft.
func (e *Entry) Close() {
	e.slots.Close()
	e.Kept.Close()
}

// Reversal is the edit that would take one step back, and what the host has there now.
type Reversal struct {
	Edit
	// Applied says that this is what the step left, and Restored that it is what the step found.
	Applied, Restored bool
	// Wrote is the Sum of what the step left, if that had any content.
	Wrote string
}

// Reversals returns one for each step that can be taken back.
func (b *Book) Reversals(e *Entry) (reversals []Reversal, _ error) {
	var hosts []*draft.Tree
	for _, r := range e.Roots {
		host, err := draft.OpenTree(string(r.Path))
		if err != nil {
			return nil, err
		}
		defer host.Close()
		hosts = append(hosts, host)
	}
	for i, s := range e.Steps {
		if b.progress("checking", i, len(e.Steps)); s.Skipped || s.Undo == Never {
			continue
		}
		r := Reversal{Wrote: s.Sum, Edit: Edit{
			Root: hosts[s.Root].Path, Name: string(s.Path), New: s.Old, Undo: s.Undo, KeepsTime: s.KeepsTime, Note: s.Note,
			Source: e.slots, SourceName: path.Join(strconv.Itoa(s.Root), strconv.Itoa(i)), mayLink: s.Old.Exists(),
		}}
		var err error
		if r.Applied, r.Restored, err = compare(hosts[s.Root], s, &r.Edit); err != nil {
			return nil, err
		}
		reversals = append(reversals, r)
	}
	return reversals, nil
}

// Undo makes the edits, and removes the entry. It returns those that were needed.
func (b *Book) Undo(ctx context.Context, e *Entry, edits []Edit) ([]Edit, error) {
	t := b.newTransaction()
	if t.Undoes, t.Draft, t.kept = e.name, e.Draft, e.Kept; e.Kept != nil {
		t.Bases = e.Bases
	}
	edits, err := t.run(ctx, edits)
	if err != nil || len(edits) > 0 {
		return edits, err
	} else if err := t.unapply(); err != nil {
		return nil, err
	}
	return nil, b.removeEntry(e.name)
}

// unapply is part of an undo's transaction, since after it only the draft has the work.
func (t *transaction) unapply() error {
	if t.kept == nil {
		return nil
	}
	putBack := map[string]draft.Stat{}
	for _, s := range t.Steps {
		putBack[path.Join(string(t.Roots[s.Root].Path), string(s.Path))] = s.New
	}
	return t.kept.Unapply(t.Bases, putBack)
}

// compare says whether the host has what a step left, or what it found. It goes
// by content, since a later apply and its undo may have replaced the file. It sets e.Old.
func compare(host *draft.Tree, s step, e *Edit) (applied, restored bool, err error) {
	if e.Old, err = host.Lstat(e.Name); err != nil {
		return false, false, err
	}
	applied, restored = e.Old.Mode == s.New.Mode, e.Old.Mode == s.Old.Mode
	if !e.Old.HasContent() || !applied && !restored {
		return applied, restored, nil
	}
	if e.Old.Size > maxSummed {
		is := func(st draft.Stat) bool { return st.Size == e.Old.Size && st.Modified == e.Old.Modified }
		return applied && is(s.New), restored && is(s.Old), nil
	}
	sum, err := host.SumAs(e.Name, e.Path())
	if applied = applied && sum == s.Sum; err != nil || applied || !restored || s.Old.Size > maxSummed {
		return applied, false, err
	}
	old, err := e.Source.SumAs(e.SourceName, e.Path())
	return false, sum == old, err
}
