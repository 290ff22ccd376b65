//go:build linux

package explain

import (
	"path"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/outer/internal/survey/git"
)

// rewordForGit offers --git commit for a write to a git folder. Opening only the
// folder that git wrote to first would let it get no further than the next.
func (j *Judge) rewordForGit(d *report.Denial, t target) {
	dir := t.rule.Dest
	if t.rule.Rank == plan.Profile {
		// The profile already keeps a git folder outside the workspace read-only, so it has no rule.
		dirs := j.gitFolders()
		i := slices.IndexFunc(dirs, func(dir string) bool { return plan.Within(t.inside, dir) })
		if i < 0 {
			return
		}
		dir = dirs[i]
	} else if !t.rule.Origin.Git {
		if strings.Contains(t.inside, "/.git/") && runsCode(t.inside) && d.Hint == "" {
			d.Hint = gitRunsIt
		}
		return
	}
	switch rest, inGit := strings.CutPrefix(t.inside, dir+"/"); {
	case inGit && runsCode(rest):
		d.Allow, d.Hint = []string{"--write", dir}, gitRunsIt
	case inGit:
		d.Allow = []string{"--git", "commit"}
	}
}

// rewordForSubmodule offers the repository's own .git for a change to a submodule's. A grant of that file would still hold it in place.
func rewordForSubmodule(d *report.Denial, rule plan.Rule) {
	if path.Base(rule.Source) != ".git" || rule.Rank != plan.BuiltIn || d.Allow == nil {
		return
	}
	if repo := git.At(new(hostfs.Reader), path.Dir(rule.Source)); repo.Proven && git.HolderOf(repo.Dir) != "" {
		d.Allow, d.Hint = []string{"--write", git.HolderOf(repo.Dir)}, gitRunsIt
	}
}

// GateRule starts the rule of a denial by the git gate. The rest is its reason, of which one file can have many.
const GateRule = "--git commit: "

const gitRunsIt = "git on the host runs what hooks and config name"

func runsCode(name string) bool {
	base := strings.TrimSuffix(path.Base(name), ".lock")
	return base == "config" || base == "config.worktree" || slices.Contains(strings.Split(name, "/"), "hooks")
}

// findGitFolders finds the repository that the workspace is a worktree, a submodule or a part of.
func (j *Judge) findGitFolders() (dirs []string) {
	for _, m := range j.Plan.Mounts {
		if m.Kind != plan.Bind || m.Access != plan.Write || m.Rank != plan.BuiltIn {
			continue
		}
		if repo, found := git.Enclosing(m.Source); found && repo.Proven {
			dirs = append(dirs, repo.Common)
		}
	}
	return dirs
}
