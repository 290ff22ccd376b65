//go:build linux

package review

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/draft"
	"github.com/airlock/airlock/outer/internal/draft/journal"
	"github.com/airlock/airlock/outer/internal/gitfile"
)

// A gc on the host moves refs from their loose files into packed-refs, at any
// time and without changing them. So where there is no loose file, the packed value counts.

// looseRef is a ref's file in a git folder.
type looseRef struct {
	gitFolder string
	common    string // the repository's own folder within that: empty, or a submodule's with a slash at its end
	name      string
}

func asLooseRef(gitFolder, hostPath string) (_ looseRef, isRef bool) {
	if gitFolder == "" {
		return looseRef{}, false
	}
	common, name, isRef := strings.Cut(hostPath[len(gitFolder):], "/refs/")
	return looseRef{gitFolder, strings.TrimPrefix(common+"/", "/"), "refs/" + name}, isRef && path.Base(common) != "logs"
}

func (r looseRef) packedFile() string { return r.gitFolder + "/" + r.common + "packed-refs" }

// packedFiles are the host's packed-refs, by path.
type packedFiles map[string]*packedFile

type packedFile struct {
	journal.Edit // with its state and its text
	values       map[string]string
}

// value returns what a loose file would hold, or "".
func (p packedFiles) value(ref looseRef) (string, error) {
	if p[ref.packedFile()] == nil {
		host, err := draft.OpenTree(ref.gitFolder)
		if err != nil {
			return "", err
		}
		defer host.Close()
		file := &packedFile{journal.Edit{Root: ref.gitFolder, Name: ref.common + "packed-refs"}, map[string]string{}}
		if file.Old, err = host.Lstat(file.Name); err == nil && file.Old.Exists() {
			file.Content, err = host.Read(file.Name, gitfile.MaxIndex)
		}
		if err != nil {
			return "", err
		}
		for line := range strings.Lines(string(file.Content)) {
			value, name, _ := strings.Cut(strings.TrimSpace(line), " ")
			file.values[name] = value + "\n"
		}
		p[ref.packedFile()] = file
	}
	return p[ref.packedFile()].values[ref.name], nil
}

func hasSum(value, sum string) bool {
	got, err := draft.Sum("", strings.NewReader(value))
	return err == nil && got == sum
}

// packedRefsFor returns the change to packed-refs that the removal of a loose ref may rely on, if there is one.
func (r *Review) packedRefsFor(it *item) *item {
	if ref, isRef := asLooseRef(it.gitFolder, it.path); isRef && !it.New.Exists() {
		return r.byPath[ref.packedFile()]
	}
	return nil
}

// checkPackedRef judges a loose ref that the host has none of by the packed one that it would hide.
func (r *Review) checkPackedRef(it *item) (err error) {
	ref, isRef := asLooseRef(it.gitFolder, it.path)
	if !isRef {
		return nil
	} else if it.hides, err = r.packed.value(ref); err != nil || it.hides == "" {
		return err
	}
	if it.BaseSum != "" {
		it.Conflict = !hasSum(it.hides, it.BaseSum)
	} else if r.packed[ref.packedFile()].Old.Modified >= r.draft.Created.UnixNano() {
		// It may have been packed all along, and then the draft's log of it has that value.
		log := strings.TrimSuffix(it.Name, ref.name) + "logs/" + ref.name
		it.Conflict = !slices.ContainsFunc([]string{it.Name, log}, func(name string) bool {
			text, err := it.Part.Upper.Read(name, gitfile.MaxIndex)
			return err == nil && bytes.Contains(text, []byte(strings.TrimSpace(it.hides)))
		})
	}
	return nil
}

// base is what an undo is to give back. For a ref that was packed it goes by value, since the undo may leave it loose.
func (it *item) base() draft.EarlierBase {
	switch {
	case it.hides == "" || it.BaseSum != "":
		return it.Base()
	case it.Conflict: // The value is unknown, and the log will no longer tell once it is merged. No ref is empty.
		return it.BaseOf("")
	default:
		return it.BaseOf(it.hides)
	}
}

// refUndoer takes back the refs that an apply wrote, and the host has packed since.
type refUndoer struct {
	packed  packedFiles
	dropped map[string][]string // the refs to take out of each packed-refs
}

func (u refUndoer) byValue(r *journal.Reversal) error {
	ref, isRef := asLooseRef(r.Root, r.Path())
	if !isRef || r.Old.Exists() {
		return nil
	} else if r.Wrote == "" { // A folder may have taken a ref's place, and have gone when its own refs were packed.
		r.Applied = r.Applied || r.New.IsRegular()
		return nil
	}
	value, err := u.packed.value(ref)
	if err != nil || value == "" {
		return err
	}
	switch r.Applied, r.Restored = hasSum(value, r.Wrote), !r.New.Exists() && value == r.Note; {
	case r.New.Exists():
	case r.Note != "":
		r.New, r.Content = draft.Stat{Mode: unix.S_IFREG | 0o644}, []byte(r.Note)
	case r.Applied:
		u.dropped[ref.packedFile()], r.Restored = append(u.dropped[ref.packedFile()], ref.name), true
	}
	return nil
}

// addEdits adds one for each packed-refs that is to lose a ref, unless that is put back whole.
func (u refUndoer) addEdits(edits []journal.Edit) []journal.Edit {
	for file, names := range u.dropped {
		e, dropping := u.packed[file].Edit, false
		text := string(e.Content)
		e.New, e.Content = e.Old, []byte{}
		for line := range strings.Lines(text) {
			if _, name, _ := strings.Cut(strings.TrimSpace(line), " "); line[0] != '^' { // That belongs to the line before.
				dropping = slices.Contains(names, name)
			}
			if !dropping {
				e.Content = append(e.Content, line...)
			}
		}
		if !slices.ContainsFunc(edits, func(other journal.Edit) bool { return other.Path() == file }) {
			edits = append(edits, e)
		}
	}
	return edits
}
