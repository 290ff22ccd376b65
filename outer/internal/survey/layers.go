//go:build linux

package survey

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/state/layer"
	"github.com/airlock/airlock/outer/internal/survey/glob"
)

// Layers knows what the plan's layers must mask, at the start and as the host changes.
type Layers struct {
	// Store is where their writes are kept. It is nil if they take none.
	Store *layer.Store

	survey *surveyor
	absent []string                // what the caller hides, and the host lacked at the start
	seen   map[string]hostfs.Entry // what the last masks were made from
}

// Masks are the masks of each layer, by its top.
type Masks map[string]*plan.Mask

// Masks returns those to start with. The writes of earlier runs must be in the Store by now.
func (l *Layers) Masks(ctx context.Context) (_ Masks, err error) {
	if l.absent, err = l.absentHides(ctx); err != nil {
		return nil, err
	}
	t, err := l.build(l.survey)
	return t.trees, err
}

// MasksIn reports whether a folder holds a name that is hidden, or would be if it existed.
func (l *Layers) MasksIn(dir string) bool {
	s := l.survey
	within := func(name string) bool { return plan.Within(name, dir) }
	return slices.ContainsFunc(s.out.Plan.Mounts, func(m *plan.Mount) bool { return m.IsMask() && within(m.Dest) }) ||
		slices.ContainsFunc(s.scope.canonical.Hide, within) ||
		slices.ContainsFunc(s.out.Stores.Unmasked, func(u UnmaskedStore) bool { return within(u.Canonical()) })
}

// absentHides returns what --hide names or matches, and has no mount: an earlier run may have copied it into a layer.
func (l *Layers) absentHides(ctx context.Context) (names []string, err error) {
	s := l.survey
	names = slices.DeleteFunc(slices.Clone(s.scope.canonical.Hide), func(name string) bool { return glob.HasMeta(name) || !path.IsAbs(name) })
	names = append(names, s.draftPlaces()...) // The first draft may be made during the run.
	if l.Store != nil && len(s.hideGlobs) > 0 {
		for _, top := range s.out.Plan.Layers() {
			matches, err := glob.FindInCopy(ctx, s.hideGlobs, top.Dest, l.Store.Kept(top.Dest))
			if err != nil {
				return nil, err
			}
			for _, match := range matches {
				if match.Whole || !s.exempt(match.Path) {
					names = append(names, match.Path)
				}
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !s.out.Plan.OnLayer(name) || s.out.Plan.At(name).Access == plan.Hide }), nil
}

// NewMasks returns them for the host as it is now, or nil if they are the same, and
// warnings about what no mask can cover. After an error they hide no less than before.
func (l *Layers) NewMasks() (_ Masks, warnings []string, _ error) {
	if !l.HostHasChanged() {
		return nil, nil, nil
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
	if err := cmp.Or(again.guardCredentials(), again.addSSHSettings(), again.look.Err()); err != nil {
		return nil, nil, err
	}
	again.out.Plan = plan.Build(again.rules)
	t, err := l.build(again)
	if err != nil {
		return nil, nil, err
	}
	for _, store := range t.uncovered {
		warnings = append(warnings, fmt.Sprintf("the host linked %s to a place outside the layers during the run, so commands could read %s there; the next run protects it", store.Path, store.Exposes))
	}
	return t.trees, warnings, nil
}

// HostHasChanged reports whether the masks may have to change.
func (l *Layers) HostHasChanged() bool {
	for name, before := range l.seen {
		if now, err := hostfs.Lstat(name); err != nil || now.ID != before.ID || now.Changed != before.Changed {
			return true
		}
	}
	return false
}

func (l *Layers) build(s *surveyor) (*masker, error) {
	t := &masker{surveyor: s, maskTrees: newMaskTrees(l.survey.out.Plan, l.Store), running: s != l.survey}
	err := t.addMasks(l.absent, l.survey.linkedHides)
	if err == nil {
		l.seen = t.seen
	}
	return t, err
}
