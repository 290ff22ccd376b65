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

// Widen plans what a scope from With adds to the sandbox that s describes.
// It surveys the host as a start would, with the new paths and without, and takes the difference.
func (s *Survey) Widen(ctx context.Context, scope *Scope) (*Widening, error) {
	after, err := Take(ctx, scope, s.options)
	if err != nil {
		return nil, err
	}
	before, err := Take(ctx, s.given, s.options)
	if err != nil {
		return nil, err
	}
	writes, reads := after.Policy.Write[len(s.Policy.Write):], after.Policy.Read[len(s.Policy.Read):]
	granted := slices.DeleteFunc(slices.Concat(writes, reads), func(name string) bool { return !path.IsAbs(name) }) // A pattern stays as it was given.
	named := slices.Concat(granted, after.matchesOf(reads))
	if err := cmp.Or(before.keepGuards(s, nil), after.keepGuards(s, named)); err != nil {
		return nil, err
	}
	change := s.Plan.Widen(plan.Widening{
		Before: before.Plan, After: after.Plan, Granted: named,
		Fixed:  func(dest string) bool { return strings.HasPrefix(dest, ownMounts) },
		Exists: func(name string) bool { entry, err := hostfs.Lstat(name); return err != nil || entry.Exists },
	})
	if err := cmp.Or(s.refuseNarrowing(after, change, scope), s.checkSameBase(after), s.checkChange(after, change), checkReach(change)); err != nil {
		return nil, err
	}
	w := s.merge(before, after, change)
	for _, dest := range slices.Concat(change.Paths, granted) {
		if s.Plan.OnLayer(dest) {
			w.Shown = append(w.Shown, dest)
		}
	}
	for _, dest := range granted {
		rule := change.Plan.At(dest)
		if rule.Access == plan.Hide || rule.Access != plan.Write && rule.Rank >= plan.Caller && slices.Contains(writes, dest) {
			w.Survey.Notices = addLine(w.Survey.Notices, "the grant of %s has no effect, since another rule outranks it (%s)", dest, rule.Origin.Name)
		}
	}
	return w, nil
}

// With resolves the Write and Read paths of more, and returns s's scope with them. Those that it has stay as they were resolved.
func (s *Survey) With(more policy.Policy) (*Scope, error) {
	t := s.given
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
	out.Made = maps.Clone(after.Made)
	maps.DeleteFunc(out.Made, func(data string, _ git.Left) bool { return before.Made[data].Dir() != "" })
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
