package rules

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/gitfile"
)

// maxSparseEntries bounds the trees that are read for one sparse index.
const maxSparseEntries = 5_000_000

func checkSharedIndex(d *decision, content []byte) error {
	if sum, ok := d.hash().Trailer(content); !ok || d.rest != "sharedindex."+sum.String() {
		return refuse("its content does not have that hash")
	}
	return nil
}

// gitlinks is what an index may make git enter: submodules, and the folders of a sparse index with their trees.
type gitlinks map[string]gitfile.ID

func (d *decision) readIndex(content []byte, visit func(gitfile.Entry)) (gitlinks, error) {
	found := gitlinks{}
	index, err := gitfile.WalkIndex(content, d.hash(), func(name string) ([]byte, error) { return d.Files.Read(d.dir + name) }, func(entry gitfile.Entry) {
		if visit(entry); entry.Mode == gitfile.ModeGitlink {
			found[strings.Clone(entry.Name)] = ""
		} else if entry.Mode == gitfile.ModeTree {
			found[entry.Name+"\x00"+entry.Object.String()] = gitfile.ID(strings.Clone(string(entry.Object)))
		}
	})
	for _, name := range index.Extensions {
		if !oneOf(name, plainExtensions+" link sdir") {
			return nil, refuse("it has the unknown extension %q", name)
		}
	}
	return found, err
}

// checkEntry refuses what git never stages, and would write out all the same.
func checkEntry(entry gitfile.Entry) error {
	name, isFolder := strings.CutSuffix(entry.Name, "/")
	if isFolder != (entry.Mode == gitfile.ModeTree) || !slices.Contains([]uint32{0o100644, 0o100755, 0o120000, gitfile.ModeGitlink, gitfile.ModeTree}, entry.Mode) {
		return refuse("%q has the mode %o", entry.Name, entry.Mode)
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || mayBeSpecial(part[0]) && (part == "." || part == ".." || IsDotGit(part)) {
			return refuse("git on the host would write %q, which is outside the working tree", entry.Name)
		}
	}
	return nil
}

// mayBeSpecial goes by a name's first byte. The last two begin the characters that HFS+ ignores.
func mayBeSpecial(first byte) bool {
	return first == '.' || first == 'g' || first == 'G' || first == 0xe2 || first == 0xef
}

const plainExtensions = "TREE REUC UNTR FSMN EOIE IEOT"

// IsPlainIndex reports whether an index stages only files and symlinks, all within the working tree.
func IsPlainIndex(content []byte, hash gitfile.Hash) bool {
	plain := true
	index, err := gitfile.ParseIndex(content, hash, func(entry gitfile.Entry) {
		plain = plain && entry.Mode != gitfile.ModeGitlink && entry.Mode != gitfile.ModeTree && checkEntry(entry) == nil
	})
	return err == nil && plain && !slices.ContainsFunc(index.Extensions, func(name string) bool { return !oneOf(name, plainExtensions) })
}

func checkIndex(d *decision, content []byte) error {
	var refusal error
	d.verdict.AllSeen = true
	links, err := d.readIndex(content, func(entry gitfile.Entry) {
		if d.verdict.AllSeen = d.verdict.AllSeen && !entry.Unseen(); refusal == nil {
			refusal = checkEntry(entry)
		}
	})
	if err != nil {
		return err
	} else if refusal != nil {
		return refusal
	}
	if len(links) > 0 && !d.isOwnWorktree() {
		old, _ := d.readIndex(d.read(d.name), func(gitfile.Entry) {}) // If it cannot be read, all is new.
		maps.DeleteFunc(links, func(name string, _ gitfile.ID) bool { _, was := old[name]; return was })
	}
	names, err := d.submodulesAmong(links)
	if d.isOwnWorktree() {
		mark := []byte(strings.Join(append(names, ""), "\x00"))
		if len(mark) > maxMark {
			return refuse("it names more submodules than can be checked")
		}
		if string(mark) != string(d.read(d.dir+MadeMark)) {
			d.verdict.Writes = append(d.verdict.Writes, OwnWrite{Name: d.dir + MadeMark, Content: mark})
		}
	}
	known := d.Host.Tops(d.absolute(".")) // These are workspaces or submodules, whoever made them.
	for _, top := range d.tops() {
		for _, name := range names {
			d.verdict.Submodules = append(d.verdict.Submodules, Submodule{Path: path.Join(top, name), InOwnWorktree: d.inOwnWorktree && !slices.Contains(known, top)})
		}
	}
	return err
}

// tops returns the working trees that use this index.
func (d *decision) tops() []string {
	tops := slices.Clone(d.Host.Tops(d.absolute(".")))
	if d.inWorktreeData() {
		tops = append(tops, d.worktree())
	} else {
		tops = append(tops, d.configuredTops()...)
	}
	slices.Sort(tops)
	return slices.DeleteFunc(slices.Compact(tops), func(top string) bool { return top == "" })
}

func (d *decision) submodulesAmong(links gitlinks) (names []string, _ error) {
	room := maxSparseEntries
	var walk func(name string, tree gitfile.ID) error
	walk = func(name string, tree gitfile.ID) error {
		object, _ := d.object(tree)
		entries, err := object.Entries(d.hash())
		if room -= len(entries); err != nil || room < 0 || len(name) > 4096 {
			return refuse("the folder %q of its sparse checkout cannot be searched for submodules", name)
		}
		for i := 0; i < len(entries) && err == nil; i++ {
			switch entry := entries[i]; {
			case checkEntry(gitfile.Entry{Name: entry.Name, Mode: gitfile.ModeGitlink}) != nil:
				err = refuse("git on the host would write %q, which is outside the working tree", name+entry.Name)
			case entry.Mode&0o170000 == gitfile.ModeTree:
				err = walk(name+entry.Name+"/", entry.Object)
			case entry.Mode&0o170000 != 0o100000 && entry.Mode&0o170000 != 0o120000: // Git takes any other for a submodule.
				names = append(names, name+entry.Name)
			}
		}
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(links)) {
		if name, _, isFolder := strings.Cut(key, "\x00"); !isFolder {
			names = append(names, name)
		} else if err := walk(name, links[key]); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// Submodules returns those in the index of a git folder, relative to its working tree.
func (v View) Submodules(gitFolder string) (names []string, err error) {
	d := v.decide(gitFolder + "/index")
	if content := d.read(d.name); content != nil {
		var links gitlinks
		if links, err = d.readIndex(content, func(gitfile.Entry) {}); err == nil {
			names, err = d.submodulesAmong(links)
		}
	}
	_, err = d.finish(err)
	return names, err
}

// Index returns the hash function and the working trees of the index of that name. There are none for another file.
func (v View) Index(name string) (gitfile.Hash, []string) {
	if d := v.decide(name); d.rest == "index" && !d.IsWorktree {
		return d.hash(), d.tops()
	}
	return 0, nil
}
