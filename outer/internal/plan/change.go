package plan

import (
	"cmp"
	"maps"
	"path"
	"slices"
)

// Change is what a grant does to the plan of a running sandbox.
type Change struct {
	// Plan is the sandbox's filesystem afterwards.
	Plan *Plan
	// Paths are where the grant makes a difference, parents first.
	Paths []string
	// Trees are the mounts to make. Each list starts with one that goes on an
	// existing mount, and goes on with those within it, parents first.
	Trees [][]*Mount
	// Uncovered are the mounts to take away, since the layer beneath each is to show.
	Uncovered []*Mount

	// replaced is true of the Paths, and false of each mount that is carried over.
	replaced map[string]bool
}

// Widening is a grant, as two plans of the host as it is now. What commands have
// done since the start is in both, and so makes no difference but at the granted paths.
type Widening struct {
	Before, After *Plan
	Granted       []string
	// Fixed reports whether a mount is to stay as it is, whatever the plans say.
	Fixed func(dest string) bool
	// Exists reports whether the host still has a guard's path.
	Exists func(hostPath string) bool
}

// Widen applies a grant to the running plan. Where it makes a difference the result is as After has it,
// but for the mounts that are carried over: the writable ones, such as the workspace, with all that is in them.
func (p *Plan) Widen(w Widening) *Change {
	c, after := &Change{replaced: map[string]bool{}}, w.After
	c.findPaths(p, w)
	for _, m := range p.Mounts {
		stays := m.Access == Write && m.sameEffect(after.At(m.Dest)) || w.mustKeep(m)
		if stays && !c.replaced[m.Dest] && c.Replaces(m.Dest) {
			c.replaced[m.Dest] = false
		}
	}

	c.Plan = &Plan{Delegated: p.Delegated, Drafted: p.Drafted, byDest: map[string]*Mount{}, rules: map[string]Rule{}}
	for _, from := range []*Plan{p, after} {
		for dest, rule := range from.rules {
			if c.Replaces(dest) == (from == after) {
				c.Plan.rules[dest] = rule
			}
		}
		for dest, m := range from.byDest {
			if c.Replaces(dest) == (from == after) {
				c.Plan.byDest[dest] = &Mount{Rule: m.Rule, Maker: m.Maker, OnDraft: m.OnDraft}
			}
		}
	}
	for _, dest := range c.Paths {
		// Where after needs no mount, one must cover what the sandbox has. Its loss restores what is wanted.
		if rule := after.At(dest); c.Plan.byDest[dest] == nil && !c.Replaces(path.Dir(dest)) {
			if c.Plan.rules[dest] = rule; !after.OnLayer(dest) {
				rule.Rank, rule.IsDir = Profile, p.MountAt(dest).IsDir
				c.Plan.byDest[dest] = &Mount{Rule: rule}
			}
		}
	}
	c.Plan.link()
	for _, m := range p.Mounts {
		if !m.IsLayer() && m.Maker != ByName && m.Parent != nil && m.Parent.IsLayer() && c.Plan.isLayerOrByName(m.Dest) {
			c.Uncovered = append(c.Uncovered, m)
		}
	}
	c.findTrees()
	return c
}

func (c *Change) findPaths(running *Plan, w Widening) {
	before, after := w.Before, w.After
	mark := func(dest string, other *Plan) {
		if w.Fixed(dest) || after.At(dest).sameEffect(other.At(dest)) || after.At(dest).sameEffect(running.At(dest)) {
			return
		} else if m := running.MountAt(dest); m.isGuard() && !w.lifts(m, dest) {
			return
		}
		c.replaced[dest] = true
		// A mask has just the mount points that it was made with.
		if on := after.MountAt(path.Dir(dest)); on.IsMask() && on.Maker != ByName {
			c.replaced[on.Dest] = true
		}
	}
	for _, m := range slices.Concat(before.Mounts, after.Mounts) {
		mark(m.Dest, before)
	}
	for _, dest := range w.Granted {
		mark(dest, running)
	}
	c.Paths = slices.Sorted(maps.Keys(c.replaced))
}

// isGuard reports whether m takes access away: it was planned for that, or lies in a place that commands can write.
func (m *Mount) isGuard() bool {
	if m.Kind == Bind && m.Effect == Guard && m.Access != Write {
		return true
	}
	for above := m.Parent; above != nil && m.Access != Write && m.Kind == Bind; above = above.Parent {
		if above.Kind == Bind && above.Access == Write {
			return true
		}
	}
	return false
}

// lifts reports whether After may have its way at dest, which lies on the guard m. That it lacks the guard
// is not enough: a command may have swapped a symlink that leads there, just while the host was surveyed.
func (w Widening) lifts(m *Mount, dest string) bool {
	rule, _ := w.After.Governing(dest)
	granted := rule.Effect != Guard && (slices.Contains(w.Granted, rule.Dest) || slices.Contains(w.Granted, rule.Source))
	opensGit := m.Access == Read && path.Base(rule.Dest) == ".git"
	return rule.Access >= m.Access || granted && (Within(rule.Dest, m.Dest) || opensGit)
}

// mustKeep reports whether m is a guard that a new mount around it would otherwise take away.
func (w Widening) mustKeep(m *Mount) bool {
	return m.isGuard() && m.Maker != ByName && !w.lifts(m, m.Dest) && w.Exists(m.Source)
}

func (r Rule) sameEffect(other Rule) bool {
	return r.Kind == other.Kind && r.Source == other.Source && r.Access == other.Access && r.Gate == other.Gate
}

func (p *Plan) isLayerOrByName(dest string) bool {
	m := p.MountAt(dest)
	return m.IsLayer() || m.Maker == ByName && m.Layer() != nil
}

// link derives the rest of a plan from its mounts by destination.
func (p *Plan) link() {
	p.Mounts = slices.SortedFunc(maps.Values(p.byDest), func(a, b *Mount) int { return cmp.Compare(a.Dest, b.Dest) })
	for _, m := range p.Mounts[1:] {
		m.Parent = p.MountAt(path.Dir(m.Dest))
		m.Parent.Children = append(m.Parent.Children, m)
	}
	for _, m := range p.Mounts {
		m.anchor()
	}
}

func (c *Change) findTrees() {
	treeOf := map[*Mount]int{}
	for _, m := range c.Plan.Mounts {
		tree, nested := treeOf[m.Parent]
		if !c.CarriesOver(m) && (!c.Replaces(m.Dest) || m.IsLayer() || m.Maker == ByName) {
			if nested {
				treeOf[m] = tree
			}
			continue
		}
		if !nested {
			tree, c.Trees = len(c.Trees), append(c.Trees, nil)
		}
		treeOf[m], c.Trees[tree] = tree, append(c.Trees[tree], m)
	}
}

// Replaces reports whether dest is planned anew.
func (c *Change) Replaces(dest string) bool {
	replaced, _ := nearest(c.replaced, dest)
	return replaced
}

// CarriesOver reports whether m is a mount that the sandbox has already, and that a new one would cover.
func (c *Change) CarriesOver(m *Mount) bool {
	replaced, marked := c.replaced[m.Dest]
	return marked && !replaced
}
