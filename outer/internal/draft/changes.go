//go:build linux

package draft

import (
	"cmp"
	"context"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gitfile"
)

// Change is a path at which the draft differs from the host, by a command's doing.
type Change struct {
	Part *Part
	Name string // in the part
	// Old is what the host has now, and New what the draft has, less any set-ID bit that it added.
	Old, New Stat
	// SetID says that there was such a bit.
	SetID bool
	// Conflict says that the host has changed the path too.
	Conflict bool
	// BaseSum is the Sum of what the host had when the draft covered the path, if that is known.
	BaseSum string
	// TooDeep says that it is a folder of the draft's, whose entries' paths could be longer than Linux takes.
	TooDeep bool
}

// Path is the host's path.
func (c Change) Path() string { return c.Part.Host.Abs(c.Name) }

// Changes lists them, each folder before what it holds. It looks only where the draft has
// entries, and at the folders that it has removed. progress gets the number of paths so far.
func (d *Draft) Changes(ctx context.Context, progress func(int)) ([]Change, error) {
	s := scan{ctx: ctx, progress: progress}
	err := d.CatchUp()
	for i := 0; i < len(d.Parts) && err == nil; i++ {
		s.Part = d.Parts[i]
		if err = s.loadBases(); err == nil {
			err = s.folder(".", level{onHost: true, inDraft: true})
		}
	}
	return s.changes, err
}

type scan struct {
	*Part
	ctx      context.Context
	progress func(int)
	looked   int
	changes  []Change
}

// level is what a folder means for its entries.
type level struct {
	onHost, inDraft bool // it is a folder there
	// hides says that commands see nothing of the host's in it.
	hides bool
}

func (s *scan) folder(dir string, l level) (err error) {
	var drafted, hidden []string
	if l.inDraft {
		drafted, err = s.Upper.List(dir)
	}
	if err == nil && l.onHost && l.hides {
		hidden, err = s.Host.List(dir)
	}
	// No command has removed what the host has added since, unless its folder goes too.
	hidden = slices.DeleteFunc(hidden, func(name string) bool {
		return l.inDraft && !s.bases[path.Join(dir, name)].Exists()
	})
	names := slices.Compact(slices.Sorted(slices.Values(append(drafted, hidden...))))
	for i := 0; i < len(names) && err == nil; i++ {
		s.looked++
		s.progress(s.looked)
		err = cmp.Or(s.ctx.Err(), s.entry(path.Join(dir, names[i]), l))
	}
	return err
}

func (s *scan) entry(name string, l level) (err error) {
	c := Change{Part: s.Part, Name: name}
	if l.onHost {
		c.Old, err = s.Host.Lstat(name)
	}
	if err == nil && l.inDraft {
		c.New, err = s.Upper.Lstat(name)
	}
	if err != nil {
		return err
	}
	changed, err := s.differs(&c)
	if err == nil && (changed || c.New.IsDir()) {
		c.Conflict, err = s.hostChanged(c)
	}
	if err != nil {
		return err
	}
	if b := s.bases[name]; !b.Stale {
		c.BaseSum = b.Sum
	}
	at := len(s.changes)
	if c.TooDeep = c.New.IsDir() && len(c.Path()) >= unix.PathMax-unix.NAME_MAX-1; changed || c.TooDeep {
		s.changes = append(s.changes, c)
	}
	if c.TooDeep || !c.Old.IsDir() && !c.New.IsDir() {
		return nil
	}
	inner := level{onHost: c.Old.IsDir(), inDraft: c.New.IsDir(), hides: l.hides || !c.New.IsDir()}
	if !inner.hides {
		inner.hides, err = s.Upper.hasMark(name, "opaque")
	}
	if err == nil {
		err = s.folder(name, inner)
	}
	if !changed && !c.Old.IsDir() && len(s.changes) > at { // The host has removed a folder that the draft needs.
		s.changes = slices.Insert(s.changes, at, c)
	}
	return err
}

// differs reports whether a command has made the draft differ from the host. It takes the set-ID bits off c.
func (s *scan) differs(c *Change) (bool, error) {
	const setID = unix.S_ISUID | unix.S_ISGID
	mode := c.New.Mode
	if c.New.IsDir() { // There they only pass a group on, and are the host's to set.
		if c.New.Mode &^= setID; c.Old.IsDir() {
			c.New.Mode |= c.Old.Mode & setID
		}
		b := s.bases[c.Name]
		untouched := b.IsDir() && (b.Mode^mode)&^setID == 0
		bothMadeIt := c.Old.IsDir() && !b.IsDir()
		return c.New.Mode != c.Old.Mode && !untouched && !bothMadeIt, nil
	}
	c.New.Mode, c.SetID = mode&^setID, mode&setID != 0
	if same := mode == c.Old.Mode || c.New.Mode == c.Old.Mode; same && !c.New.HasContent() {
		return false, nil
	} else if same && c.New.Size == c.Old.Size {
		if same, err := sameBytes(s.Host, s.Upper, c.Name); err != nil || same {
			return false, err
		}
	}
	b, known := s.bases[c.Name]
	switch isIndex := isIndex(c.Path()) && c.New.Size <= gitfile.MaxIndex; {
	case !known, b.Stale, b.Mode != mode, b.Stat == c.Old && !isIndex, b.Size != c.New.Size && !isIndex:
		return true, nil
	case b.Sum == "":
		return b.Modified != c.New.Modified, nil
	}
	sum, err := s.Upper.SumAs(c.Name, c.Path()) // It may have been only touched, and the host has moved on.
	return sum != b.Sum, err
}

func (s *scan) hostChanged(c Change) (bool, error) {
	switch b := s.bases[c.Name]; {
	case b.Stale, b.Mode != c.Old.Mode:
		return true, nil
	case !b.HasContent(), b.Stat == c.Old:
		return false, nil
	case b.Sum == "": // The change time would count a new hard link, and an apply that was rolled back.
		return b.Size != c.Old.Size || b.Modified != c.Old.Modified || b.Inode != c.Old.Inode, nil
	default:
		sum, err := s.Host.SumAs(c.Name, c.Path())
		return sum != b.Sum, err
	}
}
