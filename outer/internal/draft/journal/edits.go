//go:build linux

package journal

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/draft"
)

// Edit is a change to make to one path.
type Edit struct {
	Root string // a canonical host folder
	Name string // in it
	// Old is what must be there still. Of New, the mode and the mtime count.
	Old, New draft.Stat
	// Source has the new content at SourceName, unless Content is set.
	Source     *draft.Tree
	SourceName string
	Content    []byte
	Undo       UndoRule
	// KeepsTime says that the file is not to look new, as a build's output must not.
	KeepsTime bool
	// Note is kept for the caller to read at an undo.
	Note string

	mayLink bool // the source is the very file that is to be put back
}

// Path is the host's path.
func (e Edit) Path() string { return path.Join(e.Root, e.Name) }

// Conflict lists host paths that are not as an edit needs them. Nothing has been changed.
type Conflict []string

func (c Conflict) Error() string { return "the host has changed " + Some(c) }

// Some lists paths for a message.
func Some(paths []string) string {
	const most = 20
	if len(paths) <= most {
		return strings.Join(paths, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(paths[:most], ", "), len(paths)-most)
}

// order puts the removals first, from the inside out, and then the rest from the outside in.
func order(a, b Edit) int {
	switch {
	case a.New.Exists() != b.New.Exists():
		return cmp.Compare(a.New.Mode, b.New.Mode)
	case a.New.Exists():
		return cmp.Or(cmp.Compare(a.Root, b.Root), cmp.Compare(a.Name, b.Name))
	default:
		return cmp.Or(cmp.Compare(b.Root, a.Root), cmp.Compare(b.Name, a.Name))
	}
}

// arrange returns the edits in the order of their steps. A folder that would not be empty is left where it is.
func (t *transaction) arrange(edits []Edit) (arranged []Edit, _ error) {
	var conflict Conflict
	after := map[string]draft.Stat{} // by host path
	for _, e := range slices.SortedFunc(slices.Values(edits), order) {
		host, fits := t.hosts[t.rootOf(e.Root)], true
		if e.Old.IsDir() && !e.New.IsDir() {
			names, err := host.List(e.Name)
			if err != nil {
				return nil, err
			}
			fits = !slices.ContainsFunc(names, func(name string) bool { now, edited := after[e.Path()+"/"+name]; return !edited || now.Exists() })
		}
		parent, known := after[path.Dir(e.Path())]
		if !known {
			var err error
			if parent, err = host.Lstat(path.Dir(e.Name)); err != nil {
				return nil, err
			}
			after[path.Dir(e.Path())] = parent
		}
		if fits && parent.IsDir() {
			arranged, after[e.Path()] = append(arranged, e), e.New
		} else if e.New.Exists() {
			conflict = append(conflict, e.Path())
		}
	}
	if conflict != nil {
		return nil, conflict
	}
	return arranged, nil
}

// withFolders gives each file a folder to go in. The host may have removed that, as git does once it has packed its refs.
func (t *transaction) withFolders(edits []Edit) ([]Edit, error) {
	byPath, seen := map[string]Edit{}, map[string]bool{}
	for _, e := range edits {
		byPath[e.Path()] = e
	}
	for _, e := range edits {
		host := t.hosts[t.rootOf(e.Root)]
		for dir := path.Dir(e.Name); e.New.Exists() && dir != "." && !seen[host.Abs(dir)]; dir = path.Dir(dir) {
			if seen[host.Abs(dir)] = true; byPath[host.Abs(dir)].New.Exists() {
				continue
			}
			st, err := host.Lstat(dir)
			if err == nil && st.IsDir() {
				delete(byPath, host.Abs(dir)) // It must not be removed.
			} else if err == nil && !st.Exists() {
				st, err = nearestFolder(host, dir)
				byPath[host.Abs(dir)] = Edit{Root: e.Root, Name: dir, New: draft.Stat{Mode: st.Mode}}
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return slices.Collect(maps.Values(byPath)), nil
}

// nearestFolder describes the first one above a name, whose mode a new one takes.
func nearestFolder(host *draft.Tree, name string) (st draft.Stat, err error) {
	for err == nil && !st.IsDir() && name != "." {
		name = path.Dir(name)
		st, err = host.Lstat(name)
	}
	return st, err
}

func (t *transaction) rootOf(hostPath string) int {
	return slices.IndexFunc(t.Roots, func(r root) bool { return string(r.Path) == hostPath })
}

// findFolders lists those whose mode a step sets, or would be in a step's way.
func (t *transaction) findFolders() error {
	type key struct {
		root int
		name string
	}
	found := map[key]folder{}
	dirMode := func(st draft.Stat) uint32 {
		if st.IsDir() {
			return st.Mode
		}
		return 0
	}
	for _, s := range t.Steps {
		if s.Old.IsDir() || s.New.IsDir() {
			found[key{s.Root, string(s.Path)}] = folder{s.Root, s.Path, dirMode(s.Old), dirMode(s.New)}
		}
	}
	for _, s := range t.Steps {
		for dir := string(s.Path); dir != "."; {
			dir = path.Dir(dir)
			if _, known := found[key{s.Root, dir}]; known {
				break
			}
			st, err := t.hosts[s.Root].Lstat(dir)
			if err != nil {
				return err
			}
			found[key{s.Root, dir}] = folder{s.Root, draft.Name(dir), st.Mode, st.Mode}
		}
	}
	maps.DeleteFunc(found, func(_ key, f folder) bool { return f.Before == f.After && f.Before&unix.S_IRWXU == unix.S_IRWXU })
	t.Folders = slices.SortedFunc(maps.Values(found), func(a, b folder) int {
		return cmp.Or(len(a.Path)-len(b.Path), cmp.Compare(a.Path, b.Path), a.Root-b.Root)
	})
	return nil
}
