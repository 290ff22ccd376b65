//go:build linux

package survey

import (
	"context"
	"slices"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/state/layer"
)

// Layers knows what the plan's layers must mask, at the start and as the host changes.
type Layers struct {
	// Store is where their writes are kept. It is nil if they take none.
	Store *layer.Store

	survey *surveyor
	seen   []hostfs.Entry // what the last masks were made from
}

// Masks returns the masks of each layer, by its top.
func (l *Layers) Masks() map[string]*plan.Mask { return l.build(l.survey) }

// NewMasks returns them for the host as it is now, or nil if they are the same.
// A failure to look leaves them as they are too, which hides no less.
func (l *Layers) NewMasks() map[string]*plan.Mask {
	if !slices.ContainsFunc(l.seen, hasChanged) {
		return nil
	}
	first := l.survey
	again := newSurveyor(context.Background(), first.scope, first.options)
	for _, r := range first.rules {
		// Copies are made afresh. What lies in writable folders has no bearing, and may be thousands.
		isCopy := r.Access == plan.Redact && first.out.Plan.OnLayer(r.Dest)
		if !isCopy && (r.Access != plan.Hide || !first.scope.Trust.Writable(r.Source)) {
			again.rules = append(again.rules, r)
		}
	}
	if again.guardCredentials() != nil || again.addSSHSettings() != nil || again.look.Err() != nil {
		return nil
	}
	again.out.Plan = plan.Build(again.rules)
	return l.build(again)
}

func hasChanged(before hostfs.Entry) bool {
	now, err := hostfs.Lstat(before.Path)
	return err != nil || now.ID != before.ID || now.Changed != before.Changed
}

func (l *Layers) build(s *surveyor) map[string]*plan.Mask {
	t := maskTrees{surveyor: s, mounted: l.survey.out.Plan, store: l.Store, trees: map[string]*plan.Mask{}, keptTops: map[string]string{}}
	t.build()
	l.seen = t.seen
	return t.trees
}
