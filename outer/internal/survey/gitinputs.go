//go:build linux

package survey

import (
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
	"github.com/airlock/airlock/outer/internal/survey/git"
)

// guardGitInputs protects all that git reads in the repositories that were found.
func (s *surveyor) guardGitInputs() error {
	f := s.finder()
	f.FindUserConfig()
	done := map[string]bool{}
	for _, repo := range f.Repos {
		if s.out.Unguarded.known = append(s.out.Unguarded.known, repo.Top); done[repo.Common] {
			continue
		}
		done[repo.Common] = true
		if err := s.guardGitFolder(repo); err != nil {
			return err
		}
	}
	for _, w := range f.Doubtful {
		s.scope.notify("%s is a worktree that a command has made, and its .git is no longer git's pointer; check it before you run git there, and if it is yours, remove %s", w.Top, w.Dir)
	}
	seen := map[git.Input]bool{}
	for _, dir := range f.CheckedOut {
		s.out.Git.Submodules[dir] = true
	}
	for _, input := range f.Inputs {
		if seen[input] {
			continue
		}
		seen[input] = true
		if err := s.guardGitInput(input); err != nil {
			return err
		}
	}
	if s.policy.Git != policy.GitCommit || s.hasGate() { // Else the audit tells what the command itself has set up.
		s.out.Unguarded.newGitInputs = s.newGitInputs()
	}
	return f.Look.Err()
}

func (s *surveyor) guardGitFolder(repo git.Repo) error {
	switch {
	case s.opensGitFolder(repo.Common):
		return nil // --write .git opens everything.
	case s.policy.Git != policy.GitCommit || !s.scope.Trust.Writable(repo.Common):
		s.guardTarget(repo.Common, gitData)
		return s.offerLFS(repo.Common)
	}
	nested := s.git.Nested(repo.Common)
	for _, dir := range nested.Closed {
		s.warn("%s cannot be searched, so all of it is protected", dir)
		s.guardTarget(dir, gitControl)
	}
	if s.hasGate() {
		s.guardTarget(repo.Common, s.gated(gitData, repo.Common, plan.GateGitFolder))
		return nil
	}
	withHooks := append([]string{repo.Common}, nested.Modules...)
	for _, dir := range slices.Concat(withHooks, nested.Worktrees) {
		for _, name := range git.Controls() {
			s.guardTarget(dir+"/"+name, gitControl)
		}
	}
	for _, dir := range withHooks {
		if err := s.reserve(s.guardTarget(dir+"/hooks", gitControl), gitControl); err != nil {
			return err
		}
	}
	return nil
}

func (s *surveyor) guardGitInput(input git.Input) error {
	rule, reserve := gitControl, true
	if input.Setting != "" {
		rule.Origin.Name = "git's " + input.Setting
	}
	switch input.Kind {
	case git.Pointer:
		reserve = false
	case git.GitFolder:
	case git.Data:
		rule = gitData
		rule.Placeholder = plan.EmptyFolder
	case git.File:
		rule.Placeholder = plan.CommentFile
	case git.HookFolder:
		rule.Placeholder = plan.IgnoredFolder
	case git.Submodule:
		rule.Origin.Name = "a submodule that is not checked out"
		rule = s.gated(rule, input.Path, plan.GateSubmodule)
	case git.Remote:
		return s.guardGitRemote(input, rule)
	case git.Program, git.PossibleProgram:
		return s.guardGitProgram(input, rule)
	}

	entry, err := hostfs.Lookup(input.Path)
	if err == nil && !s.scope.Trust.Writable(entry.Path) && len(entry.Links) == 0 {
		return nil
	}
	// Under --git commit, a git folder's own guards are narrower than these.
	isOpen := s.policy.Git == policy.GitCommit && (input.Kind == git.Data || input.Kind == git.Pointer && entry.IsDir() && !placeholder.Is(entry) && len(entry.Links) > 0)
	if !isOpen {
		if input.Kind == git.Pointer && entry.IsDir() && len(entry.Links) > 0 {
			rule = gitData
		}
		entry = s.guardTarget(input.Path, rule)
	}
	s.holdLinks(entry)
	if isOpen || !reserve && len(entry.Links) == 0 {
		return nil
	}
	return s.reserve(entry, rule)
}

// holdLinks keeps the symlinks on the way to entry from being swapped.
func (s *surveyor) holdLinks(entry hostfs.Entry) {
	for _, link := range entry.Links {
		if s.scope.Trust.Writable(link) {
			s.add(plan.Rule{Source: link, IsLink: true, Access: plan.Read, Effect: plan.Guard, Rank: plan.BuiltIn, Origin: gitControl.Origin})
		}
	}
}

// guardGitRemote keeps a repository from appearing where git would push. A folder
// that is there has inputs of its own.
func (s *surveyor) guardGitRemote(input git.Input, rule plan.Rule) error {
	entry := s.git.Look.Lookup(input.Path)
	if s.holdLinks(entry); entry.IsDir() && !placeholder.Is(entry) {
		return nil
	}
	rule.Placeholder = plan.IgnoredFolder
	return s.reserve(s.guardTarget(input.Path, rule), rule)
}

// newGitInputs returns a function that names what git has come to read since
// the survey, as after `git config` on the host, and that commands could write.
func (s *surveyor) newGitInputs() func() []string {
	last := s.git
	return func() (names []string) {
		if !last.Stale() {
			return nil
		}
		next := s.laterFinder()
		for _, repo := range last.Repos {
			next.Enter(repo.Top)
		}
		for _, input := range next.Inputs {
			entry := next.Look.Lookup(input.Path)
			if entry.Exists && input.Kind != git.Remote && !slices.Contains(last.Inputs, input) && s.out.Plan.CanWrite(entry.Path) {
				names = append(names, entry.Path)
			}
		}
		for _, repo := range next.Repos {
			if !slices.ContainsFunc(last.Repos, func(old git.Repo) bool { return old.Dir == repo.Dir }) && s.out.Plan.CanWrite(repo.Dir) {
				names = append(names, repo.Dir)
			}
		}
		last = next
		return names
	}
}

// guardGitProgram holds no symlink in place and reserves little, since a program
// is often part of what a build removes and makes again, as in .venv/bin.
func (s *surveyor) guardGitProgram(input git.Input, rule plan.Rule) error {
	entry, err := hostfs.Lookup(input.Path)
	if err == unix.ENAMETOOLONG || err == nil && entry.IsDir() || !s.scope.Trust.Writable(entry.Path) && !slices.ContainsFunc(entry.Links, s.scope.Trust.Writable) {
		return nil
	}
	rule.Placeholder = plan.CommentFile
	entry = s.guardTarget(input.Path, rule)
	if len(entry.Links) == 0 && input.Kind == git.Program && s.look.Lstat(path.Dir(entry.Path)).IsDir() {
		return s.reserve(entry, rule)
	} else if len(entry.Links) > 0 || !entry.Exists {
		s.out.Unguarded.addName(input.Path, entry, "which git runs for its "+input.Setting)
	}
	return nil
}
