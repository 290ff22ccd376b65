//go:build linux

package survey

import (
	"io/fs"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gitrepo"
	"github.com/airlock/airlock/outer/internal/hostpath"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/shared/fault"
)

// gitControls are the files in a git folder that decide what git runs or reads.
var gitControls = []string{"config", "config.worktree", "commondir", "gitdir", "objects/info/alternates"}

var (
	gitData    = plan.Rule{Access: plan.Read, Why: plan.Why{Name: "git's own data", Git: true}}
	gitControl = plan.Rule{Access: plan.Read, Why: plan.Why{Name: "git's hooks and config"}}
)

// guardRepositories protects the repositories at and directly under root, and
// for the workspace the one that it lies in.
func (s *Survey) guardRepositories(root grant) error {
	tops, err := reposIn(root.Path)
	if err != nil {
		return err
	}
	own := root.Path
	if root.isWorkspace && !s.strict() {
		// A /tmp/.git must not undo the private /tmp.
		if repo, found := gitrepo.Enclosing(own); found && repo.Top != own && repo.Top != "/tmp" {
			if own = repo.Top; s.trusts(repo) {
				s.imply(repo.Top, plan.Read)
			}
		}
	}
	for _, top := range append([]string{own}, tops...) {
		repo, _ := gitrepo.At(top)
		if err := s.guardRepository(repo); err != nil {
			return err
		}
	}
	return nil
}

// trusts reports whether a grant may follow from the repository's pointers.
// What a sandbox could have made cannot vouch for a folder outside its reach.
func (s *Survey) trusts(repo gitrepo.Repo) bool {
	return repo.Proven && !slices.ContainsFunc(repo.Links, s.Hostile) && (!s.Hostile(repo.Dir) || s.Hostile(repo.Common))
}

func (s *Survey) guardRepository(repo gitrepo.Repo) error {
	if repo.Dir != repo.DotGit() {
		s.guard(repo.DotGit(), gitControl)
	}
	if repo.Closed != "" {
		s.guard(repo.Closed, gitControl)
	}
	if repo.Dir == "" {
		return nil
	}
	trusted := s.trusts(repo)
	if trusted && repo.Dir != repo.DotGit() {
		s.imply(repo.Common, plan.Read)
	}
	if s.grantsWrite(repo.Common) {
		return nil // --write .git opens everything.
	}

	nested := gitrepo.NestedIn(repo.Common)
	if nested.Incomplete() {
		return fault.New(fault.LimitExceeded, "cannot find the submodules to protect in %s: the search passed %d entries", repo.Common, gitrepo.MaxEntries).
			WithHint("remove what does not belong in its modules and worktrees folders, such as submodules that are no longer in use")
	}
	for _, dir := range slices.Concat([]string{repo.Common}, nested.Modules, nested.Worktrees) {
		s.guardLinkedControls(dir)
	}
	for _, pointer := range nested.Pointers() {
		if s.Writable(pointer) {
			s.guard(pointer, gitControl)
		}
	}
	if s.Policy.Git == policy.GitCommit {
		switch {
		case s.Writable(repo.Common): // It needs no grant.
			return s.allowCommits(repo, nested)
		case !trusted:
			s.warn("%s points to a git folder that does not point back, so --git commit does not cover it", repo.DotGit())
		case s.mayPassForGitFolder(repo.Common):
			s.warn("%s points to a folder of the workspace that is in no .git, so --git commit does not cover it", repo.DotGit())
		default:
			return s.allowCommits(repo, nested)
		}
	}
	s.guard(repo.Common, gitData)
	return nil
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

// guardLinkedControls protects the hooks and config that symlinks keep outside a git folder.
func (s *Survey) guardLinkedControls(dir string) {
	for _, name := range gitControls {
		s.guardTarget(dir + "/" + name)
	}
	hooks := dir + "/hooks"
	entries, err := hostpath.ReadDir(hooks, gitrepo.MaxEntries)
	if err == unix.ELOOP {
		hooks = s.guardTarget(hooks)
		entries, _ = hostpath.ReadDir(hooks, gitrepo.MaxEntries)
	}
	for _, hook := range entries {
		if hook.Type() == fs.ModeSymlink {
			s.guardTarget(hooks + "/" + hook.Name())
		}
	}
}

// guardTarget protects what name leads to, if it is a symlink, and returns that.
func (s *Survey) guardTarget(name string) string {
	target, err := os.Readlink(name)
	if err != nil {
		return ""
	}
	if !path.IsAbs(target) {
		target = path.Dir(name) + "/" + target
	}
	return s.guard(target, gitControl).Path
}

func (s *Survey) allowCommits(repo gitrepo.Repo, nested gitrepo.Nested) error {
	if !s.Writable(repo.Common) {
		s.imply(repo.Common, plan.Write)
		s.grants = append(s.grants, grant{Entry: hostpath.Entry{Path: repo.Common}, writable: true})
	}
	s.Committable = append(s.Committable, repo)
	for _, dir := range nested.Closed {
		s.warn("%s cannot be searched, so all of it is protected", dir)
		s.guard(dir, gitControl)
	}
	withHooks := append([]string{repo.Common}, nested.Modules...)
	for _, dir := range slices.Concat(withHooks, nested.Worktrees) {
		for _, name := range gitControls {
			s.guard(dir+"/"+name, gitControl)
		}
	}
	for _, dir := range withHooks {
		if err := s.guardEvenIfAbsent(dir+"/hooks", gitControl); err != nil {
			return err
		}
	}
	return nil
}

// imply shows a folder that git needs, where the profile would not.
func (s *Survey) imply(dir string, access plan.Access) {
	if s.shownAs == nil || !plan.Within(dir, s.Workspace) {
		s.add(plan.Rule{Source: dir, Access: access, IsDir: true, Force: plan.Imply, Rank: plan.BuiltIn, Why: gitData.Why})
	}
}
