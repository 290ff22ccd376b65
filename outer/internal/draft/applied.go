//go:build linux

package draft

import (
	"cmp"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/state"
)

// This file keeps the bases right in a draft that outlasts an apply.

// EarlierBase is a base as it was before an apply, which the history keeps for the undo. Its path is the host's.
type EarlierBase struct {
	base
	// Forced says that the host had something else by then.
	Forced bool `json:"forced,omitempty"`
}

// Base returns the one that the change was found against.
func (c Change) Base() EarlierBase {
	b := c.Part.bases[c.Name]
	b.Path = Name(c.Path())
	return EarlierBase{b, c.Conflict}
}

// BaseOf is Base for a path whose content the host kept in another file.
func (c Change) BaseOf(content string) EarlierBase {
	b := c.Base()
	b.Stat, b.Stale = Stat{Mode: unix.S_IFREG | 0o644, Size: int64(len(content))}, false
	b.Sum, _ = Sum(c.Path(), strings.NewReader(content)) // A string can always be read.
	return b
}

// Rebase takes what the host has now for the base of these changes, once they are applied.
func (d *Draft) Rebase(applied []Change) error {
	for _, c := range applied {
		b, err := c.Part.observe(c.Name, maxSummed)
		if err != nil {
			return err
		}
		b.Whole, b.Applied = c.Part.bases[c.Name].Whole, true
		c.Part.setBase(b)
	}
	return d.saveBases()
}

// Unapply makes what an apply took a change of the draft's again. It may be repeated.
// putBack describes the files that the undo wrote, by their host paths.
func (d *Draft) Unapply(bases []EarlierBase, putBack map[string]Stat) error {
	if err := d.CatchUp(); err != nil {
		return err
	}
	for _, b := range bases {
		p, name := d.PartAt(string(b.Path))
		if p == nil {
			continue
		}
		// Without a sum a file is known by its inode and its time, which the undo has changed.
		if st, found := putBack[string(b.Path)]; found && b.HasContent() && b.Sum == "" && !b.Forced {
			b.Stat = st
		}
		b.Path = Name(name)
		if err := p.unapply(b.base); err != nil {
			return err
		}
	}
	return d.saveBases()
}

func (p *Part) unapply(b base) error {
	name := string(b.Path)
	if err := cmp.Or(p.loadBases(), p.takeBack(name)); err != nil {
		return err
	}
	source, err := p.Source(name)
	if err != nil {
		return err
	}
	if b.Whole = b.Whole || p.bases[name].Whole; source == p.Host || b == (base{Path: b.Path}) {
		delete(p.bases, name) // The draft no longer covers it, or it had none.
		p.dirty = true
	} else {
		p.setBase(b)
	}
	return nil
}

// aside is where an applied file waits for an undo, while commands see the host's later one.
func (p *Part) aside(name string) string { return p.dir + "/applied/" + state.Digest(name) }

func (p *Part) setAside(name string) error {
	if err := os.MkdirAll(path.Dir(p.aside(name)), 0o700); err != nil {
		return err
	}
	return p.inFolderOf(name, func(dir int) error { return unix.Renameat(dir, path.Base(name), unix.AT_FDCWD, p.aside(name)) })
}

// takeBack leaves the name as it is if a command has changed it since.
func (p *Part) takeBack(name string) error {
	if st, err := StatAt(unix.AT_FDCWD, p.aside(name)); err != nil || !st.Exists() {
		return err
	}
	b, hasBase := p.bases[name]
	if source, err := p.Source(name); err != nil || source != p.Host && (!hasBase || b.Applied || !p.onlyTouched(b)) {
		return err
	}
	if err := p.moveIn(p.aside(name), name); !os.IsNotExist(err) { // Else a command has removed its folder.
		return err
	}
	return nil
}

// Rewrite replaces the draft's file. The overlay must not be mounted.
func (c Change) Rewrite(content []byte) error {
	file := c.Part.dir + "/rewritten"
	if err := cmp.Or(os.RemoveAll(file), os.WriteFile(file, content, 0o600), unix.Chmod(file, c.New.Perm())); err != nil {
		return err
	}
	return c.Part.moveIn(file, c.Name)
}

func (p *Part) moveIn(file, name string) error {
	return p.inFolderOf(name, func(dir int) error { return unix.Renameat(unix.AT_FDCWD, file, dir, path.Base(name)) })
}

// inFolderOf calls act with the draft's folder that a name is in, and lets it write there.
func (p *Part) inFolderOf(name string, act func(dir int) error) error {
	dir, err := p.Upper.Open(path.Dir(name), unix.O_PATH|unix.O_DIRECTORY)
	if err == nil {
		defer hostfs.Close(dir)
		err = withPermission(dir, unix.S_IXUSR, func() error {
			return withPermission(dir, unix.S_IWUSR, func() error { return act(dir) })
		})
	}
	if err != nil {
		return &os.PathError{Op: "cannot change", Path: p.Upper.Abs(name), Err: err}
	}
	return nil
}
