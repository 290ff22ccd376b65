//go:build linux

package survey

import (
	"maps"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
	"github.com/airlock/airlock/outer/internal/survey/git"
)

// Git is what a sandbox needs to know of the repositories while it runs.
type Git struct {
	// Committable are those that --git commit is for.
	Committable []git.Repo
	// Submodules are the folders of those that are checked out.
	Submodules map[string]bool

	// HasGate says that --git commit is enforced by the gate. The rest is for that.
	HasGate bool
	Gated   []Gated
	// Guarded are the working trees and git folders that the plan protects, and Tops the former by the latter.
	Guarded map[string]bool
	Tops    map[string][]string
	// Made has the worktrees that commands have made, by their data. They have no guards, so that git can remove them.
	Made map[string]git.Left
	// NewFinder is for reading git's settings as they are by then.
	NewFinder func() *git.Finder
	// HasReadOnlyFiles says that a checkout may meet a file that it cannot write.
	HasReadOnlyFiles bool
}

func newGit() *Git {
	return &Git{Submodules: map[string]bool{}, Guarded: map[string]bool{}, Tops: map[string][]string{}, Made: map[string]git.Left{}}
}

// Gated is a folder that the gate serves.
type Gated struct {
	Path       string
	IsWorktree bool
	// Super is the common folder of the repository that such a worktree is a submodule of.
	Super string
	// Granted is what other rules say about names in it.
	Granted map[string]plan.Access
}

// CheckFUSE says why this user cannot have the gate, if the device is the cause.
func CheckFUSE() error {
	const device = "/dev/fuse"
	fd, err := unix.Open(device, unix.O_RDWR|unix.O_CLOEXEC, 0) // Its mode does not tell what a mount or a cgroup forbids.
	if err != nil {
		return &os.PathError{Op: "cannot open", Path: device, Err: err}
	}
	hostfs.Close(fd)
	return nil
}

func (s *surveyor) hasGate() bool {
	return s.policy.Git == policy.GitCommit && s.options.Delegate && s.options.NoGate == ""
}

// gated makes a guard's rule that of the gate, if the name is a plain folder or absent.
func (s *surveyor) gated(rule plan.Rule, name string, kind plan.Gate) plan.Rule {
	if !s.hasGate() {
		return rule
	}
	entry, err := hostfs.Lookup(name)
	// The gate writes with this process's rights, and root's reach further than a command's.
	if err == nil && len(entry.Links) == 0 && (!entry.Exists || entry.IsDir() && (entry.Mine() || os.Geteuid() != 0)) {
		rule.Gate = kind
	}
	return rule
}

// mayLeaveToGate reports whether a worktree that a command has made can do without guards.
func (s *surveyor) mayLeaveToGate(top string, namesCode bool) bool {
	isRoot := func(g grant) bool { return !g.implied && plan.Within(g.Path, top) }
	return s.hasGate() && !namesCode && !slices.ContainsFunc(s.scope.grants, isRoot)
}

// agentWorktreeFolder is the one place among the read-only settings in which agents keep their worktrees.
const agentWorktreeFolder = "/.claude/worktrees"

var agentWorktrees = plan.Origin{Name: "agents' worktrees, for --git commit"}

func (s *surveyor) offerAgentWorktrees(root grant, repo git.Repo) {
	if s.policy.Git != policy.GitCommit || repo.Dir == "" || repo.Bare() || !s.scope.Trust.Writable(root.Path) || root.dest != root.Path || s.scope.workspaceMount != nil {
		return
	}
	dir := root.Path + agentWorktreeFolder
	settings := path.Dir(dir)
	guarded := s.look.Lstat(settings).IsDir() || s.userHas(path.Base(settings)) && placeholder.Filled(root.Path)
	if !guarded || slices.Contains(s.scope.canonical.Read, settings) || slices.Contains(s.scope.canonical.Read, dir) {
		return
	}
	entry, err := hostfs.Lookup(dir)
	if err == nil && len(entry.Links) == 0 && (entry.IsDir() || !entry.Exists && canMakeIn(nearestParent(dir))) {
		s.add(plan.Rule{Source: dir, IsDir: true, Effect: plan.Imply, Rank: plan.Exception, Origin: agentWorktrees})
	}
}

func canMakeIn(dir hostfs.Entry) bool {
	return dir.IsDir() && unix.Access(dir.Path, unix.W_OK|unix.X_OK) == nil
}

// findGated lists what the plan leaves to the gate.
func (s *surveyor) findGated() error {
	out := s.out.Git
	if out.HasGate = s.hasGate(); !out.HasGate {
		return nil
	}
	out.NewFinder = s.laterFinder
	if err := s.guardLeftWorktrees(); err != nil {
		return err
	}
	mounts := map[string]*plan.Mount{}
	granted := map[string]map[string]plan.Access{}
	for _, m := range s.out.Plan.Mounts {
		if m.Gate != plan.NoGate && !m.BehindGate() && mounts[m.Source] == nil {
			mounts[m.Source], granted[m.Source] = m, map[string]plan.Access{}
			out.Gated = append(out.Gated, Gated{Path: m.Source, IsWorktree: m.Gate == plan.GateSubmodule, Super: s.git.Supers[m.Source], Granted: granted[m.Source]})
		}
		out.HasReadOnlyFiles = out.HasReadOnlyFiles || m.Protects() && m.Access == plan.Read && m.Gate == plan.NoGate && path.Base(m.Dest) != ".git"
	}
	for _, rule := range s.rules {
		if rule.Kind != plan.Bind || rule.Gate != plan.NoGate || rule.Effect == plan.Imply || rule.Source != rule.Dest {
			continue
		}
		for dir := path.Dir(rule.Source); dir != "/" && dir != "."; dir = path.Dir(dir) {
			if m := mounts[dir]; m != nil {
				granted[dir][rule.Source[len(dir)+1:]] = s.out.Plan.At(plan.Rebase(rule.Source, dir, m.Dest)).Access
			}
		}
	}
	for _, repo := range s.git.Repos {
		if out.Guarded[repo.Top], out.Guarded[repo.Dir] = true, true; !repo.Bare() {
			out.Tops[repo.Dir] = append(out.Tops[repo.Dir], repo.Top)
		}
	}
	return nil
}

// guardLeftWorktrees protects those whose repository has no gate after all.
func (s *surveyor) guardLeftWorktrees() error {
	known := len(s.rules)
	for _, top := range slices.Sorted(maps.Keys(s.git.Left)) {
		if left := s.git.Left[top]; s.isGated(left.Dir()) {
			s.out.Git.Made[left.Dir()] = left
		} else {
			s.guardTarget(top, gitControl)
		}
	}
	if len(s.rules) > known {
		return s.buildPlan()
	}
	return nil
}

func (s *surveyor) isGated(hostPath string) bool {
	p := s.out.Plan
	if rule := p.At(hostPath); rule.Shows(hostPath) && rule.Access <= plan.Read && rule.Gate != plan.NoGate {
		return true // The usual case, without a search.
	}
	return slices.ContainsFunc(p.ReadableAt(hostPath), func(dest string) bool { return p.At(dest).Gate != plan.NoGate })
}
