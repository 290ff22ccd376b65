//go:build linux

package survey

import (
	"path"
	"strings"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/state/layer"
)

// maskTrees holds the masks of each layer while they are put together. A name keeps its first mask.
type maskTrees struct {
	mounted *plan.Plan // what the sandbox was started with
	store   *layer.Store

	trees    map[string]*plan.Mask   // by the layer's top
	seen     map[string]hostfs.Entry // the host's paths on which they depend
	keptTops map[string]string
	onLayer  map[string]bool // for each folder that has been asked about
}

func newMaskTrees(mounted *plan.Plan, store *layer.Store) *maskTrees {
	t := &maskTrees{
		mounted: mounted, store: store, trees: map[string]*plan.Mask{}, seen: map[string]hostfs.Entry{},
		keptTops: map[string]string{}, onLayer: map[string]bool{},
	}
	for _, top := range mounted.Layers() {
		t.trees[top.Dest] = plan.NewFolderMask(plan.MaskParent, 0o700)
		t.note(top.Dest)
	}
	return t
}

// passable is the mode of a hidden folder with something shown in it.
const passable = 0o100

// put gives a name its mask, unless it has one or is on no layer.
func (t *maskTrees) put(name string, mask *plan.Mask) {
	if folder := t.folder(plan.Parent(name)); folder != nil && t.isBelowTop(name) && folder.Children[path.Base(name)] == nil {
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
			if dir != name && t.keptEntry(dir).IsDir() {
				folder.Children[part] = plan.NewFolderMask(plan.MaskParent, 0o700)
			}
		}
		folder = folder.Children[part]
	}
}

// keptEntry describes what earlier runs have left at a name.
func (t *maskTrees) keptEntry(canonical string) hostfs.Entry {
	if kept := t.kept(canonical); kept != "" {
		if entry, err := hostfs.Lstat(kept); err == nil {
			return entry
		}
	}
	return hostfs.Entry{}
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

// isBelowTop reports whether a name is an entry of one of a layer's folders.
func (t *maskTrees) isBelowTop(name string) bool {
	dir := plan.Parent(name)
	onLayer, known := t.onLayer[dir]
	if !known {
		onLayer = t.mounted.OnLayer(dir)
		t.onLayer[dir] = onLayer
	}
	return onLayer
}

// folder returns the mask for a folder, which it adds if need be, or nil if that can have no entries.
func (t *maskTrees) folder(dir string) *plan.Mask {
	if top := t.trees[dir]; top != nil || dir == "/" {
		return top
	}
	above, name := t.folder(plan.Parent(dir)), path.Base(dir)
	switch {
	case above == nil:
		return nil
	case above.Children[name] != nil:
	case above.Type == plan.MaskFolder:
		above.Children[name] = plan.NewFolderMask(plan.MaskFolder, passable)
	case t.note(dir).IsRegular(): // The host may put a folder in its place.
		above.Children[name] = &plan.Mask{Type: plan.MaskFile}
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

// covers reports whether a name shows nothing of the host's.
func (t *maskTrees) covers(top, name string) bool {
	mask := t.trees[top]
	for part := range strings.SplitSeq(name[len(top)+1:], "/") {
		if mask = mask.Children[part]; mask == nil || mask.Type != plan.MaskParent {
			break
		}
	}
	return mask != nil && mask.Type != plan.MaskParent
}

// note looks at a host path on which the masks depend.
func (t *maskTrees) note(canonical string) hostfs.Entry {
	entry, known := t.seen[canonical]
	if !known {
		var err error
		if entry, err = hostfs.Lstat(canonical); err != nil {
			entry = hostfs.Entry{Path: canonical} // It counts as absent, and as changed.
		}
		entry.Changed = stableCtime(entry)
		t.seen[canonical] = entry
	}
	return entry
}
