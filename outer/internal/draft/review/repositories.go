//go:build linux

package review

import (
	"path"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/draft"
	"github.com/airlock/airlock/outer/internal/gate/rules"
	"github.com/airlock/airlock/outer/internal/gitfile"
	"github.com/airlock/airlock/outer/internal/survey/git"
)

// repositories judges the git folders that the gate's rules do not cover:
// new ones, those deep in the workspace, and bare ones, which go by any name.
type repositories struct {
	*Review
	bare, harmless map[string]bool // by host path
}

// check withholds all of a .git, and of a bare repository what makes it one or names a program.
func (r *repositories) check(it *item) (withholding, error) {
	for name := it.Name; name != "."; name = path.Dir(name) {
		folder, base := name, path.Base(name)
		if !rules.IsDotGit(base) {
			if folder = path.Dir(name); !oneOf(strings.ToLower(base), "head config config.worktree commondir hooks objects refs") {
				continue
			} else if bare, err := r.looksBare(it.Part, folder); err != nil {
				return withholding{}, err
			} else if !bare {
				continue
			}
		}
		if !r.isHarmless(it.Part, folder) {
			return withholding{"git on the host could run code from it", it.Part.Host.Abs(name)}, nil
		}
	}
	return withholding{}, nil
}

func oneOf(name, words string) bool { return slices.Contains(strings.Fields(words), name) }

// looksBare counts what either side has, since the user may apply only a part.
func (r *repositories) looksBare(part *draft.Part, folder string) (_ bool, failure error) {
	if bare, known := r.bare[part.Host.Abs(folder)]; known {
		return bare, nil
	}
	has := func(name string) bool {
		return slices.ContainsFunc([]*draft.Tree{part.Host, part.Upper}, func(tree *draft.Tree) bool {
			st, err := tree.Lstat(path.Join(folder, name))
			if err != nil {
				failure = err
			}
			return st.Exists()
		})
	}
	bare := has("HEAD") && (has("commondir") || has("objects") && has("refs"))
	r.bare[part.Host.Abs(folder)] = bare
	return bare, failure
}

// isHarmless is true of a git folder that is wholly the draft's, and has no more than init, clone and commit leave.
func (r *repositories) isHarmless(part *draft.Part, folder string) bool {
	hostPath := part.Host.Abs(folder)
	harmless, known := r.harmless[hostPath]
	if !known {
		it := r.byPath[hostPath]
		harmless = it != nil && !it.Old.Exists() && it.New.IsDir() && isPlainRepository(part.Upper, folder, "") && !r.hasHooks(part, folder)
		r.harmless[hostPath] = harmless
	}
	return harmless
}

// hasHooks reports whether the user's own config names something in a new repository's working tree.
func (r *repositories) hasHooks(part *draft.Part, folder string) bool {
	return slices.ContainsFunc(r.survey.Git.NewFinder().Relative(part.Upper.Abs(folder)), func(input git.Input) bool {
		first, _, _ := strings.Cut(path.Clean(input.Path), "/")
		if first == ".." {
			return input.Kind != git.Remote
		}
		st, err := part.Lstat(path.Join(path.Dir(folder), first))
		return input.Kind != git.Remote && (err != nil || st.Exists())
	})
}

func hasPlainIndex(tree *draft.Tree, top string) bool {
	text, configErr := tree.Read(top+"/config", gitfile.MaxConfig)
	config, _ := gitfile.ParseConfig(text) // That is judged by itself.
	index, err := tree.Read(top+"/index", gitfile.MaxIndex)
	return err == nil && configErr == nil && rules.IsPlainIndex(index, config.Hash())
}

// isPlainRepository checks one folder of a new repository, and all below it. What cannot be read is not plain.
func isPlainRepository(tree *draft.Tree, top, dir string) bool {
	names, err := tree.List(path.Join(top, dir))
	return err == nil && !slices.ContainsFunc(names, func(base string) bool {
		name := path.Join(dir, base)
		st, err := tree.Lstat(path.Join(top, name))
		switch first, _, _ := strings.Cut(name, "/"); {
		case err != nil, !st.IsDir() && !st.IsRegular():
			return true
		case st.IsDir():
			return !oneOf(first, "branches hooks info logs objects refs reftable") || !isPlainRepository(tree, top, name)
		case name == "config":
			text, err := tree.Read(path.Join(top, name), gitfile.MaxConfig)
			return err != nil || !git.IsPlainConfig(text)
		case name == "index":
			return !hasPlainIndex(tree, top)
		case first == "hooks":
			return !strings.HasSuffix(base, ".sample")
		case dir == "":
			return !oneOf(base, "HEAD FETCH_HEAD ORIG_HEAD AUTO_MERGE COMMIT_EDITMSG description packed-refs shallow")
		default:
			return strings.HasSuffix(strings.ToLower(base), "alternates")
		}
	})
}
