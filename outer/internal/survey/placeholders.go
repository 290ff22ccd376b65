//go:build linux

package survey

import (
	"path"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
	"github.com/airlock/airlock/shared/fault"
)

// makePlan builds the plan and finds each mount a mount point. Left to
// itself, bubblewrap would create what is missing and leave it on the host.
func (s *surveyor) makePlan() (err error) {
	for again := true; again && err == nil; {
		s.out.Placeholders, again, err = nil, false, s.buildPlan()
		for i := 0; i < len(s.out.Plan.Mounts) && !again && err == nil; i++ {
			again, err = s.prepareMountPoint(s.out.Plan.Mounts[i])
		}
	}
	slices.SortStableFunc(s.out.Placeholders, func(a, b placeholder.Spec) int { return strings.Compare(a.Path, b.Path) })
	s.out.Placeholders = slices.CompactFunc(s.out.Placeholders, func(a, b placeholder.Spec) bool { return a.Path == b.Path })
	return err
}

func (s *surveyor) buildPlan() error {
	rules, err := s.fitToDraft()
	if err != nil {
		return err
	}
	p := plan.Build(rules, s.drafted...)
	if s.out.Plan = p; s.options.Delegate {
		p.Delegate()
	}
	size, limit := p.Size(plan.ByBubblewrap), plan.MaxMounts
	if size <= limit {
		size, limit = p.Size(plan.ByMounter), plan.MaxDelegated
	}
	if size <= limit {
		return nil
	}
	var paths []string
	for _, m := range p.Mounts {
		paths = append(paths, m.Dest)
	}
	return s.tooManyMounts(size, limit, paths)
}

// prepareMountPoint does that for one mount, and reports whether that has changed the rules.
func (s *surveyor) prepareMountPoint(m *plan.Mount) (changed bool, err error) {
	point, onHost := m.HostMountPoint()
	if !onHost {
		return false, nil
	} else if m.OnDraft {
		return false, s.checkDraftMountPoint(m, point)
	}
	if m.IsLink {
		if link := s.look.Lstat(point); !link.Exists && m.Placeholder == plan.DanglingLink || placeholder.Is(link) {
			s.out.Placeholders = append(s.out.Placeholders, placeholder.Spec{Path: point, Kind: plan.DanglingLink})
		}
		return false, nil
	}
	entry, err := hostfs.Lookup(point)
	switch {
	case err != nil:
		return false, fault.New(fault.PolicyInvalid, "cannot mount at %s: %v", m.Dest, err).WithHint("check the permissions of its parents")
	case len(entry.Links) > 0 && m.Shows(point):
		return false, hostfs.Replaced(point)
	case len(entry.Links) > 0:
		return false, fault.New(fault.PolicyInvalid, "cannot mount at %s: %s is a symlink", m.Dest, entry.Links[0]).WithHint("remove the link, or choose another destination")
	case entry.Exists && entry.IsDir() != m.IsDir:
		return false, fault.New(fault.PolicyInvalid, "cannot mount at %s: one side is a folder and the other is not", m.Dest).WithHint("choose another destination")
	}

	var missing []placeholder.Spec
	for ; (!entry.Exists || placeholder.Is(entry)) && entry.Path != m.Parent.Source; entry = s.look.Lstat(path.Dir(entry.Path)) {
		spec := placeholder.Spec{Path: entry.Path, Kind: m.Placeholder, Parent: entry.Path != point}
		if entry.IsRegular() {
			spec.Kind = plan.CommentFile // Another run's.
		}
		missing = append(missing, spec)
	}
	needsFile := len(missing) > 0 && !m.IsDir && missing[0].Kind != plan.CommentFile
	switch {
	case len(missing) == 0:
		return false, nil
	case m.Origin == agentWorktrees && m.Shows(point):
		s.out.Placeholders = append(s.out.Placeholders, missing...)
		return false, nil
	case m.Shows(point) && (m.Parent.Access != plan.Write || needsFile):
		return false, nil // It is the state, yet to be made, or it has vanished and opening it will say so.
	case m.Parent.Access != plan.Write:
		return true, s.rebuild(entry.Path, plan.Rebase(entry.Path, m.Parent.Source, m.Parent.Dest), m.Parent.Origin)
	case needsFile:
		return false, fault.New(fault.PolicyInvalid, "cannot mount a file at %s: there is none in the writable folder to cover", m.Dest).
			WithHint("create an empty file at %s, or mount it elsewhere", point)
	default:
		s.out.Placeholders = append(s.out.Placeholders, missing...)
		return false, nil
	}
}

// rebuild replaces a read-only folder by a tmpfs that shows each of its
// entries, and so has room for one more.
func (s *surveyor) rebuild(dir, dest string, why plan.Origin) error {
	entries, err := hostfs.ReadDir(dir, plan.MaxMounts)
	if err != nil {
		return fault.New(fault.PolicyInvalid, "cannot make room for a mount in %s: %v", dest, err).WithHint("choose a destination elsewhere, such as at the top")
	}
	s.add(plan.Rule{Kind: plan.Tmpfs, Dest: dest, Access: plan.Read, IsDir: true, Rank: plan.Exception, Origin: why})
	for _, child := range entries {
		if entry := s.look.Lstat(path.Join(dir, child.Name())); entry.Exists {
			s.addEntry(entry, path.Join(dest, child.Name()), why)
		}
	}
	return nil
}
