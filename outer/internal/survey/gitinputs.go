//go:build linux

package survey

import (
	"path"
	"slices"

	"github.com/airlock/airlock/outer/internal/gitrepo"
	"github.com/airlock/airlock/outer/internal/hostpath"
	"github.com/airlock/airlock/outer/internal/placeholder"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
)

// guardGitInputs protects all that git reads in the repositories that were found.
func (s *Survey) guardGitInputs() error {
	f := s.finder()
	f.FindUserConfig()
	done := map[string]bool{}
	for _, repo := range f.Repos {
		if s.watched.known = append(s.watched.known, repo.Top); done[repo.Common] {
			continue
		}
		done[repo.Common] = true
		if err := s.guardGitFolder(repo); err != nil {
			return err
		}
	}
	seen := map[gitrepo.Input]bool{}
	for _, input := range f.Inputs {
		if seen[input] {
			continue
		}
		seen[input] = true
		if err := s.guardGitInput(input); err != nil {
			return err
		}
	}
	return f.Look.Err()
}

func (s *Survey) guardGitFolder(repo gitrepo.Repo) error {
	switch {
	case s.opensGitFolder(repo.Common):
		return nil // --write .git opens everything.
	case s.Policy.Git != policy.GitCommit || !s.Writable(repo.Common):
		s.narrow(repo.Common, gitData)
		return s.offerLFS(repo.Common)
	}
	nested := s.git.Nested(repo.Common)
	for _, dir := range nested.Closed {
		s.warn("%s cannot be searched, so all of it is protected", dir)
		s.narrow(dir, gitControl)
	}
	withHooks := append([]string{repo.Common}, nested.Modules...)
	for _, dir := range slices.Concat(withHooks, nested.Worktrees) {
		for _, name := range gitrepo.Controls() {
			s.narrow(dir+"/"+name, gitControl)
		}
	}
	for _, dir := range withHooks {
		if err := s.reserve(s.narrow(dir+"/hooks", gitControl), gitControl); err != nil {
			return err
		}
	}
	return nil
}

func (s *Survey) guardGitInput(input gitrepo.Input) error {
	rule, reserve := gitControl, true
	if input.Key != "" {
		rule.Why.Name = "git's " + input.Key
	}
	switch input.Kind {
	case gitrepo.Pointer:
		reserve = false
	case gitrepo.GitFolder:
	case gitrepo.Data:
		rule = gitData
		rule.Placeholder = plan.EmptyFolder
	case gitrepo.File:
		rule.Placeholder = plan.CommentFile
	case gitrepo.HookFolder:
		rule.Placeholder = plan.IgnoredFolder
	case gitrepo.Submodule:
		rule.Why.Name = "a submodule that is not checked out"
	case gitrepo.Program, gitrepo.Alias:
		return s.guardGitProgram(input, rule)
	}

	entry, err := hostpath.Lookup(input.Path)
	if err == nil && !s.Writable(entry.Path) && len(entry.Links) == 0 {
		return nil
	}
	// Under --git commit, a git folder's own guards are narrower than these.
	isOpen := s.Policy.Git == policy.GitCommit && (input.Kind == gitrepo.Data || input.Kind == gitrepo.Pointer && entry.IsDir() && !placeholder.Is(entry) && len(entry.Links) > 0)
	if !isOpen {
		if input.Kind == gitrepo.Pointer && entry.IsDir() && len(entry.Links) > 0 {
			rule = gitData
		}
		entry = s.narrow(input.Path, rule)
	}
	for _, link := range entry.Links {
		if s.Writable(link) {
			s.add(plan.Rule{Source: link, IsLink: true, Access: plan.Read, Force: plan.Guard, Rank: plan.BuiltIn, Why: gitControl.Why})
		}
	}
	if isOpen || !reserve && len(entry.Links) == 0 {
		return nil
	}
	return s.reserve(entry, rule)
}

// guardGitProgram holds no symlink in place and reserves little, since a program
// is often part of what a build removes and makes again, as in .venv/bin.
func (s *Survey) guardGitProgram(input gitrepo.Input, rule plan.Rule) error {
	entry, err := hostpath.Lookup(input.Path)
	if err == nil && entry.IsDir() || !s.Writable(entry.Path) && !slices.ContainsFunc(entry.Links, s.Writable) {
		return nil
	}
	rule.Placeholder = plan.CommentFile
	entry = s.narrow(input.Path, rule)
	if len(entry.Links) == 0 && (entry.Exists || input.Kind == gitrepo.Program && s.look.Lstat(path.Dir(entry.Path)).IsDir()) {
		return s.reserve(entry, rule)
	}
	s.watched.addName(input.Path, entry, "which git runs for "+input.Key)
	return nil
}
