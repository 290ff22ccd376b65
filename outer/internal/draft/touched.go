//go:build linux

package draft

import (
	"path"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gitfile"
)

// dropTouched takes out the files that commands have only touched, or that are applied, and the host has
// changed since, so that the next commands see the host's. The overlay must not be mounted.
func (p *Part) dropTouched() error {
	if err := p.loadBases(); err != nil {
		return err
	}
	for name, b := range p.bases {
		if b.Sum == "" || b.Stale {
			continue
		}
		if now, err := p.Host.Lstat(name); err != nil || now == b.Stat || !p.onlyTouched(b) {
			continue // What cannot be looked at stays.
		}
		drop := p.unlink
		if b.Applied {
			drop = p.setAside
		}
		if drop(name) == nil {
			delete(p.bases, name)
			p.dirty = true
		}
	}
	return p.saveBases()
}

func (p *Part) unlink(name string) error {
	return p.inFolderOf(name, func(dir int) error { return unix.Unlinkat(dir, path.Base(name), 0) })
}

// onlyTouched is true of a file that the draft has as its base was, and without which the host's would show.
func (p *Part) onlyTouched(b base) bool {
	name := string(b.Path)
	drafted, err := p.Upper.Lstat(name)
	if err != nil || drafted.Mode != b.Mode || drafted.Size != b.Size && (!isIndex(p.Host.Abs(name)) || drafted.Size > gitfile.MaxIndex) {
		return false
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if p.bases[dir].Whole {
			return false
		}
	}
	sum, err := p.Upper.SumAs(name, p.Host.Abs(name))
	return err == nil && sum == b.Sum
}
