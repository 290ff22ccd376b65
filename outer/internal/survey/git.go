//go:build linux

package survey

import (
	"path"
	"slices"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/survey/git"
)

var (
	gitData    = plan.Rule{Access: plan.Read, Why: plan.Why{Name: "git's own data", Git: true}}
	gitControl = plan.Rule{Access: plan.Read, Why: plan.Why{Name: "git's hooks and config"}, Placeholder: plan.EmptyFolder}
)

func (s *Survey) finder() *git.Finder {
	if s.git == nil {
		s.git = &git.Finder{
			Look: &hostfs.Reader{OutOfReach: s.coverClosed},
			Env:  s.Host, Homes: s.homes, HomeOf: func(user string) string { return s.accountHome(nameField, user) },
			Memo:     git.Memo{Dir: s.setting.State.Git(), ReadOnly: !s.setting.Remember},
			Writable: s.Writable, Granted: s.opensGitFolder,
		}
	}
	return s.git
}

// opensGitFolder reports whether the caller has granted this very git folder.
// That a bare repository is the workspace does not say so.
func (s *Survey) opensGitFolder(canonical string) bool {
	return slices.ContainsFunc(s.grants, func(g grant) bool { return g.writable && !g.isWorkspace && !g.implied && g.Path == canonical })
}

// coverClosed protects the whole of a folder that cannot be searched, which
// leaves nothing in it to look for. A file that a sandbox has closed is a refusal.
func (s *Survey) coverClosed(name string) (covered bool) {
	if !s.canUnlock(name) {
		return true
	}
	entry := s.narrow(name, gitControl)
	return entry.IsDir()
}

// guardRepositories finds the repositories at, directly under and above root.
func (s *Survey) guardRepositories(root grant) error {
	tops, err := reposIn(root.Path)
	if err != nil {
		return err
	}
	f := s.finder()
	own := f.Enter(root.Path)
	for dir := root.Path; dir != "/"; {
		dir = path.Dir(dir)
		if repo := f.Enter(dir); own.Dir == "" && repo.Dir != "" && root.isWorkspace {
			own = repo
			if err := s.keepFromShadowing(repo); err != nil {
				return err
			}
		}
	}
	// Strict shows nothing above the workspace, and a /tmp/.git must not undo the private /tmp.
	if own.Top == root.Path || !s.strict() && own.Top != "/tmp" && !own.Bare() {
		if own.Top != root.Path && s.trusts(own) {
			s.imply(own.Top, plan.Read)
		}
		s.offerRepository(own)
	}
	for _, top := range tops {
		s.offerRepository(f.Enter(top))
	}
	if s.Writable(root.Path) && !s.grantsWrite(root.Path+"/.git") {
		s.watched.roots = append(s.watched.roots, root.Path)
	}
	return f.Look.Err()
}

// keepFromShadowing keeps the workspace from getting a .git of its own, which
// git would take in place of the repository's. A home that is a repository for
// its dotfiles does not count: every new project starts below it.
func (s *Survey) keepFromShadowing(repo git.Repo) error {
	dotGit := s.Workspace + "/.git"
	if s.holdsHome(repo.Top) || repo.Top == "/tmp" || s.grantsWrite(dotGit) {
		return nil
	}
	rule := gitControl
	rule.Why.Name = "it would shadow the repository " + repo.Top
	return s.guardEvenIfAbsent(dotGit, rule)
}

// trusts reports whether a grant may follow from the repository's pointers.
// What a sandbox could have made cannot vouch for a folder outside its reach.
func (s *Survey) trusts(repo git.Repo) bool {
	if !repo.Proven || slices.ContainsFunc(repo.Links, s.planted) || s.Hostile(repo.Dir) && !s.Hostile(repo.Common) {
		return false
	}
	if repo.Back == "" || s.Hostile(repo.Common) {
		return true
	}
	// Two sandboxes could each have written one end, to join their folders.
	roots := s.earlierRoots(repo.DotGit())
	return len(roots) == 0 || slices.ContainsFunc(roots, func(root string) bool { return plan.Within(repo.Common, root) }) ||
		len(s.earlierRoots(repo.Back)) == 0
}

// offerRepository shows the git folder of a repository that the command is to
// work in, and under --git commit lets it be written. These are the only grants
// that follow from git's files.
func (s *Survey) offerRepository(repo git.Repo) {
	if repo.Dir == "" {
		return
	}
	trusted := s.trusts(repo)
	if trusted && repo.Dir != repo.DotGit() && !repo.Bare() {
		s.imply(repo.Common, plan.Read)
	}
	switch {
	case s.Policy.Git != policy.GitCommit, s.opensGitFolder(repo.Common):
		return
	case s.Writable(repo.Common): // It needs no grant.
	case !trusted:
		s.notify("%s leads to %s by a symlink or a pointer that a sandbox could have made, so --git commit does not cover it; check it, and grant it with --write", repo.DotGit(), repo.Common)
		return
	case s.mayPassForGitFolder(repo.Common):
		s.notify("%s points to a folder of the workspace that is in no .git, so --git commit does not cover it", repo.DotGit())
		return
	default:
		s.imply(repo.Common, plan.Write)
		s.grants = append(s.grants, grant{Entry: s.look.Lstat(repo.Common), writable: true, implied: true})
	}
	if !slices.ContainsFunc(s.Committable, func(other git.Repo) bool { return other.Dir == repo.Dir }) {
		s.Committable = append(s.Committable, repo)
	}
}

// mayPassForGitFolder reports whether dir could be any folder of the project,
// which an earlier sandbox has furnished with a config.
func (s *Survey) mayPassForGitFolder(dir string) bool {
	for above := dir; above != "/" && s.Hostile(above); above = path.Dir(above) {
		if path.Base(above) == ".git" {
			return false
		}
	}
	return s.Hostile(dir)
}

// imply shows a folder that git needs, where the profile would not.
func (s *Survey) imply(dir string, access plan.Access) {
	if s.shownAs == nil || !plan.Within(dir, s.Workspace) {
		s.add(plan.Rule{Source: dir, Access: access, IsDir: true, Force: plan.Imply, Rank: plan.BuiltIn, Why: gitData.Why})
	}
}
