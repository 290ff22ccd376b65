//go:build linux

package draft

import (
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/shared/fault"
)

// Part is a draft's writes to one of the host's folders.
type Part struct {
	Host, Upper *Tree

	dir   string
	bases map[string]base // nil until they are loaded
	dirty bool            // they are not saved
}

func (d *Draft) openPart(i int) (err error) {
	p := &Part{dir: d.partDir(i)}
	d.Parts = append(d.Parts, p)
	if p.Host, err = OpenTree(string(d.Roots[i])); errors.Is(err, fs.ErrNotExist) {
		return fault.New(fault.PathVanished, "the draft %s covers %s, which no longer exists", d.Name, d.Roots[i]).
			WithHint("put the folder back, or take the files from %s/upper and discard the draft", p.dir)
	} else if err != nil {
		return err
	}
	p.Upper, err = OpenTree(p.dir + "/upper")
	return err
}

func (p *Part) close() {
	p.Host.Close()
	p.Upper.Close()
}

// PartAt returns the part that a host path lies in, or nil, and the name there.
func (d *Draft) PartAt(hostPath string) (*Part, string) {
	for _, p := range d.Parts {
		if plan.Within(hostPath, p.Host.Path) {
			return p, path.Clean("./" + hostPath[len(p.Host.Path):])
		}
	}
	return nil, ""
}

// Source returns the tree in which a command finds a name, or nil if the draft has taken it away.
func (p *Part) Source(name string) (*Tree, error) {
	if name == "." {
		return p.Host, nil
	}
	below, way := p.Host, "."
	for step := range strings.SplitSeq(name, "/") {
		way = path.Join(way, step)
		st, found, err := p.Upper.lookup(way)
		switch {
		case err != nil, !found:
			return below, err
		case way == name && st.Exists():
			return p.Upper, nil
		case !st.IsDir():
			return nil, nil
		}
		if opaque, err := p.Upper.hasMark(way, "opaque"); err != nil {
			return nil, err
		} else if opaque {
			below = nil
		}
	}
	return below, nil
}

// Lstat describes what a command finds at a name.
func (p *Part) Lstat(name string) (Stat, error) {
	tree, err := p.Source(name)
	if err != nil || tree == nil {
		return Stat{}, err
	}
	return tree.Lstat(name)
}
