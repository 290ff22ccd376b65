//go:build linux

package gate

import (
	"bytes"
	"fmt"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
	"github.com/airlock/airlock/outer/internal/survey/git"
)

// A relative core.hooksPath, or script, names other files in each worktree. The next run guards
// them. In the run that makes the worktree git has to write them, so they are compared with
// those of a guarded worktree instead. That they are tracked proves nothing: a command can commit.

// maxCompared bounds the files of one input.
const maxCompared = 1000

func (g *Gate) auditInputs(finder *git.Finder, common, top string) {
	for _, input := range finder.Relative(common) {
		g.auditInput(common, top, input)
	}
}

// auditInput sets aside what git would run in a worktree without guards, unless a guarded one has the same.
func (g *Gate) auditInput(common, top string, input git.Input) {
	entry, err := hostfs.Lookup(top + "/" + input.Path)
	switch {
	case err != nil: // What cannot be checked goes.
	case !entry.Exists && len(entry.Links) == 0, entry.IsDir() && input.Kind != git.HookFolder && input.Kind != git.Remote:
		return
	case !g.canWrite(entry.Path) && !slices.ContainsFunc(entry.Links, g.canWrite):
		return
	case input.Kind == git.Remote:
		if why := git.RunsCode(entry.Path); why != "" {
			g.warnings = append(g.warnings, fmt.Sprintf("the remote %s of the worktree %s has %s; check it before you push from there", entry.Path, top, why))
		}
		return
	case slices.ContainsFunc(g.guardedTops(common), func(guarded string) bool {
		return g.isCopy(entry.Path, guarded+"/"+input.Path, new(maxCompared))
	}):
		return
	}
	name := append(entry.Links, entry.Path)[0] // What a symlink leads to may be the user's.
	what := fmt.Sprintf("%s, which git runs for its %s, is not as in your own worktree", name, input.Setting)
	if name == top || !plan.Within(name, top) || !g.canWrite(name) {
		g.warnings = append(g.warnings, what+"; check it before you run git in "+top)
	} else if aside, err := renameAside(path.Dir(name), path.Base(name), ""); err != nil {
		g.warnings = append(g.warnings, fmt.Sprintf("%s, and cannot be set aside: %v; do not run git in %s", what, err, top))
	} else {
		g.warnings = append(g.warnings, what+"; it is now "+aside)
	}
}

// guardedTops returns the main worktree of a git folder, and the linked ones that are workspaces.
func (g *Gate) guardedTops(common string) []string {
	tops := slices.Clone(g.survey.Load().Git.Tops[common])
	for _, repo := range g.survey.Load().Git.Committable {
		if repo.Common == common {
			tops = append(tops, repo.Top)
		}
	}
	if path.Base(common) == ".git" {
		tops = append(tops, path.Dir(common))
	}
	slices.Sort(tops)
	return slices.Compact(tops)
}

// isCopy reports whether name has nothing that the original lacks, and no command can write that. It follows symlinks, as git does.
func (g *Gate) isCopy(name, original string, room *int) bool {
	copied, err := hostfs.Lookup(name)
	source, sourceErr := hostfs.Lookup(original)
	switch *room--; {
	case err != nil, sourceErr != nil, *room < 0:
		return false
	case slices.ContainsFunc(copied.Links, func(link string) bool { return plan.Within(link, "/proc") }): // For git it leads elsewhere.
		return false
	case len(copied.Links) == 0 && (!copied.Exists || placeholder.Is(copied)): // Another run's.
		return true
	case copied.IsDir():
		entries, err := hostfs.ReadDir(copied.Path, maxCompared)
		for i := 0; i < len(entries) && err == nil; i++ {
			if child := "/" + entries[i].Name(); !g.isCopy(copied.Path+child, source.Path+child, room) {
				return false
			}
		}
		return err == nil
	case !copied.IsRegular(), copied.Mode&^source.Mode&0o100 != 0, g.canWrite(source.Path), hasOtherNames(copied.Path):
		return false
	}
	content, err := hostfs.ReadSmall(copied.Path)
	wanted, sourceErr := hostfs.ReadSmall(source.Path)
	return err == nil && sourceErr == nil && bytes.Equal(content, wanted)
}

// hasOtherNames is true of a file that the next run could not guard, since a hard link leads round its mount.
func hasOtherNames(name string) bool {
	var st unix.Stat_t
	return unix.Lstat(name, &st) != nil || st.Nlink > 1
}
