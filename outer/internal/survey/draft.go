//go:build linux

package survey

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"

	"github.com/airlock/airlock/outer/internal/draft"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/survey/git"
	"github.com/airlock/airlock/outer/internal/survey/glob"
	"github.com/airlock/airlock/shared/fault"
)

// Under a draft the mounter covers the workspace with an overlay before bubblewrap starts, so
// the plan's rules about the workspace come to mean the draft. Most guards are then
// needless, since what they protect is withheld when the draft is applied.

// Drafted is what a sandbox needs to know of its draft. The folders that it covers are in the Plan.
type Drafted struct {
	// Reserved are absent paths that --read names. They get no placeholder, and are withheld instead.
	Reserved []string
	// Indexes are those of the repositories that commands can change.
	Indexes []string
	// Direct are the writable grants that it does not cover.
	Direct []string
}

// Workspace returns the canonical workspace, or says why it can have no draft.
func (t *Scope) Workspace() (string, error) {
	if t.unfit != "" {
		return t.workspace, fault.New(fault.PolicyInvalid, "%s, so it has no drafts", t.unfit).WithHint("choose a workspace with --workspace")
	}
	return t.workspace, nil
}

// findDrafted lists the folders that the draft covers: its own, and each git folder elsewhere that --git commit is for.
func (s *surveyor) findDrafted() error {
	d := s.options.Draft
	if d == nil {
		return nil
	}
	for _, root := range d.Roots {
		s.drafted = append(s.drafted, string(root))
	}
	out := new(Drafted)
	for _, repo := range s.out.Git.Committable {
		if s.inDraft(repo.Top) || plan.Within(s.scope.workspace, repo.Top) {
			if out.Indexes = append(out.Indexes, repo.Dir+"/index"); !s.inDraft(repo.Common) {
				s.drafted = append(s.drafted, repo.Common)
			}
		}
	}
	for _, g := range s.scope.grants {
		if g.writable && !g.implied && !s.inDraft(g.Path) && !slices.Contains(out.Direct, g.Path) {
			out.Direct = append(out.Direct, g.Path)
		}
	}
	// What the host has there is not the commands' work.
	s.out.Git.Committable = slices.DeleteFunc(s.out.Git.Committable, func(repo git.Repo) bool { return s.inDraft(repo.Common) })
	s.out.Unguarded.leaveOut(s.inDraft)
	maps.DeleteFunc(s.out.Reserved, func(name string, _ plan.Placeholder) bool { return s.inDraft(name) })
	for _, name := range s.scope.canonical.Read {
		if s.inDraft(name) && !glob.HasMeta(name) && !s.look.Lstat(name).Exists {
			out.Reserved = append(out.Reserved, name)
		}
	}
	s.out.Drafted = out
	return s.hideInDraft()
}

func (s *surveyor) inDraft(hostPath string) bool {
	return slices.ContainsFunc(s.drafted, func(root string) bool { return plan.Within(hostPath, root) })
}

// hideInDraft adds what --hide names or matches in the draft alone. An earlier run may have copied a secret there.
func (s *surveyor) hideInDraft() error {
	names := slices.DeleteFunc(slices.Clone(s.scope.canonical.Hide), func(name string) bool { return !s.inDraft(name) })
	for _, part := range s.options.Draft.Parts {
		if len(s.hideGlobs) == 0 {
			break
		}
		matches, err := glob.FindInCopy(s.ctx, s.hideGlobs, part.Host.Path, part.Upper.Path)
		if err != nil {
			return err
		}
		for _, match := range matches {
			if match.Whole || !s.exempt(match.Path) {
				names = append(names, match.Path)
			}
		}
	}
	for _, name := range names {
		s.add(plan.Rule{Source: name, Access: plan.Hide, Effect: plan.Guard, Rank: plan.Caller, Origin: plan.Origin{Name: "--hide"}})
	}
	return nil
}

// inView describes what commands will find at a host path that the draft covers, and says if that is the host's own.
func (s *surveyor) inView(hostPath string) (_ draft.Stat, isHosts bool) {
	part, name := s.options.Draft.PartAt(hostPath)
	if part == nil { // This is its first run.
		entry := s.look.Lookup(hostPath)
		if len(entry.Links) > 0 {
			entry = hostfs.Entry{}
		}
		return draft.Stat{Mode: entry.Mode}, true
	}
	tree, err := part.Source(name)
	var st draft.Stat
	if err == nil && tree != nil {
		st, err = tree.Lstat(name)
	}
	s.look.Fail(hostPath, err)
	return st, tree == part.Host
}

// fitToDraft returns the rules as they apply to what the draft shows.
func (s *surveyor) fitToDraft() (fitted []plan.Rule, _ error) {
	if s.drafted == nil {
		return s.rules, nil
	}
	for _, rule := range s.rules {
		if rule.Kind != plan.Bind || !s.inDraft(rule.Source) {
			fitted = append(fitted, rule)
			continue
		}
		isGitData := rule.Origin.Git && rule.Gate == plan.NoGate
		if rule.IsLink || rule.Effect == plan.Guard && rule.Access == plan.Read && rule.Rank == plan.BuiltIn && !isGitData && rule.Origin != ownFile.Origin {
			continue
		}
		switch st, isHosts := s.inView(rule.Source); {
		case rule.Rank == plan.Exception && rule.Effect == plan.Grant && (!isHosts || st.IsSpecial()):
			return nil, fault.New(fault.FeatureUnavailable, "the host's own %s cannot be reached through the draft", rule.Source).WithHint("move it out of the workspace")
		case st.Exists() && !st.IsLink():
			rule.IsDir = st.IsDir()
			fitted = append(fitted, rule)
		case rule.Effect == plan.Grant && rule.Dest != rule.Source:
			return nil, fault.New(fault.PathVanished, "the draft has removed %s, which is to be shown at %s", rule.Source, rule.Dest).WithHint("take it out of the policy, or make it again in the draft")
		}
	}
	return fitted, nil
}

// checkDraftMountPoint stands in for a placeholder, which would be a change in the draft.
func (s *surveyor) checkDraftMountPoint(m *plan.Mount, point string) error {
	if st, _ := s.inView(point); st.Exists() && !st.IsLink() && st.IsDir() == m.IsDir {
		return nil
	}
	return fault.New(fault.PolicyInvalid, "cannot mount at %s: the draft has nothing of that type there, and gets no placeholder", m.Dest).
		WithHint("make it in the workspace first, or choose another destination")
}

// checkDraft says why this host cannot put an overlay on the draft's folders.
func (s *surveyor) checkDraft() error {
	for _, root := range s.drafted {
		if err := cmp.Or(s.checkDraftStore(root), s.checkDraftRoot(root)); err != nil {
			return err
		}
	}
	return nil
}

func noDraft(format string, args ...any) *fault.Error {
	return fault.New(fault.FeatureUnavailable, "a draft needs an overlay, and %s", fmt.Sprintf(format, args...))
}

func (s *surveyor) checkDraftStore(root string) error {
	store := s.options.Draft.Store().Dir
	switch filesystem := mountAt(s.mounts, store).Type; {
	case plan.Within(store, root), plan.Within(string(s.options.State), root):
		return noDraft("%s holds Airlock's own files, in which the overlay keeps its writes", root).
			WithHint("choose a narrower workspace, or set XDG_STATE_HOME and XDG_CACHE_HOME to folders outside it")
	case isUnfit(filesystem):
		return noDraft("%s is on %s, which cannot keep its writes", path.Dir(path.Dir(store)), filesystem).
			WithHint("set XDG_STATE_HOME to a folder on a local disk, or in a container on a volume")
	default:
		return nil
	}
}

func (s *surveyor) checkDraftRoot(root string) error {
	if entry := s.look.Lstat(root); !entry.Mine() || int(entry.Group) != os.Getegid() {
		return noDraft("that can copy only files of your own user and primary group, which %s is not", root).WithHint("run as its owner, and with `newgrp` in its group")
	}
	for _, m := range s.mounts {
		if m.Point != root && plan.Within(m.Point, root) {
			return noDraft("one on %s can have no mount below it, as %s is", root, m.Point).WithHint("unmount that, or choose a workspace beside it")
		}
	}
	// There the kernel looks names up again, and drops a mask whose file the host has replaced.
	if filesystem := mountAt(s.mounts, root).Type; isUnfit(filesystem) && filesystem != "overlay" {
		for _, m := range s.out.Plan.Mounts {
			if m.IsMask() && plan.Within(m.Source, root) {
				return noDraft("on %s that cannot keep %s hidden", filesystem, m.Source).WithHint("move that file out of the workspace")
			}
		}
	}
	return nil
}
