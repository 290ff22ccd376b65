//go:build linux

package draft

import (
	"path"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gitfile"
	"github.com/airlock/airlock/outer/internal/hostfs"
)

// dropTouched takes out the files that commands have only touched and the host has changed
// since, so that the next ones see the host's. The overlay must not be mounted.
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
		dir, err := p.Upper.Open(path.Dir(name), unix.O_PATH|unix.O_DIRECTORY)
		if err != nil {
			continue
		}
		if unix.Unlinkat(dir, path.Base(name), 0) == nil {
			delete(p.bases, name)
			p.dirty = true
		}
		hostfs.Close(dir)
	}
	return p.saveBases()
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
