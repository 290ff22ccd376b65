//go:build linux

package survey

import (
	"path"
	"slices"

	"github.com/airlock/airlock/outer/internal/gitrepo"
	"github.com/airlock/airlock/outer/internal/hostpath"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
)

// gitControls are the files in a git folder that decide what git runs or reads.
var gitControls = []string{"config", "config.worktree", "commondir", "gitdir", "objects/info/alternates"}

var (
	gitData    = plan.Rule{Access: plan.Read, Why: plan.Why{Name: "git's own data", Git: true}}
	gitControl = plan.Rule{Access: plan.Read, Why: plan.Why{Name: "git's hooks and config"}}
)

// guardRepositories protects the repositories at and directly under root, and
// for the workspace the one that it lies in.
func (s *Survey) guardRepositories(root string, workspace bool) error {
	children, err := reposIn(root)
	if err != nil {
		return err
	}
	repo, found := gitrepo.At(root)
	if !found && workspace && !s.strict() {
		// A /tmp/.git must not undo the private /tmp.
		if repo, found = gitrepo.Enclosing(root); found && repo.Proven && repo.Top != "/tmp" {
			s.imply(repo.Top, plan.Read)
		}
	}
	if found && repo.Top != "/tmp" || repo.Top == root {
		s.guardRepository(repo)
	}
	for _, child := range children {
		repo, _ := gitrepo.At(child)
		s.guardRepository(repo)
	}
	return nil
}

func (s *Survey) guardRepository(repo gitrepo.Repo) {
	// The folder that a sandbox made cannot vouch for one outside its reach.
	proven := repo.Proven && !slices.ContainsFunc(repo.Links, s.Hostile) && (!s.Hostile(repo.Dir) || s.Hostile(repo.Common))
	commit := s.Policy.Git == policy.GitCommit
	if commit && !proven && repo.Dir != "" {
		s.warn("%s points to a git folder that does not point back, so --git commit does not cover it", repo.DotGit())
	}
	if repo.Dir != repo.DotGit() {
		s.guard(repo.DotGit(), gitControl)
	}
	if repo.Dir == "" {
		return
	}

	for _, module := range gitrepo.Modules(repo.Dir) {
		if top := gitrepo.WorkingTree(module); top != "" && s.Writable(top) {
			s.guard(path.Join(top, ".git"), gitControl)
		}
	}
	if proven && repo.Dir != repo.DotGit() {
		s.imply(repo.Common, plan.Read)
	}
	switch {
	case slices.ContainsFunc(s.grants, func(g grant) bool { return g.writable && g.Exists && g.Path == repo.Common }):
		// --write .git opens everything.
	case commit && proven:
		s.allowCommits(repo)
	default:
		s.guard(repo.Common, gitData)
	}
}

func (s *Survey) allowCommits(repo gitrepo.Repo) {
	if !s.Writable(repo.Common) {
		s.imply(repo.Common, plan.Write)
		s.grants = append(s.grants, grant{Entry: hostpath.Entry{Path: repo.Common}, writable: true})
	}
	s.Committable = append(s.Committable, repo)
	trees := append(gitrepo.Worktrees(repo.Common), repo.Common)
	withHooks := []string{repo.Common}
	for _, dir := range trees {
		withHooks = append(withHooks, gitrepo.Modules(dir)...)
	}
	for _, dir := range withHooks {
		s.guardEvenIfAbsent(dir+"/hooks", gitControl)
	}
	for _, dir := range append(trees, withHooks[1:]...) {
		for _, name := range gitControls {
			s.guard(dir+"/"+name, gitControl)
		}
	}
}

// imply shows a folder that git needs, where the profile would not.
func (s *Survey) imply(dir string, access plan.Access) {
	if s.shownAs == nil || !plan.Within(dir, s.Workspace) {
		s.add(plan.Rule{Source: dir, Access: access, IsDir: true, Force: plan.Imply, Rank: plan.BuiltIn, Why: gitData.Why})
	}
}
