//go:build linux

package git

import (
	"cmp"
	"errors"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/airlock/airlock/outer/internal/hostfs"
)

const (
	objectFormat = "extensions.objectformat"
	// maxSparse bounds the entries that are kept of one index.
	maxSparse = 1 << 20
)

func hashSizeOf(settings config) int {
	if settings.last(objectFormat) == "sha256" {
		return 32
	}
	return 20
}

// gitlinks returns where the index makes git look for a submodule. In a sparse
// index a whole folder can be one entry; those come too, and end in a slash.
func (f *Finder) gitlinks(dir string, settings config) []string {
	hashSize := hashSizeOf(settings)
	return f.Memo.derive(f.Look, f.lookupSource(dir+"/index"), "index"+strconv.Itoa(hashSize), func(index io.Reader) (names []string, _ error) {
		err := readWholeIndex(f.Look, dir, index, hashSize, func(entry indexEntry) {
			if (entry.mode == modeGitlink || entry.mode == modeSparseFolder) && len(names) <= maxSparse {
				names = append(names, entry.name)
			}
		})
		if len(names) > maxSparse {
			return nil, errLarge
		}
		slices.Sort(names)
		return slices.Compact(names), err
	})
}

// submodules replaces the sparse folders among gitlinks by the submodules that
// .gitmodules places in them. To read their trees would take git's object store.
func (f *Finder) submodules(top string, gitlinks []string) []string {
	isSparse := func(name string) bool { return strings.HasSuffix(name, "/") }
	if !slices.ContainsFunc(gitlinks, isSparse) {
		return gitlinks
	}
	names := slices.DeleteFunc(slices.Clone(gitlinks), isSparse)
	if file := top + "/.gitmodules"; f.Look.Lstat(file).Exists {
		f.add(File, file, "list of submodules")
		// Line by line, since a merge may have left it in conflict.
		for line := range strings.Lines(string(f.Look.ReadSmall(f.Look.Lookup(file).Path))) {
			settings, _ := parseConfig(strings.NewReader("[submodule]\n" + line))
			module := settings.last("submodule.path")
			inSparse := func(name string) bool { return isSparse(name) && strings.HasPrefix(module, name) }
			if slices.ContainsFunc(gitlinks, inSparse) {
				names = append(names, module)
			}
		}
	}
	return names
}

// readWholeIndex is readIndex, with the entries that a split index keeps in
// another file. Those that it has deleted or replaced come too.
func readWholeIndex(look *hostfs.Reader, dir string, index io.Reader, hashSize int, visit func(indexEntry)) error {
	var replacements []indexEntry // They have no names, and come in the order of what they replace.
	err := readIndex(index, hashSize, func(entry indexEntry) {
		if entry.name == "" {
			replacements = append(replacements, entry)
		} else {
			visit(entry)
		}
	})
	split := new(splitIndex)
	switch {
	case errors.Is(err, errSignature):
		return nil // Git stops at that, too.
	case !errors.As(err, &split):
		return err
	}
	read(look, look.Lookup(dir+"/"+split.shared), func(shared io.Reader) error {
		position := 0
		return readIndex(shared, hashSize, func(entry indexEntry) {
			if visit(entry); len(replacements) > 0 && split.replaced.has(position) {
				replacements[0].name = entry.name
				visit(replacements[0])
				replacements = replacements[1:]
			}
			position++
		})
	})
	return nil
}

// Tracked returns those of the canonical paths that their repository tracks, or
// that are folders with something tracked in them.
func Tracked(paths []string) (tracked []string, _ error) {
	wanted := map[string]map[string]bool{} // by each repository's top
	repos := map[string]Repo{}
	var look hostfs.Reader
	for _, name := range paths {
		repo, known := repos[path.Dir(name)]
		if !known {
			repo, _ = Enclosing(path.Dir(name))
			repos[path.Dir(name)] = repo
		}
		if repo.Dir != "" {
			if wanted[repo.Top] == nil {
				wanted[repo.Top] = map[string]bool{}
			}
			wanted[repo.Top][strings.TrimPrefix(name[len(repo.Top):], "/")] = true
		}
	}
	for top, names := range wanted {
		repo := At(&look, top)
		read(&look, look.Lookup(repo.Dir+"/index"), func(index io.Reader) error {
			return readWholeIndex(&look, repo.Dir, index, hashSizeOf(readConfig(&look, repo.Common+"/config")), func(entry indexEntry) {
				for name := entry.name; name != ""; name = name[:max(strings.LastIndexByte(name, '/'), 0)] {
					if names[name] {
						tracked, names[name] = append(tracked, path.Join(top, name)), false
					}
				}
			})
		})
	}
	slices.SortFunc(tracked, cmp.Compare)
	return tracked, look.Err()
}
