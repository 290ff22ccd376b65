//go:build linux

package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/sandbox/mounter"
	"github.com/airlock/airlock/outer/internal/state/layer"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// refreshInterval is how long a running command may see the home as it was.
const refreshInterval = 500 * time.Millisecond

// layers are a sandbox's layers. A nil one has none, and does nothing.
type layers struct {
	surveyed *survey.Layers
	tops     []*plan.Mount
	writes   *layer.Run // nil if they take none

	mu      sync.Mutex
	mounter *mounter.Client // nil until they are mounted, and once they are closed
	masks   *mounter.Masks
	// shown is what the host had on the way to each writable folder that can be mounted again.
	shown    map[*plan.Mount][]hostfs.ID
	outdated []*plan.Mount // those of them that have yet to be
	said     map[string]bool
	unsaid   []string // warnings
}

// newLayers claims the folders that this run's writes go to.
func newLayers(ctx context.Context, surveyed *survey.Survey) (_ *layers, err error) {
	if surveyed.Layers == nil {
		return nil, nil
	}
	l := &layers{surveyed: surveyed.Layers, tops: surveyed.Plan.Layers(), shown: map[*plan.Mount][]hostfs.ID{}, said: map[string]bool{}}
	if store := l.surveyed.Store; store != nil {
		var roots []string
		for _, top := range l.tops {
			roots = append(roots, top.Dest)
		}
		l.writes, err = store.Begin(ctx, roots)
	}
	return l, err
}

// firstMasks returns those to start with.
func (l *layers) firstMasks(ctx context.Context) (survey.Masks, error) {
	if l == nil {
		return nil, nil
	}
	return l.surveyed.Masks(ctx)
}

// stack has the mounter build the layers, and returns what the inner stage is to find.
func (l *layers) stack(client *mounter.Client, masks *mounter.Masks, trees survey.Masks) (built []control.Layer, err error) {
	if l == nil {
		masks.Close()
		return nil, nil
	}
	l.mounter, l.masks = client, masks
	for _, top := range l.tops {
		order := control.Stack{Root: top.Dest, ReadOnly: top.ReadOnlyParts()}
		if order.Masks, err = masks.Add(top.Dest, trees[top.Dest]); err != nil {
			return nil, fault.From(err)
		}
		if l.writes != nil {
			folders := l.writes.Folders(top.Dest)
			order.Upper, order.Work, order.Kept = folders.Upper, folders.Work, folders.Kept
		}
		private, others := top.Parts()
		for _, m := range others {
			order.Moved = append(order.Moved, m.Dest)
		}
		for _, m := range private {
			if order.Writable = append(order.Writable, m.Dest); m != top && canRemount(m) {
				l.shown[m] = hostIDs(m)
			}
		}
		device, err := client.Stack(order)
		if err != nil {
			return nil, err
		}
		built = append(built, control.Layer{Dest: top.Dest, Device: device})
	}
	return built, nil
}

// canRemount reports whether a writable folder stays so when it is mounted
// again, which takes Landlock's rule on the whole layer, and holds no other mount.
func canRemount(folder *plan.Mount) bool {
	private, others := folder.Parts()
	return len(private) == 1 && len(others)+len(folder.ReadOnlyParts()) == 0 && !folder.Layer().HoldsReadOnlyGrant()
}

// hostIDs identifies a writable folder and those above it, all of which its mount holds on to.
func hostIDs(folder *plan.Mount) (ids []hostfs.ID) {
	for dir, top := folder.Dest, folder.Layer().Dest; dir != top; dir = path.Dir(dir) {
		// A folder that cannot be looked at shows no more than an absent one.
		if entry, err := hostfs.Lstat(dir); err == nil && entry.Exists {
			ids = append(ids, entry.ID)
		}
	}
	return ids
}

// widen has a grant staged and committed, and lifts the masks that are in its way. If that fails, they are put back.
// Nothing is revealed until stage has succeeded, which is given the names that are about to be.
// With mountPoints it makes those too, which hides each path for a moment.
func (l *layers) widen(w *survey.Widening, mountPoints bool, stage func(revealed []string) error, commit func() error) error {
	if l == nil {
		if err := stage(nil); err != nil {
			return err
		}
		return commit()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	trees, err := w.Survey.Layers.Masks(context.Background())
	if err != nil {
		return err
	}
	var harmless, revealing, applied []*mounter.Lift
	var revealed []string
	for _, lift := range l.findLifts(w.Shown, trees, mountPoints) {
		if lift.Reveals() {
			revealing, revealed = append(revealing, lift), append(revealed, lift.Name)
		} else {
			harmless = append(harmless, lift)
		}
	}
	if err = l.apply(harmless, &applied); err == nil {
		err = stage(revealed)
	}
	if err == nil {
		err = l.apply(revealing, &applied)
	}
	if err == nil {
		err = commit()
	}
	if err != nil {
		return cmp.Or(l.putBack(applied), err)
	}

	l.surveyed = w.Survey.Layers
	for _, top := range l.tops {
		if err := l.masks.Update(top.Dest, trees[top.Dest]); err != nil {
			l.warn(fmt.Sprintf("commands may not have seen the host's latest changes in the home: %v", err))
		}
	}
	// To mount a folder again would now take a grant off it, or fail for one in it.
	hasGrant := func(folder *plan.Mount) bool {
		return w.Change.Replaces(folder.Dest) || slices.ContainsFunc(w.Change.Trees, func(tree []*plan.Mount) bool { return plan.Within(tree[0].Dest, folder.Dest) })
	}
	maps.DeleteFunc(l.shown, func(folder *plan.Mount, _ []hostfs.ID) bool { return hasGrant(folder) })
	l.outdated = slices.DeleteFunc(l.outdated, hasGrant)
	return nil
}

func (l *layers) findLifts(names []string, trees survey.Masks, mountPoints bool) (lifts []*mounter.Lift) {
	found := map[string]bool{}
	for _, name := range names {
		for _, top := range l.tops {
			if rest, ok := strings.CutPrefix(name, top.Dest+"/"); ok {
				if lift := l.masks.FindLift(top.Dest, rest, trees[top.Dest], mountPoints); lift != nil && !found[lift.Name] {
					lifts, found[lift.Name] = append(lifts, lift), true
				}
			}
		}
	}
	return lifts
}

// apply has the layers show the lifts, and adds each that it has begun to applied.
func (l *layers) apply(lifts []*mounter.Lift, applied *[]*mounter.Lift) error {
	for _, lift := range lifts {
		*applied = append(*applied, lift)
		if err := lift.Apply(); err != nil {
			return err
		}
	}
	_, err := l.mounter.Refresh(nil)
	return err
}

func (l *layers) putBack(lifts []*mounter.Lift) error {
	for _, lift := range slices.Backward(lifts) {
		if err := lift.Undo(); err != nil {
			return fault.New(fault.ProtectionLost, "%v", err)
		}
	}
	_, err := l.mounter.Refresh(nil)
	return err
}

// keepFresh refreshes the layers until done is closed.
func (l *layers) keepFresh(done <-chan struct{}) {
	for l != nil {
		select {
		case <-time.After(refreshInterval):
			l.update(false)
		case <-done:
			return
		}
	}
}

// refresh lets a new command see the host as it is now.
func (l *layers) refresh() {
	if l != nil {
		l.update(true)
	}
}

// update brings the layers up to date. If it fails commands see less, never more.
func (l *layers) update(forNewCommand bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.mounter == nil {
		return
	}
	if forNewCommand && len(l.outdated) == 0 { // It is waiting, and most often the masks stay as they are.
		var changed bool
		if err := l.mounter.RefreshDuring(func() { changed = l.surveyed.HostHasChanged() }); err == nil && !changed {
			return
		}
	}
	trees, uncovered, failure := l.surveyed.NewMasks()
	for _, top := range l.tops {
		if masks := trees[top.Dest]; masks != nil {
			failure = cmp.Or(failure, l.masks.Update(top.Dest, masks))
		}
	}
	if trees != nil { // The masks depend on each of these folders too.
		l.findOutdated()
	}
	var remount []string
	for _, folder := range l.outdated {
		// It is read-only for a moment, which must not fail a command that is writing there.
		if forNewCommand || !l.writes.HasWritten(folder.Layer().Dest, folder.Dest) {
			remount = append(remount, folder.Dest)
		}
	}
	busy, err := l.mounter.Refresh(remount)
	l.outdated = slices.DeleteFunc(l.outdated, func(m *plan.Mount) bool { return slices.Contains(remount, m.Dest) && !slices.Contains(busy, m.Dest) })
	if mounter.Refused(err) {
		failure = err
	}
	if l.warn(uncovered...); failure != nil {
		l.warn(fmt.Sprintf("commands may not have seen the host's latest changes in the home: %v", failure))
	}
}

// findOutdated notes the writable folders on the way to which the host has created or replaced one.
func (l *layers) findOutdated() {
	for folder, was := range l.shown {
		if l.shown[folder] = hostIDs(folder); !slices.Equal(l.shown[folder], was) && !slices.Contains(l.outdated, folder) {
			l.outdated = append(l.outdated, folder)
		}
	}
}

func (l *layers) warn(warnings ...string) {
	for _, warning := range warnings {
		if !l.said[warning] {
			l.said[warning], l.unsaid = true, append(l.unsaid, warning)
		}
	}
}

// warnings returns those that are new.
func (l *layers) warnings() (unsaid []string) {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	unsaid, l.unsaid = l.unsaid, nil
	return unsaid
}

// close keeps this run's writes. Every process inside must be dead.
func (l *layers) close() error {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	writes := l.writes
	l.masks.Close()
	l.mounter, l.masks, l.writes = nil, nil, nil
	return writes.End()
}
