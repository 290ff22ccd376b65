//go:build linux

package draft

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
)

// maxSummed bounds the files whose content a base remembers. Without that, a new modification time counts as a change.
const (
	maxSummed        = 4 << 20
	maxSummedRemoved = 32 << 20 // in all, at a time
)

// base is what the host had at a path when the draft first covered it. A path without one was absent.
type base struct {
	Path Name `json:"path"`
	Stat
	Sum string `json:"sum,omitempty"`
	// Whole says that all below the path has its base too.
	Whole bool `json:"whole,omitempty"`
	// Stale says that the host changed the path at about that time, so the command may have seen an older one.
	Stale bool `json:"stale,omitempty"`
	// Applied says that it is the draft's own work, which an undo may yet take from the host.
	Applied bool `json:"applied,omitempty"`
}

type baseFile struct {
	Header
	Bases []base `json:"bases"`
}

func (p *Part) loadBases() error {
	if p.bases != nil {
		return nil
	}
	var file baseFile
	if err := Load(p.dir+"/base.json", &file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	p.bases = make(map[string]base, len(file.Bases))
	for _, b := range file.Bases {
		p.bases[string(b.Path)] = b
	}
	return nil
}

func (p *Part) saveBases() (err error) {
	if p.dirty {
		sorted := slices.SortedFunc(maps.Values(p.bases), func(a, b base) int { return cmp.Compare(a.Path, b.Path) })
		err = Save(p.dir+"/base.json", &baseFile{Bases: sorted}, false)
		p.dirty = err != nil
	}
	return err
}

func (d *Draft) saveBases() (err error) {
	for i := 0; i < len(d.Parts) && err == nil; i++ {
		err = d.Parts[i].saveBases()
	}
	return err
}

func (p *Part) setBase(b base) { p.bases[string(b.Path)], p.dirty = b, true }

// recording gives a base to each path that the draft has covered since a given time.
type recording struct {
	*Part
	since int64
	// earlier are some of the host's files as they were then, by their paths.
	earlier map[string]*os.File
	seen    map[string]bool // and whether they cover all below them
	room    int64           // how much more of removed folders it may read
}

func (p *Part) record(since int64, earlier map[string]*os.File) error {
	r := recording{p, since, earlier, map[string]bool{}, maxSummedRemoved}
	if err := p.loadBases(); err != nil {
		return err
	} else if err := r.folder("."); err != nil {
		return err
	}
	for name := range p.bases { // A new file that is removed again leaves no trace.
		if _, seen := r.seen[name]; !seen && !r.isBelowCovered(name) {
			delete(p.bases, name)
			p.dirty = true
		}
	}
	return nil
}

func (r *recording) isBelowCovered(name string) bool {
	for name = path.Dir(name); name != "." && !r.seen[name]; {
		name = path.Dir(name)
	}
	return name != "."
}

// folder enters only what the overlay merges with the host's, so a new node_modules costs one entry.
func (r *recording) folder(dir string) error {
	names, err := r.Upper.List(dir)
	for i := 0; i < len(names) && err == nil; i++ {
		name := path.Join(dir, names[i])
		if !r.bases[name].Whole {
			err = r.entry(name)
		}
		if r.seen[name] = r.bases[name].Whole; err == nil && !r.seen[name] {
			err = r.folder(name)
		}
	}
	return err
}

func (r *recording) entry(name string) error {
	drafted, found, err := r.Upper.lookup(name)
	if err != nil || !found {
		return cmp.Or(err, fs.ErrNotExist)
	}
	merged := drafted.IsDir()
	if merged {
		opaque, err := r.Upper.hasMark(name, "opaque")
		if err != nil {
			return err
		}
		merged = !opaque
	}
	if _, known := r.bases[name]; known && merged {
		return nil
	}
	b, err := r.observe(name, maxSummed)
	if err != nil {
		return err
	}
	b.Whole, b.Stale = !merged || !b.IsDir(), r.isStale(b.Stat)
	if b.IsDir() && !merged {
		err = r.removedFolder(name)
	} else if !b.Exists() && drafted.IsRegular() {
		b.Stale, err = r.wasJustRemoved(name)
	} else if file := r.earlier[r.Host.Abs(name)]; file != nil && b.Stale {
		b.Changed, b.Stale = 0, false
		b.Sum, err = Sum(r.Host.Abs(name), io.NewSectionReader(file, 0, 1<<62))
	}
	if err == nil {
		r.setBase(b)
	}
	return err
}

func (r *recording) isStale(st Stat) bool { return !st.IsDir() && st.Changed >= r.since }

// removedFolder records all in one of the host's. It reads only so much, since there may be a great deal.
func (r *recording) removedFolder(dir string) error {
	names, err := r.Host.List(dir)
	for i := 0; i < len(names) && err == nil; i++ {
		name := path.Join(dir, names[i])
		if r.bases[name].Whole {
			continue
		}
		var b base
		if b, err = r.observe(name, min(r.room, maxSummed)); err == nil && b.IsDir() {
			err = r.removedFolder(name)
		} else if b.Sum != "" {
			r.room -= max(b.Size, 4096)
		}
		if b.Whole, b.Stale = true, r.isStale(b.Stat); err == nil {
			r.setBase(b)
		}
	}
	return err
}

// wasJustRemoved reports whether a file is a copy of one of the host's, from a folder that has changed since.
func (r *recording) wasJustRemoved(name string) (bool, error) {
	folder, err := r.Host.Lstat(path.Dir(name))
	if err != nil || folder.Changed < r.since {
		return false, err
	}
	return r.Upper.hasMark(name, "origin")
}

// observe returns what the host has now, with the sum of a file of up to that size.
func (p *Part) observe(name string, summed int64) (b base, err error) {
	b.Path = Name(name)
	if b.Stat, err = p.Host.Lstat(name); err == nil && b.HasContent() && (b.Size <= summed || isIndex(p.Host.Abs(name))) {
		b.Sum, err = p.Host.SumAs(name, p.Host.Abs(name))
		if errors.Is(err, fs.ErrPermission) { // Another user's, which the draft has removed.
			b.Sum, err = "", nil
		}
	}
	return b, err
}
