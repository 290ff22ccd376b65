//go:build linux

package survey

import (
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
	"github.com/airlock/airlock/outer/internal/survey/git"
	"github.com/airlock/airlock/outer/internal/trust"
)

var (
	gitData    = plan.Rule{Access: plan.Read, Origin: plan.Origin{Name: "git's own data", Git: true}}
	gitControl = plan.Rule{Access: plan.Read, Origin: plan.Origin{Name: "git's hooks and config"}, Placeholder: plan.EmptyFolder}
)

func (s *surveyor) finder() *git.Finder {
	if s.git == nil {
		s.git = s.newFinder(s.coverClosed)
	}
	return s.git
}

func (s *surveyor) newFinder(outOfReach func(string) bool) *git.Finder {
	return &git.Finder{
		Look: &hostfs.Reader{OutOfReach: outOfReach},
		Env:  s.scope.caller.Env, Homes: s.scope.homes, HomeOf: func(user string) string { return s.scope.accountHome(nameField, user) },
		Memo:     git.Memo{Dir: s.options.State.Git(), ReadOnly: !s.options.Remember},
		Writable: func(name string) bool { return s.scope.Trust.Writable(name) }, Granted: s.opensGitFolder, MayLeave: s.mayLeaveToGate,
	}
}

// laterFinder is for use during the run. It leaves the worktrees that commands have made since the survey to the gate's audit.
func (s *surveyor) laterFinder() *git.Finder {
	f := s.newFinder(func(string) bool { return true })
	f.MayLeave = func(top string, _ bool) bool { return s.mayLeaveToGate(top, s.out.Git.Guarded[top]) }
	return f
}

// opensGitFolder reports whether the caller has granted this very git folder, or the .git that has it among its submodules.
// That a bare repository is the workspace does not say so.
func (s *surveyor) opensGitFolder(canonical string) bool {
	return slices.ContainsFunc(s.scope.grants, func(g grant) bool {
		return g.writable && !g.isWorkspace && !g.implied && (g.Path == canonical || g.Path == git.HolderOf(canonical))
	})
}

// coverClosed protects the whole of a folder that cannot be searched, which
// leaves nothing in it to look for. A file that a sandbox has closed is a refusal.
func (s *surveyor) coverClosed(name string) (covered bool) {
	if !s.scope.canUnlock(name) {
		return true
	}
	entry := s.guardTarget(name, gitControl)
	return entry.IsDir()
}

// guardRepositories finds the repositories at, directly under and above root.
func (s *surveyor) guardRepositories(root grant) error {
	tops, err := reposIn(root.Path)
	if err != nil {
		return err
	}
	f := s.finder()
	own := f.Enter(root.Path)
	for dir := root.Path; dir != "/"; {
		dir = path.Dir(dir)
		repo := f.Enter(dir)
		if repo.Dir == "" || !root.isWorkspace || own.Dir != "" && !own.Bare() { // A command can make the workspace look bare.
			continue
		}
		if err := s.keepFromShadowing(repo); err != nil {
			return err
		} else if own.Dir == "" {
			own = repo
		}
	}
	// Strict shows nothing above the workspace, and a /tmp/.git must not undo the private /tmp.
	if own.Top == root.Path || !s.strict() && own.Top != "/tmp" && !own.Bare() {
		if own.Top != root.Path && own.Dir != "" {
			s.showEnclosing(own)
		}
		s.offerRepository(own)
		s.offerAgentWorktrees(root, own)
	}
	for _, top := range tops {
		s.offerRepository(f.Enter(top))
	}
	if s.scope.Trust.Writable(root.Path) && !s.scope.grantsWrite(root.Path+"/.git") {
		s.out.Unguarded.roots = append(s.out.Unguarded.roots, root.Path)
	}
	return f.Look.Err()
}

// keepFromShadowing keeps the workspace from getting a .git of its own, which
// git would take in place of the repository's. A home that is a repository for
// its dotfiles does not count: every new project starts below it.
func (s *surveyor) keepFromShadowing(repo git.Repo) error {
	dotGit := s.scope.workspace + "/.git"
	if s.scope.holdsHome(repo.Top) || repo.Top == "/tmp" || s.scope.grantsWrite(dotGit) {
		return nil
	}
	rule := gitControl
	rule.Origin.Name = "it would shadow the repository " + repo.Top
	// Many tools take any .git for the top of the repository, unless it leads nowhere.
	entry := s.look.Lstat(dotGit)
	absent := !entry.Exists || entry.IsLink() && placeholder.Is(entry)
	if absent && s.scope.Trust.Writable(dotGit) && unix.Access(s.scope.workspace, unix.W_OK) == nil && s.hasMounter() {
		rule.Source, rule.IsLink, rule.Placeholder, rule.Effect, rule.Rank = dotGit, true, plan.DanglingLink, plan.Guard, plan.Caller
		s.add(rule)
		return nil
	}
	return s.guardEvenIfAbsent(dotGit, rule)
}

// hasMounter is false where only bubblewrap itself may use a user namespace.
func (s *surveyor) hasMounter() bool {
	setting := func(name string) string {
		value, _ := os.ReadFile(name) // Most kernels lack these.
		return strings.TrimSpace(string(value))
	}
	restricted := setting("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1" && !strings.HasPrefix(setting("/proc/self/attr/current"), "airlock")
	return !s.options.NoMounter && !restricted && setting("/proc/sys/kernel/unprivileged_userns_clone") != "0"
}

// trusts reports whether a grant may follow from the repository's pointers.
// What a sandbox could have made cannot vouch for a folder outside its reach.
func (s *surveyor) trusts(repo git.Repo) bool {
	if !repo.Proven || s.scope.Trust.FirstLink(trust.Granted|trust.Recorded, repo.Links) != "" || s.scope.Trust.Is(trust.Granted, repo.Dir) && !s.scope.Trust.Is(trust.Granted, repo.Common) {
		return false
	}
	if repo.Back == "" || s.scope.Trust.Is(trust.Granted, repo.Common) {
		return true
	}
	// Two sandboxes could each have written one end, to join their folders.
	roots := s.scope.Trust.RecordedAbove(repo.DotGit())
	return len(roots) == 0 || slices.ContainsFunc(roots, func(root string) bool { return plan.Within(repo.Common, root) }) ||
		len(s.scope.Trust.RecordedAbove(repo.Back)) == 0
}

// offerRepository shows the git folder of a repository that the command is to
// work in, and under --git commit lets it be written. These are the only grants
// that follow from git's files.
func (s *surveyor) offerRepository(repo git.Repo) {
	if repo.Dir == "" {
		return
	}
	trusted := s.trusts(repo)
	if trusted && repo.Dir != repo.DotGit() && !repo.Bare() {
		s.addImplied(repo.Common, plan.Read)
	}
	switch {
	case s.policy.Git != policy.GitCommit, s.opensGitFolder(repo.Common):
		return
	case s.scope.Trust.Writable(repo.Common): // It needs no grant.
	case !trusted:
		s.scope.notify("%s leads to %s by a symlink or a pointer that a sandbox could have made, so --git commit does not cover it; check it, and grant it with --write", repo.DotGit(), repo.Common)
		return
	case s.mayPassForGitFolder(repo.Common):
		s.scope.notify("%s points to a folder of the workspace that is in no .git, so --git commit does not cover it", repo.DotGit())
		return
	default:
		s.addImplied(repo.Common, plan.Write)
		s.scope.addGrant(grant{Entry: s.look.Lstat(repo.Common), writable: true, implied: true})
	}
	if !slices.ContainsFunc(s.out.Git.Committable, func(other git.Repo) bool { return other.Dir == repo.Dir }) {
		s.out.Git.Committable = append(s.out.Git.Committable, repo)
	}
}

// mayPassForGitFolder reports whether dir could be any folder of the project,
// which an earlier sandbox has furnished with a config.
func (s *surveyor) mayPassForGitFolder(dir string) bool {
	for above := dir; above != "/" && s.scope.Trust.Is(trust.Granted, above); above = path.Dir(above) {
		if path.Base(above) == ".git" {
			return false
		}
	}
	return s.scope.Trust.Is(trust.Granted, dir)
}

// addImplied shows a folder that git needs, where the profile would not.
func (s *surveyor) addImplied(dir string, access plan.Access) {
	if s.scope.workspaceMount == nil || !plan.Within(dir, s.scope.workspace) {
		s.add(plan.Rule{Source: dir, Access: access, IsDir: true, Effect: plan.Imply, Rank: plan.BuiltIn, Origin: gitData.Origin})
	}
}

// UserGitSetting returns a value from the user's git config. The key is in lower case.
func (s *Survey) UserGitSetting(key string) (string, error) {
	finder := git.Finder{Look: new(hostfs.Reader), Env: s.Caller.Env, Homes: []string{s.Caller.Home()}}
	return finder.UserSetting(key), finder.Look.Err()
}
