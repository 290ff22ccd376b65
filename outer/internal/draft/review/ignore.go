//go:build linux

package review

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/airlock/airlock/outer/internal/gitfile"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/survey/git"
)

// ignorer tells what git would ignore once the draft is applied. It runs no git: the draft's files are hostile.
type ignorer struct {
	*Review
	top     string // of the repository, or else the workspace
	general []gitfile.Ignore
	folders map[string]ignoreFolder
}

// A draft chooses both the patterns and the names. What is past these bounds is listed as not ignored.
const (
	maxIgnoreFile = 128 << 10
	maxMatching   = 10 * time.Second
)

type ignoreFolder struct {
	ignored  string // the outermost ignored folder at or above it
	patterns gitfile.Ignore
}

// findIgnored returns, for each change that git ignores, the outermost ignored path at or above it.
func (r *Review) findIgnored(ctx context.Context, items []*item) (map[*item]string, error) {
	if len(items) == 0 {
		return nil, nil
	}
	g := ignorer{Review: r, top: r.workspace, folders: map[string]ignoreFolder{}}
	if repo, found := git.Enclosing(r.workspace); found && !repo.Bare() {
		g.top, g.general = repo.Top, []gitfile.Ignore{g.read(repo.Common + "/info/exclude"), g.read(r.userIgnoreFile())}
	}
	ignored, onHost := map[*item]string{}, []string{}
	deadline := time.Now().Add(maxMatching)
	for _, it := range items {
		if err := ctx.Err(); err != nil {
			return nil, err
		} else if time.Now().After(deadline) || isGitData(it) || !plan.Within(it.path, r.workspace) {
			continue
		}
		if ignored[it] = g.check(it.path, it.New.IsDir() || !it.New.Exists() && it.Old.IsDir()); ignored[it] != "" && it.Old.HasContent() {
			onHost = append(onHost, it.path)
		}
	}
	tracked, err := git.Tracked(onHost)
	for _, name := range tracked {
		delete(ignored, r.byPath[name])
	}
	return ignored, err
}

func (r *Review) userIgnoreFile() string {
	c := r.survey.Caller
	file, _ := r.survey.UserGitSetting("core.excludesfile") // Then less is summed.
	if rest, inHome := strings.CutPrefix(file, "~/"); inHome {
		return c.Home() + "/" + rest
	}
	return cmp.Or(file, cmp.Or(c.Path("XDG_CONFIG_HOME"), c.Home()+"/.config")+"/git/ignore")
}

// read returns no pattern for a file that cannot be read.
func (g *ignorer) read(hostPath string) gitfile.Ignore {
	var text []byte
	if part, name := g.draft.PartAt(hostPath); part == nil {
		var look hostfs.Reader
		text = look.ReadSmall(look.Lookup(hostPath).Path)
	} else if tree, _ := part.Source(name); tree != nil {
		text, _ = tree.Read(name, maxIgnoreFile)
	}
	return gitfile.ParseIgnore(text)
}

func (g *ignorer) folder(dir string) ignoreFolder {
	f, known := g.folders[dir]
	if !known {
		if len(dir) > len(g.workspace) {
			f.ignored = g.check(dir, true)
		}
		if f.ignored == "" {
			f.patterns = g.read(dir + "/.gitignore")
		}
		g.folders[dir] = f
	}
	return f
}

func (g *ignorer) check(hostPath string, isDir bool) string {
	if above := g.folder(path.Dir(hostPath)).ignored; above != "" {
		return above
	}
	for dir := hostPath; len(dir) > len(g.top); {
		dir = path.Dir(dir)
		lists := []gitfile.Ignore{g.folder(dir).patterns}
		if dir == g.top {
			lists = slices.Concat(lists, g.general)
		}
		for _, list := range lists {
			if ignored, decided := list.Match(strings.TrimPrefix(hostPath[len(dir):], "/"), isDir); ignored {
				return hostPath
			} else if decided {
				return ""
			}
		}
	}
	return ""
}
