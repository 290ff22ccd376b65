//go:build linux

package survey

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/state/layer"
	"github.com/airlock/airlock/outer/internal/survey/credentials"
	"github.com/airlock/airlock/outer/internal/survey/glob"
)

// maskTrees builds the masks of each layer. Every name at which a credential
// store is or may appear gets one, so that nothing the host does can uncover it.
type maskTrees struct {
	*surveyor            // which has just looked at the stores
	mounted   *plan.Plan // what the sandbox was started with
	store     *layer.Store

	trees    map[string]*plan.Mask
	seen     []hostfs.Entry
	keptTops map[string]string
}

// build goes from what matters most, since a name keeps its first mask.
func (t *maskTrees) build() {
	for _, top := range t.mounted.Layers() {
		t.trees[top.Dest] = plan.NewFolderMask(plan.MaskParent, 0o700)
		t.note(top.Dest)
	}
	for _, name := range t.scope.canonical.Hide {
		if entry, err := hostfs.Lstat(name); err == nil && !entry.Exists && !glob.HasMeta(name) && path.IsAbs(name) {
			t.put(name, &plan.Mask{Type: plan.MaskAbsent}) // An earlier run may have copied it into the layer.
		}
	}
	for _, store := range t.out.Stores.found {
		t.maskWay(store)
	}
	for _, m := range t.out.Plan.Mounts {
		if m.IsMask() && m.Layer() != nil {
			t.maskRule(m)
		}
	}
	for _, top := range t.mounted.Layers() {
		private, others := top.Parts()
		for _, m := range slices.Concat(private, others) {
			t.addMountPoint(m)
		}
	}
	for _, folder := range t.out.Stores.listed {
		t.copyLinks(folder.links)
	}
	for i := range t.out.Stores.Unmasked {
		t.maskUnmasked(&t.out.Stores.Unmasked[i])
	}
}

// maskWay sees to what leads to a store that is there.
func (t *maskTrees) maskWay(store credentials.Store) {
	entry, err := hostfs.Lookup(store.Path)
	if t.scope.granted(entry.Path) {
		return
	}
	t.copyLinks(entry.Links)
	if err != nil { // Where a layer takes writes, a command can open up a closed folder.
		t.put(nearestParent(entry.Path).Path, plan.NewFolderMask(plan.MaskFolder, 0))
	} else if kept := t.keptSettings(store, entry.Path); kept != nil {
		t.put(entry.Path, kept)
	}
}

// copyLinks keeps symlinks as they are, lest the host put a store in the place of one.
func (t *maskTrees) copyLinks(links []string) {
	for _, link := range links {
		if target, err := os.Readlink(link); err == nil {
			t.put(link, &plan.Mask{Type: plan.MaskSymlink, Content: target})
		}
	}
}

func (t *maskTrees) maskRule(m *plan.Mount) {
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

// passable is the mode of a hidden folder with something shown in it.
const passable = 0o100

// addMountPoint makes sure of one, whatever the host and earlier runs have there.
func (t *maskTrees) addMountPoint(m *plan.Mount) {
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

// maskUnmasked masks a store that has no rule, since there is nothing in it to hide yet.
func (t *maskTrees) maskUnmasked(u *UnmaskedStore) {
	name := u.Canonical()
	if u.IsPattern() || u.wasMasked() || t.scope.granted(name) {
		return
	}
	mask := t.keptSettings(u.Store, name)
	if mask == nil && u.Redact != nil && u.folder == nil && t.mounted.OnLayer(name) {
		mask = redactedCopy(u.Store, name, t.note(name).Mode)
	}
	if mask != nil {
		t.put(name, mask)
	} else if u.folder != nil {
		t.putAbsent(u.folder.canonical, name)
	} else {
		t.putAbsent(nearestParent(name).Path, name)
	}
}

// keptSettings returns the version of a settings file that an earlier run has written, if one has.
func (t *maskTrees) keptSettings(store credentials.Store, canonical string) *plan.Mask {
	if store.Redact == nil || t.mounted.At(canonical).Access == plan.Hide {
		return nil
	}
	return redactedCopy(store, t.kept(canonical), 0o600)
}

// kept returns where earlier runs' writes to a name are, or "" if it takes none.
func (t *maskTrees) kept(canonical string) string {
	on := t.mounted.MountAt(canonical)
	if on.Maker == plan.ByName {
		on = on.Parent
	}
	if on.Kind != plan.Private {
		return ""
	}
	top := on.Layer().Dest
	if t.keptTops[top] == "" {
		t.keptTops[top] = t.store.Kept(top)
	}
	return plan.Rebase(canonical, top, t.keptTops[top])
}

func redactedCopy(store credentials.Store, file string, mode uint32) *plan.Mask {
	if file == "" {
		return nil
	}
	text, err := hostfs.ReadSmall(file)
	if err != nil {
		return nil
	}
	return &plan.Mask{Type: plan.MaskFile, Mode: mode & 0o777, Content: string(store.Redact(text))}
}

// put gives a name its mask, unless it has one or is on no layer.
func (t *maskTrees) put(name string, mask *plan.Mask) {
	if folder := t.folder(path.Dir(name)); folder != nil && t.isBelowTop(name) && folder.Children[path.Base(name)] == nil {
		folder.Children[path.Base(name)] = mask
	}
}

// putAbsent masks an absent name, below the existing folder dir. So that no folder
// appears for its sake, it masks the first on the way that no earlier run has made either.
func (t *maskTrees) putAbsent(dir, name string) {
	if !t.isBelowTop(name) {
		return
	}
	for folder := t.folder(dir); folder != nil && folder.Type == plan.MaskParent && dir != name; {
		part, _, _ := strings.Cut(strings.TrimPrefix(name[len(dir):], "/"), "/")
		if dir = strings.TrimSuffix(dir, "/") + "/" + part; folder.Children[part] == nil {
			folder.Children[part] = &plan.Mask{Type: plan.MaskAbsent}
			if dir != name && t.keepsFolder(dir) {
				folder.Children[part] = plan.NewFolderMask(plan.MaskParent, 0o700)
			}
		}
		folder = folder.Children[part]
	}
}

func (t *maskTrees) keepsFolder(dir string) bool {
	kept := t.kept(dir)
	if kept == "" {
		return false
	}
	entry, err := hostfs.Lstat(kept)
	return err == nil && entry.IsDir()
}

// isBelowTop reports whether a name is an entry of one of a layer's folders.
func (t *maskTrees) isBelowTop(name string) bool { return t.mounted.OnLayer(path.Dir(name)) }

// folder returns the mask for a folder, which it adds if need be, or nil if that can have no entries.
func (t *maskTrees) folder(dir string) *plan.Mask {
	if top := t.trees[dir]; top != nil || dir == "/" {
		return top
	}
	above, name := t.folder(path.Dir(dir)), path.Base(dir)
	switch {
	case above == nil:
		return nil
	case above.Children[name] != nil:
	case above.Type == plan.MaskFolder:
		above.Children[name] = plan.NewFolderMask(plan.MaskFolder, passable)
	case t.note(dir).IsRegular():
		return nil
	default:
		above.Children[name] = t.parent(dir)
	}
	if found := above.Children[name]; found.Children != nil {
		return found
	}
	return nil
}

// parent returns a mask that shows the host's folder, or an empty one if there is none.
// Its mode counts in place of the host's, so it must not open a folder that is closed.
func (t *maskTrees) parent(dir string) *plan.Mask {
	switch entry := t.note(dir); {
	case !entry.IsDir():
		return plan.NewFolderMask(plan.MaskParent, 0o700)
	case !entry.ModeLetsIn():
		return plan.NewFolderMask(plan.MaskFolder, passable)
	default:
		return plan.NewFolderMask(plan.MaskParent, entry.Mode&0o777|0o700)
	}
}

// note looks at a host path on which the masks depend.
func (t *maskTrees) note(canonical string) hostfs.Entry {
	if last := len(t.seen) - 1; last < 0 || t.seen[last].Path != canonical {
		entry, err := hostfs.Lstat(canonical)
		if err != nil {
			entry = hostfs.Entry{} // It counts as absent, and as changed.
		}
		entry.Path, entry.Changed = canonical, stableCtime(entry)
		t.seen = append(t.seen, entry)
	}
	return t.seen[len(t.seen)-1]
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
