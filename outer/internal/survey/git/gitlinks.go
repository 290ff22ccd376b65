//go:build linux

package git

import (
	"cmp"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/airlock/airlock/outer/internal/gitfile"
	"github.com/airlock/airlock/outer/internal/hostfs"
)

// maxSparse bounds the entries that are kept of one index.
const maxSparse = 1 << 20

// gitlinks returns where the index makes git look for a submodule. In a sparse
// index a whole folder can be one entry; those come too, and end in a slash.
func (f *Finder) gitlinks(dir string, settings gitfile.Config) []string {
	hash := settings.Hash()
	return f.Memo.derive(f.Look, f.lookupSource(dir+"/index"), "index"+strconv.Itoa(int(hash)), func(index io.Reader) (names []string, _ error) {
		err := walkIndex(f.Look, dir, index, hash, func(entry gitfile.Entry) {
			if (entry.Mode == gitfile.ModeGitlink || entry.Mode == gitfile.ModeTree) && len(names) <= maxSparse {
				names = append(names, entry.Name)
			}
		})
		if len(names) > maxSparse {
			return nil, gitfile.ErrLargeIndex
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
			module := settings.Last("submodule.path")
			inSparse := func(name string) bool { return isSparse(name) && strings.HasPrefix(module, name) }
			if slices.ContainsFunc(gitlinks, inSparse) {
				names = append(names, module)
			}
		}
	}
	return names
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
			return walkIndex(&look, repo.Dir, index, readConfig(&look, repo.Common+"/config").Hash(), func(entry gitfile.Entry) {
				for name := entry.Name; name != ""; name = name[:max(strings.LastIndexByte(name, '/'), 0)] {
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
