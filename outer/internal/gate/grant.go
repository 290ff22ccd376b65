//go:build linux

package gate

import (
	"errors"
	"maps"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/survey"
)

var errBeingCovered = errors.New("it cannot be guarded while a path is being granted; try again")

// ExpectMounts keeps the gate from guarding a submodule until done is called.
//
// To mount on a folder takes the kernel's lock on it, which a command holds while its change in there is
// judged. So that change must not wait for the guards or for the mounter, both of which the grant holds.
// And a share that was mounted meanwhile would be missing from a tree that the grant has already cloned.
func (g *Gate) ExpectMounts() (done func()) {
	if g == nil {
		return func() {}
	}
	set := func(covered bool) {
		g.changing.Lock()
		defer g.changing.Unlock()
		g.beingCovered = covered
	}
	set(true)
	return func() { set(false) }
}

// guard calls the hook. The caller holds the lock on changes.
func (g *Gate) guard(hostPath string, isDir bool) error {
	if g.beingCovered {
		return errBeingCovered
	}
	return g.hooks.Guard(hostPath, isDir)
}

// Follow has the gate judge by what commands can reach after a grant.
func (g *Gate) Follow(surveyed *survey.Survey) {
	if g == nil {
		return
	}
	g.changing.Lock()
	defer g.changing.Unlock()
	g.survey.Store(surveyed)
	next := surveyed.Git
	maps.Copy(g.made, next.Made)
	g.mu.Lock()
	defer g.mu.Unlock()
	for dir, tops := range next.Tops {
		if g.tops[dir] == nil {
			g.tops[dir] = tops
		}
	}
}

// AddShares serves those of the folders that it does not yet.
func (g *Gate) AddShares(folders []survey.Gated, pins hostfs.Pins) error {
	tried, served := map[uint64]bool{}, map[string]*share{}
	g.mu.Lock()
	for _, s := range g.shares {
		served[s.Path] = s
	}
	g.mu.Unlock()
	for _, folder := range folders {
		if s := served[folder.Path]; s != nil {
			if !hostfs.StillNames(s.Path, s.root) {
				return hostfs.Replaced(s.Path)
			}
			continue
		}
		pin, err := pins.Open(folder.Path, true)
		if err == nil {
			err = checkFilesystem(pin, folder.Path, tried)
		}
		if err == nil {
			err = g.change(func() error { _, err := g.addShare(folder, pin); return err })
		}
		if err != nil {
			return err
		}
	}
	return nil
}
