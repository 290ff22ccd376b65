//go:build linux

package survey

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
	"github.com/airlock/airlock/outer/internal/survey/git"
	"github.com/airlock/airlock/shared/fault"
)

// ownMounts starts the destination of each mount that is Airlock's own, such as the tool caches. No grant changes those.
const ownMounts = "/dev/.airlock-"

// Widening is a grant to a running sandbox, planned and not yet made.
type Widening struct {
	// Survey is the sandbox's afterwards. Its warnings and notices are only the new ones.
	Survey *Survey
	Change *plan.Change
	// Placeholders must exist on the host before its mounts can be made.
	Placeholders []placeholder.Spec
	// Shown are the paths on a layer whose masks the grant lifts, if they have any.
	Shown []string
}

// Widen plans what the Write and Read of more add to the sandbox that s describes.
// It surveys the host as a start would, with them and without, and takes the difference.
func (s *Survey) Widen(ctx context.Context, more policy.Policy) (*Widening, error) {
	scope, err := s.given.with(more)
	if err != nil {
		return nil, err
	}
	after, err := Take(ctx, scope, s.options)
	if err != nil {
		return nil, err
	}
	before, err := Take(ctx, s.given, s.options)
	if err != nil {
		return nil, err
	}
	reads := slices.DeleteFunc(slices.Clone(after.Policy.Read[len(s.Policy.Read):]), func(name string) bool { return !path.IsAbs(name) })
	granted := slices.Concat(after.Policy.Write[len(s.Policy.Write):], reads)
	change := s.Plan.Widen(before.Plan, after.Plan, granted, func(dest string) bool { return strings.HasPrefix(dest, ownMounts) })
	if err := cmp.Or(s.refuseNarrowing(after, change, more.Read), s.checkSameBase(after), s.checkChange(after, change)); err != nil {
		return nil, err
	}
	w := s.merge(before, after, change)
	for _, dest := range slices.Concat(change.Paths, granted) {
		if s.Plan.OnLayer(dest) {
			w.Shown = append(w.Shown, dest)
		}
	}
	return w, nil
}

// with returns the scope that has more's paths too. Those that it has already stay as they were resolved.
func (t *Scope) with(more policy.Policy) (*Scope, error) {
	if err := more.Validate(); err != nil {
		return nil, err
	}
	c := t.clone()
	c.policy.Write, c.policy.Read = slices.Concat(t.policy.Write, more.Write), slices.Concat(t.policy.Read, more.Read)
	c.canonical.Read = append(c.canonical.Read, more.Read...)
	for _, name := range more.Write {
		g, err := c.resolveWrite(name)
		if err != nil {
			return nil, err
		}
		c.addGrant(g)
		c.canonical.Write = append(c.canonical.Write, g.dest)
	}
	for _, g := range c.grants[len(t.grants):] {
		if err := c.refuseUntrustedLinks(g.Entry, g.flag); err != nil {
			return nil, err
		}
	}
	return c, c.look.Err()
}

// OnlyAtStart is the refusal of a grant that a running sandbox cannot be given.
func OnlyAtStart(format string, args ...any) *fault.Error {
	return fault.New(fault.FeatureUnavailable, "a running sandbox cannot be granted this: "+format, args...).
		WithHint("stop the sandbox, and start it with the flag")
}

// refuseNarrowing refuses a --read of what is writable: a process that has it open would go on writing.
func (s *Survey) refuseNarrowing(after *Survey, change *plan.Change, reads []string) error {
	for _, dest := range change.Paths {
		was, rule := s.Plan.At(dest), after.Plan.At(dest)
		if was.FromHost() && was.TakesWrites() && slices.ContainsFunc(reads, func(name string) bool { return rule.Origin.Name == "--read "+name }) {
			return OnlyAtStart("%s would make %s read-only, and commands may have it open for writing", rule.Origin.Name, dest).
				WithHint("commands can read it already; to protect it, start the sandbox with the flag")
		}
	}
	return nil
}

// checkSameBase refuses a grant that changes what is made before bubblewrap's mounts.
func (s *Survey) checkSameBase(after *Survey) error {
	for _, top := range s.Plan.Layers() {
		if m := after.Plan.MountAt(top.Dest); m.Dest != top.Dest || m.Layer() != m {
			return OnlyAtStart("it would take away the layer over %s", top.Dest).
				WithHint("grant the folders in it that commands need, or start the sandbox with the flag")
		}
	}
	for _, root := range after.Plan.Drafted {
		if !slices.Contains(s.Plan.Drafted, root) {
			return OnlyAtStart("the draft would have to cover %s too", root)
		}
	}
	return nil
}

// checkChange refuses what only bubblewrap, or a new layer or gate, could make.
func (s *Survey) checkChange(after *Survey, change *plan.Change) error {
	for _, dest := range change.Paths {
		switch was := s.Plan.MountAt(dest); {
		case dest == "/":
			return OnlyAtStart("it would replace the root")
		case was.Dest == dest && was.Kind == plan.Tmpfs && was.Access == plan.Write:
			return OnlyAtStart("it would cover the sandbox's own %s", dest).WithHint("grant a folder in it, or start the sandbox with the flag")
		case after.Plan.At(dest).Kind == plan.Private:
			return OnlyAtStart("%s would have to take private writes", dest)
		case (was.BehindGate() || was.Gate != plan.NoGate && was.Dest != dest) && !change.Replaces(gateOf(was).Dest):
			return OnlyAtStart("%s lies behind the git gate", dest).WithHint("grant all of %s, or start the sandbox with the flag", gateOf(was).Dest)
		}
	}
	for _, m := range change.Uncovered {
		// To unmount it parts each mount in it from those within that, with a process perhaps still there.
		if !m.IsMask() || slices.ContainsFunc(m.Children, func(child *plan.Mount) bool { return len(child.Children) > 0 }) {
			return OnlyAtStart("the mount on %s would have to go", m.Dest)
		}
	}
	for _, m := range slices.Concat(change.Trees...) {
		if m.Kind != plan.Bind && !change.CarriesOver(m) {
			return OnlyAtStart("%s would have to be built anew (%s)", m.Dest, m.Origin.Name)
		}
	}
	return nil
}

func gateOf(m *plan.Mount) *plan.Mount {
	for m.BehindGate() {
		m = m.Parent
	}
	return m
}

// merge returns after, but with what s says of the places that the change leaves alone.
func (s *Survey) merge(before, after *Survey, change *plan.Change) *Widening {
	out := *after
	out.Plan, out.Cache, out.NoLayers, after.Stores.plan = change.Plan, s.Cache, s.NoLayers, change.Plan
	if s.Layers == nil {
		out.Layers = nil
	} else {
		out.Layers.Store = s.Layers.Store
	}
	replaced := func(hostPath string) bool {
		return change.Replaces(hostPath) || slices.ContainsFunc(out.Plan.ReadableAt(hostPath), change.Replaces)
	}
	w := &Widening{Survey: &out, Change: change}
	out.Placeholders = slices.Clone(s.Placeholders)
	for _, spec := range after.Placeholders {
		if replaced(spec.Path) || spec.Parent && !slices.Contains(before.Placeholders, spec) {
			if w.Placeholders = append(w.Placeholders, spec); !slices.Contains(out.Placeholders, spec) {
				out.Placeholders = append(out.Placeholders, spec)
			}
		}
	}
	out.Warnings, out.Notices = without(after.Warnings, before.Warnings), without(after.Notices, before.Notices)
	out.Git = s.Git.merge(before.Git, after.Git, replaced)
	out.Unguarded.leaveOut(func(name string) bool { return !replaced(name) })
	out.Unguarded.earlier = s.Unguarded
	return w
}

func without(lines, known []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(known, line) })
}

// merge leaves out the repositories that commands have made since the start, which have no guards.
func (g *Git) merge(before, after *Git, replaced func(string) bool) *Git {
	out := *g
	out.Submodules, out.Guarded, out.Tops = maps.Clone(g.Submodules), maps.Clone(g.Guarded), maps.Clone(g.Tops)
	out.NewFinder, out.HasReadOnlyFiles = after.NewFinder, g.HasReadOnlyFiles || after.HasReadOnlyFiles
	out.Gated = slices.DeleteFunc(slices.Clone(after.Gated), func(folder Gated) bool { return !replaced(folder.Path) })
	out.Made = without(after.Made, before.Made)
	maps.Copy(out.Submodules, after.Submodules)
	for name := range after.Guarded {
		out.Guarded[name] = out.Guarded[name] || !before.Guarded[name] || replaced(name)
	}
	for dir, tops := range after.Tops {
		if g.Tops[dir] == nil && out.Guarded[dir] {
			out.Tops[dir] = tops
		}
	}
	out.Committable = slices.DeleteFunc(slices.Clone(after.Committable), func(repo git.Repo) bool {
		return !replaced(repo.Common) && !slices.ContainsFunc(g.Committable, func(old git.Repo) bool { return old.Dir == repo.Dir })
	})
	return &out
}

// CheckPins refuses a granted path that has become another object since it was resolved.
func (s *Survey) CheckPins(pins hostfs.Pins) error {
	for _, g := range s.grants {
		if fd, pinned := pins[g.Path]; pinned && g.Exists {
			if now, err := hostfs.Fstat(fd); err != nil || now.ID != g.ID {
				return hostfs.Replaced(g.Path)
			}
		}
	}
	return nil
}
