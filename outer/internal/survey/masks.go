//go:build linux

package survey

import (
	"os"
	"path"
	"slices"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/state/layer"
	"github.com/airlock/airlock/outer/internal/survey/credentials"
	"github.com/airlock/airlock/outer/internal/trust"
	"github.com/airlock/airlock/shared/fault"
)

// masker decides what the layers mask. Every name at which a credential store
// is or may appear gets a mask, so that nothing the host does can uncover it.
type masker struct {
	*surveyor // which has just looked at the stores
	*maskTrees

	// running says that the sandbox has started, and so can get no more mounts.
	running bool
	// uncovered are the stores that the host has since linked to a place without a mask.
	uncovered []credentials.Store
	// doubtful are settings files that a sandbox may have pointed at some other file.
	doubtful []*UnmaskedStore
}

// addMasks goes from what matters most. absent are names to be hidden that the plan has no mount for,
// and linked those whose symlinks a folder of an earlier run could hide.
func (t *masker) addMasks(absent []string, linked []hostfs.Entry) error {
	t.maskRules(plan.Hide) // First, so that all else below them lies in an opaque folder.
	for _, top := range t.mounted.Layers() {
		private, others := top.Parts()
		for _, m := range slices.Concat(private, others) {
			t.addMountPoint(m)
		}
	}
	for _, name := range absent {
		if parent := nearestParent(name); parent.IsDir() {
			t.putAbsent(parent.Path, name)
		}
	}
	for _, entry := range linked {
		t.putLinks(entry.Links)
	}
	for _, store := range t.out.Stores.found {
		t.maskWay(store)
	}
	t.maskRules(plan.Redact)
	for _, folder := range t.out.Stores.listed {
		t.copyLinks(folder.links, folder.canonical)
	}
	for i := range t.out.Stores.Unmasked {
		t.maskUnmasked(&t.out.Stores.Unmasked[i])
	}
	for _, u := range t.doubtful { // Last, so that another tool's settings have their own mask by now.
		if file := t.note(u.name); file.Mine() && !t.hidden(u.name) {
			t.maskWithCopy(u.Store, u.name, file)
		}
	}
	for _, store := range t.out.Stores.found {
		t.maskSaves(store)
	}
	for _, u := range t.out.Stores.Unmasked {
		t.maskSaves(u.Store)
	}
	return t.verify()
}

// maskSaves masks the file through which a tool saves a store: beside it, and beside what it links to.
func (t *masker) maskSaves(store credentials.Store) {
	if store.SaveSuffix == "" {
		return
	}
	entry, err := hostfs.Lookup(store.Path)
	if err != nil { // A folder that cannot be entered is masked whole, and any other failure has been a refusal.
		return
	}
	for _, name := range append(entry.Links, entry.Path) {
		if saved := name + store.SaveSuffix; !t.scope.granted(entry.Path) && !t.scope.granted(saved) {
			t.putAbsent(nearestParent(saved).Path, saved)
		}
	}
}

// verify makes sure that no other mask has taken the place of a rule's.
func (t *masker) verify() error {
	for _, m := range t.out.Plan.Mounts {
		if top := m.Layer(); top != nil && m.IsMask() && !t.covers(top.Dest, m.Dest) {
			return fault.New(fault.SetupFailed, "the layer over %s would not mask %s", top.Dest, m.Dest)
		}
	}
	return nil
}

func (t *masker) hidden(name string) bool {
	return t.out.Plan.At(name).Access == plan.Hide || t.mounted.At(name).Access == plan.Hide
}

func (t *masker) maskRules(access plan.Access) {
	for _, m := range t.out.Plan.Mounts {
		if m.IsMask() && m.Access == access && m.Layer() != nil {
			t.maskRule(m)
		}
	}
}

func (t *masker) maskRule(m *plan.Mount) {
	switch {
	case m.Access == plan.Redact:
		t.note(m.Source)
		t.put(m.Dest, &plan.Mask{Type: plan.MaskFile, Mode: 0o600, Content: m.Content})
	case !m.IsDir:
		t.put(m.Dest, &plan.Mask{Type: plan.MaskFile})
	case len(m.Children) == 0:
		t.put(m.Dest, plan.NewFolderMask(plan.MaskFolder, 0))
	default:
		t.note(m.Source)
		t.put(m.Dest, plan.NewFolderMask(plan.MaskFolder, passable))
		for _, name := range DeniedNames(m) {
			t.put(m.Dest+"/"+name, &plan.Mask{Type: plan.MaskFile})
		}
	}
}

// addMountPoint makes sure of one, whatever the host and earlier runs have there.
func (t *masker) addMountPoint(m *plan.Mount) {
	switch {
	case m.Empty:
		t.put(m.Dest, plan.NewFolderMask(plan.MaskFolder, 0o700))
	case m.Kind == plan.Private:
		t.put(m.Dest, t.parent(m.Dest))
	case m.IsDir:
		t.put(m.Dest, plan.NewFolderMask(plan.MaskFolder, 0))
	default:
		t.put(m.Dest, &plan.Mask{Type: plan.MaskFile})
	}
}

// maskWay sees to what leads to a store that is there.
func (t *masker) maskWay(store credentials.Store) {
	entry, err := hostfs.Lookup(store.Path)
	if t.scope.granted(entry.Path) {
		return
	}
	if !t.copyLinks(entry.Links, entry.Path) && t.out.Plan.At(entry.Path).Access > max(plan.Read, t.mounted.At(entry.Path).Access) {
		t.uncovered = append(t.uncovered, store)
	}
	if err != nil { // Where a layer takes writes, a command can open up a closed folder.
		t.put(nearestParent(entry.Path).Path, plan.NewFolderMask(plan.MaskFolder, 0))
	} else if t.mayCopy(store, entry) {
		t.maskKeptSettings(store, entry.Path)
	}
}

// copyLinks keeps symlinks as they are, lest the host put a store in the place of one.
// It reports false if it leaves one out, since no mask can be added where they lead.
func (t *masker) copyLinks(links []string, target string) (all bool) {
	if t.running && !t.mounted.OnLayer(target) {
		return !slices.ContainsFunc(links, t.isBelowTop)
	}
	t.putLinks(links)
	return true
}

func (t *masker) putLinks(links []string) {
	for _, link := range links {
		if target, err := os.Readlink(link); err == nil && !t.hidden(link) {
			t.put(link, &plan.Mask{Type: plan.MaskSymlink, Content: target})
		}
	}
}

// maskUnmasked masks a store that has no rule, since there is nothing in it to hide yet.
func (t *masker) maskUnmasked(u *UnmaskedStore) {
	name := u.Canonical()
	switch {
	case u.wasMasked(), t.scope.granted(name), !t.isBelowTop(name):
	case u.IsPattern():
		t.note(u.folder.canonical)
		t.maskKeptMatches(u.Store, path.Dir(name))
	case u.folder != nil:
		if u.Redact != nil && !t.hidden(name) && t.scope.Trust.FirstLink(trust.Suspect, u.folder.links) == "" {
			t.maskKeptSettings(u.Store, name)
		}
		t.putAbsent(u.folder.canonical, name)
	default:
		t.maskHarmless(u)
	}
}

// maskHarmless masks a store that is absent, or a settings file with no secret in it.
func (t *masker) maskHarmless(u *UnmaskedStore) {
	file := t.note(u.name)
	if entry, err := hostfs.Lookup(u.Path); err == nil && entry.Path == u.name && u.Redact != nil {
		if t.mayCopy(u.Store, entry) {
			t.maskKeptSettings(u.Store, u.name)
			t.maskWithCopy(u.Store, u.name, file)
		} else if file.Exists {
			t.doubtful = append(t.doubtful, u)
			return
		}
	}
	t.putAbsent(nearestParent(u.name).Path, u.name)
}

// mayCopy reports whether a file is surely the settings that store knows how to redact.
// A sandbox can point a symlink among the user's dotfiles at any other file.
func (t *masker) mayCopy(store credentials.Store, file hostfs.Entry) bool {
	return store.Redact != nil && !t.hidden(file.Path) && t.scope.Trust.FirstLink(trust.Suspect, file.Links) == ""
}

// maskKeptSettings shows a settings file as an earlier run has left it, if one has changed it.
func (t *masker) maskKeptSettings(store credentials.Store, name string) {
	if kept := t.keptEntry(name); layer.IsWhiteout(kept) {
		t.put(name, &plan.Mask{Type: plan.MaskAbsent})
	} else {
		t.maskWithCopy(store, name, kept)
	}
}

func (t *masker) maskWithCopy(store credentials.Store, name string, file hostfs.Entry) {
	if !file.IsRegular() {
		return
	}
	if text, err := hostfs.ReadSmall(file.Path); err == nil {
		t.put(name, &plan.Mask{Type: plan.MaskFile, Mode: file.Mode & 0o777, Content: string(store.Redact(text))})
	}
}

// maskKeptMatches masks the matches of a pattern that only earlier runs have.
func (t *masker) maskKeptMatches(pattern credentials.Store, dir string) {
	kept := t.keptEntry(dir)
	if !kept.IsDir() {
		return
	}
	entries, err := hostfs.ReadDir(kept.Path, -1)
	if err != nil {
		return // A run that closed the folder could as well have renamed the match.
	}
	for _, entry := range entries {
		if name := dir + "/" + entry.Name(); pattern.Matches(entry.Name()) && !t.scope.granted(name) {
			t.put(name, &plan.Mask{Type: plan.MaskAbsent})
		}
	}
}

// DeniedNames returns the other files of a hidden folder in which Airlock shows
// something unasked, so that opening them still fails with EACCES, not ENOENT.
func DeniedNames(m *plan.Mount) (names []string) {
	if len(m.Children) == 0 || slices.ContainsFunc(m.Children, func(child *plan.Mount) bool { return !child.Unwatched }) {
		return nil
	}
	entries, err := hostfs.ReadDir(m.Source, 100)
	if err != nil {
		return nil // They are hidden all the same.
	}
	for _, entry := range entries {
		shown := func(child *plan.Mount) bool { return child.Dest == m.Dest+"/"+entry.Name() }
		if entry.Type().IsRegular() && !slices.ContainsFunc(m.Children, shown) {
			names = append(names, entry.Name())
		}
	}
	slices.Sort(names)
	return names
}
