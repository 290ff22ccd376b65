//go:build linux

package gate

import (
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/survey"
)

// NewFollowing is New for a sandbox that may be granted more. The gate has a survey of its own, which Follow changes.
func NewFollowing(surveyed *survey.Survey, pins hostfs.Pins, hooks Hooks) (*Gate, error) {
	own := *surveyed
	own.Git = new(*surveyed.Git)
	return New(&own, pins, hooks)
}

// Follow has the gate judge by what commands can reach after a grant.
func (g *Gate) Follow(surveyed *survey.Survey) {
	if g == nil {
		return
	}
	g.changing.Lock()
	defer g.changing.Unlock()
	own, next := g.survey.Git, surveyed.Git
	g.survey.Plan, g.survey.Trust = surveyed.Plan, surveyed.Trust
	own.Committable, own.Guarded, own.Tops, own.NewFinder = next.Committable, next.Guarded, next.Tops, next.NewFinder
	for _, data := range next.Made {
		g.made[data] = true
	}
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
	tried := map[uint64]bool{}
	for _, folder := range folders {
		if s := g.shareOf(folder.Path); s != nil && s.Path == folder.Path {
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
