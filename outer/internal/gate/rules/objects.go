package rules

import (
	"path"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/gitfile"
)

// ObjectsStay is the reason for which the removal of an object is refused.
const ObjectsStay = "objects that exist cannot be changed or removed"

// objectRule covers a name below objects/. Git can do without its caches, such
// as commit graphs and bitmaps, and believes whatever they say: they stay Private.
func objectRule(name string) rule {
	switch {
	case matches(name, "[0-9a-f][0-9a-f]/tmp_*", "tmp_*", "tmp_*/*", "tmp_*/*/*", "pack/tmp_*", "pack/.tmp-*", "info/packs_*", "info/tmp_*", "info/commit-graphs/tmp_*", "bitmap-ref-tips_*"):
		return rule{kind: Private}
	case matches(name, "[0-9a-f][0-9a-f]/*"):
		return rule{kind: Immutable, check: checkLoose, remove: removeLoose}
	case matches(name, "pack/*.pack"):
		return rule{kind: Immutable, check: checkPack, remove: removePack}
	case matches(name, "pack/*.idx"):
		return rule{kind: Immutable, check: checkPackIndex, remove: removePack}
	case matches(name, "pack/*.promisor"):
		return rule{kind: Free, remove: removeAfterPack}
	case matches(name, "pack/*.keep", "pack/*.mtimes"):
		return rule{kind: Private, remove: removeAfterPack}
	case matches(name, "pack/*.rev", "pack/*.bitmap", "pack/multi-pack-index", "info/commit-graph", "info/commit-graphs/*"):
		return rule{kind: Private, remove: anyTime}
	case name == "info/packs":
		return free()
	case matches(name, "info/*alternates"):
		return rule{why: "it tells git to look in another place"}
	default:
		return rule{}
	}
}

func (d *decision) looseName(id gitfile.ID) string {
	return d.common + "objects/" + id.String()[:2] + "/" + id.String()[2:]
}

func (d *decision) looseID() (gitfile.ID, bool) {
	return d.hash().ParseID(strings.ReplaceAll(strings.TrimPrefix(d.rest, "objects/"), "/", ""))
}

func checkLoose(d *decision, content []byte) error {
	id, ok := d.looseID()
	if !ok {
		return refuse("it is not the name of an object")
	}
	return gitfile.VerifyLoose(d.Context, content, d.hash(), id)
}

// checkPack makes a pack's name stand for its content, so that no index of the host's can lead into another.
func checkPack(d *decision, content []byte) error {
	if sum, ok := d.hash().Trailer(content); !ok || !strings.HasSuffix(d.name, "-"+sum.String()+".pack") {
		return refuse("its content does not have that hash")
	}
	return nil
}

func stem(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }

func checkPackIndex(d *decision, content []byte) error {
	index, err := gitfile.ParsePackIndex(content, d.hash())
	if err != nil {
		return err
	} else if _, ok := d.hash().Trailer(content); !ok {
		return refuse("its checksum is wrong")
	}
	return (&gitfile.Pack{PackIndex: index, Data: d.read(stem(d.name) + ".pack")}).Verify(d.Context)
}

// indexes returns, by their stems, those of the packs that are complete and that pass the test.
func (d *decision) indexes(wanted func(pack Info) bool) map[string]*gitfile.PackIndex {
	found, dir := map[string]*gitfile.PackIndex{}, d.common+"objects/pack/"
	for _, name := range d.list(dir) {
		if name = dir + name; path.Ext(name) != ".idx" {
			continue
		} else if pack, exists := d.lstat(stem(name) + ".pack"); !exists || !wanted(pack) {
			continue
		}
		if index, err := gitfile.ParsePackIndex(d.read(name), d.hash()); err == nil {
			found[stem(name)] = index
		}
	}
	return found
}

func (d *decision) findPacked(id gitfile.ID) (stem string, index *gitfile.PackIndex, position int) {
	if d.packs == nil {
		d.packs = d.indexes(func(Info) bool { return true })
	}
	for stem, index := range d.packs {
		if position, found := index.Find(id); found {
			return stem, index, position
		}
	}
	return "", nil, 0
}

func (d *decision) hasObject(id gitfile.ID) bool {
	if d.exists(d.looseName(id)) {
		return true
	}
	_, index, _ := d.findPacked(id)
	return index != nil
}

// object reads one of the repository's own, not an alternate's.
func (d *decision) object(id gitfile.ID) (gitfile.Object, bool) {
	if object, err := gitfile.ParseLoose(d.read(d.looseName(id))); err == nil {
		return object, true
	}
	stem, index, position := d.findPacked(id)
	if index == nil {
		return gitfile.Object{}, false
	}
	object, err := (&gitfile.Pack{PackIndex: index, Data: d.read(stem + ".pack")}).Object(position)
	return object, err == nil
}

// inNewerPack returns a test of whether an object is also in a pack that was begun after
// file last changed. The host's git, too, removes a pack only for a newer one, so
// however the two take turns, the newest copy of an object stays.
func (d *decision) inNewerPack(file string) func(gitfile.ID) bool {
	old, _ := d.lstat(file)
	newer := d.indexes(func(pack Info) bool { return pack.Born > old.Changed })
	return func(id gitfile.ID) bool {
		for _, index := range newer {
			if _, found := index.Find(id); found {
				return true
			}
		}
		return false
	}
}

func removeLoose(d *decision) error {
	if info, _ := d.lstat(d.name); info.Modified > d.Now { // It is Airlock's own, and keeps an earlier tip. Git need not know.
		d.verdict.Removals = []string{}
	} else if id, ok := d.looseID(); !ok || !d.inNewerPack(d.name)(id) {
		return refuse(ObjectsStay)
	}
	return nil
}

// removePack takes a pack and its index together. One without the other may be what the host's git is adding.
func removePack(d *decision) error {
	name := stem(d.name)
	busy := func(entry string) bool { return strings.HasPrefix(entry, ".tmp-") || entry == "multi-pack-index" }
	index, err := gitfile.ParsePackIndex(d.read(name+".idx"), d.hash())
	if err != nil || slices.ContainsFunc(d.list(path.Dir(name)), busy) || !d.exists(name+".pack") || d.exists(name+".keep") {
		return refuse(ObjectsStay)
	}
	stays := d.inNewerPack(name + ".pack")
	for i := range index.Count {
		if !stays(index.ID(i)) {
			return refuse(ObjectsStay)
		}
	}
	d.verdict.Removals = []string{name + ".idx", name + ".pack"}
	return nil
}

func removeAfterPack(d *decision) error {
	if d.exists(stem(d.name) + ".pack") {
		return refuse(ObjectsStay)
	}
	return nil
}

// lfsRule covers a name below lfs/.
func lfsRule(name string) rule {
	switch folder, _, _ := strings.Cut(name, "/"); {
	case matches(name, "objects/??/??/*"):
		return rule{kind: Immutable, why: ObjectsStay, check: checkLFSObject}
	case oneOf(folder, "tmp incomplete"), matches(name, ".*"):
		return rule{kind: Private, remove: anyTime}
	case oneOf(folder, "cache logs lockcache.db"):
		return free()
	default:
		return rule{}
	}
}

func checkLFSObject(d *decision, content []byte) error {
	sum := gitfile.SHA256.Sum(content).String()
	if d.rest != "lfs/objects/"+sum[:2]+"/"+sum[2:4]+"/"+sum {
		return refuse("its content does not have that hash")
	}
	return nil
}
