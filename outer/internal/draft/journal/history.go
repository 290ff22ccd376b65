//go:build linux

package journal

import (
	"cmp"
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
	_ = os.Remove(journalIn(dir) + ".staging") // It only takes space.
	if err = cmp.Or(err, os.MkdirAll(b.history(), 0o700)); err == nil {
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

// Entry is one apply in the history.
type Entry struct {
	Journal
	name string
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
	return e, draft.Load(journalIn(b.history()+"/"+e.name), &e.Journal)
}

// Undo takes an entry back, and returns the edits that this took. With force, what the host has changed since is lost.
func (b *Book) Undo(ctx context.Context, e *Entry, force bool) ([]Edit, error) {
	slots, err := draft.OpenTree(b.history() + "/" + e.name)
	if err != nil {
		return nil, err
	}
	defer slots.Close()
	t := b.newTransaction()
	t.Undoes, t.Draft = e.name, e.Draft
	edits, err := b.reverse(e.Journal, slots, force)
	if err == nil {
		edits, err = t.run(ctx, edits)
	}
	if err == nil && len(edits) == 0 {
		err = b.removeEntry(e.name)
	}
	return edits, err
}

// reverse returns the edits that put back what a journal has replaced.
func (b *Book) reverse(done Journal, entry *draft.Tree, force bool) (edits []Edit, _ error) {
	var hosts []*draft.Tree
	for _, r := range done.Roots {
		host, err := draft.OpenTree(string(r.Path))
		if err != nil {
			return nil, err
		}
		defer host.Close()
		hosts = append(hosts, host)
	}
	var conflict Conflict
	for i, s := range done.Steps {
		if b.progress("checking", i, len(done.Steps)); s.Skipped || s.Undo == Never {
			continue
		}
		host := hosts[s.Root]
		e := Edit{Root: host.Path, Name: string(s.Path), New: s.Old, Source: entry, SourceName: path.Join(strconv.Itoa(s.Root), strconv.Itoa(i)), mayLink: true}
		applied, restored, err := compare(host, s, &e)
		switch {
		case err != nil:
			return nil, err
		case restored, !applied && s.Undo == IfUnchanged:
		case applied, force:
			edits = append(edits, e)
		default:
			conflict = append(conflict, e.Path())
		}
	}
	if conflict != nil {
		return nil, conflict
	}
	return edits, nil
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
