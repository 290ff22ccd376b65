package plan

import (
	"cmp"
	"path"
	"slices"
)

const (
	// MaxMounts bounds what bubblewrap mounts: it rereads the mount table after each bind.
	MaxMounts = 2000
	// MaxDelegated bounds what the mounter does. The kernel allows a namespace 100,000 mounts.
	MaxDelegated = 80_000
)

// Plan is the sandbox's filesystem.
type Plan struct {
	// Mounts has one entry for each destination, parents first.
	Mounts []*Mount
	// Delegated says that the mounter makes the anchors, and the mounts that name it.
	Delegated bool
	// Drafted are the host folders that a draft covers. A rule about a path there is about the draft's.
	Drafted []string
	byDest  map[string]*Mount
	rules   map[string]Rule // the winner on each path, mounted or not
}

// Mount is a rule that has an effect.
type Mount struct {
	Rule
	// Parent is the mount that this one sits on; the root has none.
	Parent   *Mount
	Children []*Mount
	// Anchors are the folders that lead from a writable bind to its children,
	// deepest first. Renaming one would carry a protected path away.
	Anchors []string
	Maker   Maker
	// OnDraft says that its mount point is the draft's, from which the host cannot detach it.
	OnDraft bool
}

// Build plans the rules, of which one must be for "/".
func Build(rules []Rule, drafted ...string) *Plan {
	all := append(slices.Clone(rules), throughAliases(rules)...)
	for _, root := range drafted { // This narrows nothing. It only has the path decided.
		all = append(all, Rule{Source: root, Dest: root, Effect: Guard})
	}
	all = slices.DeleteFunc(all, func(r Rule) bool { return r.Effect == Imply && hiddenOnHost(r.Source, rules) })
	slices.SortFunc(all, func(a, b Rule) int {
		// A path sorts before all that it is a prefix of, so parents come first.
		return cmp.Or(cmp.Compare(a.Dest, b.Dest), cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Access, b.Access),
			cmp.Compare(b.Effect, a.Effect), cmp.Compare(a.Gate, b.Gate), cmp.Compare(a.Source, b.Source), cmp.Compare(a.Origin.Name, b.Origin.Name))
	})

	p := &Plan{Drafted: drafted, byDest: map[string]*Mount{}, rules: map[string]Rule{}}
	for len(all) > 0 {
		n := 1
		for n < len(all) && all[n].Dest == all[0].Dest {
			n++
		}
		p.decide(all[:n])
		all = all[n:]
	}
	for _, m := range p.Mounts {
		m.anchor()
	}
	return p
}

// decide settles one destination, given its rules from the weakest.
func (p *Plan) decide(rules []Rule) {
	dest := rules[0].Dest
	inherited := p.At(dest)
	winner := inherited
	for _, r := range rules {
		if r.overrides(winner) {
			winner = r
		}
	}
	// A draft needs a mount of its own, for the inner stage to verify, and since a layer shows no mount below it.
	startsDraft := slices.Contains(p.Drafted, winner.Source) && winner.FromHost() && winner.Access <= Read
	if startsDraft && winner == inherited {
		winner.Kind, winner.IsDir = Bind, true
	} else if winner == inherited {
		return
	}
	p.rules[dest] = winner
	m := &Mount{Rule: winner, Parent: p.MountAt(dest)}
	point, onHost := m.HostMountPoint()
	m.OnDraft = onHost && p.InDraft(point) && !slices.Contains(p.Drafted, point)
	if winner.Kind == Bind && inherited.Shows(winner.Source) && inherited.Access == winner.Access && !m.leavesLayer() && winner.Gate == inherited.Gate && !startsDraft {
		return // Every mount costs time, and splits the tree for rename and link.
	}
	if m.Parent != nil {
		m.Parent.Children = append(m.Parent.Children, m)
	}
	p.Mounts, p.byDest[dest] = append(p.Mounts, m), m
}

func (r Rule) overrides(current Rule) bool {
	switch shown := current.Shows(r.Source); r.Effect {
	case Guard:
		return shown && r.Access > current.Access
	case Imply:
		return current.Kind == Tmpfs || shown && current.Access == Read && (r.Access == Write || r.Direct && current.IsLayer())
	case aliased:
		return shown
	default:
		return true
	}
}

// throughAliases repeats each rule about a host path wherever else that path
// is shown, so that a second name is no way round it. What is implied is left
// out: git needs it under the host's name only, and it must override nothing.
func throughAliases(rules []Rule) (repeated []Rule) {
	for _, alias := range rules {
		if alias.Kind != Bind || alias.Source == alias.Dest {
			continue
		}
		for _, r := range rules {
			if r.Kind != Bind || r.Source != r.Dest || !Within(r.Source, alias.Source) || r.Rank == Profile || r.Effect == Imply {
				continue
			}
			if r.Effect != Guard {
				if r.Access == Write && r.Source == alias.Source {
					continue
				}
				r.Effect, r.Access = aliased, max(r.Access, alias.Access)
			}
			r.Dest = Rebase(r.Source, alias.Source, alias.Dest)
			repeated = append(repeated, r)
		}
	}
	return repeated
}

// hiddenOnHost reports whether the most specific rule about a host path hides it.
func hiddenOnHost(hostPath string, rules []Rule) bool {
	var best Rule
	for _, r := range rules {
		if r.Kind == Bind && (r.Effect == Grant || r.Access == Hide) && Within(hostPath, r.Source) &&
			cmp.Or(cmp.Compare(len(r.Source), len(best.Source)), cmp.Compare(r.Rank, best.Rank), cmp.Compare(r.Access, best.Access)) > 0 {
			best = r
		}
	}
	return best.Access == Hide
}

func (m *Mount) anchor() {
	if m.Kind != Bind || m.Access != Write {
		return
	}
	for _, child := range m.Children {
		m.Anchors = append(m.Anchors, between(m.Dest, child.Dest)...)
	}
	slices.Sort(m.Anchors)
	m.Anchors = slices.Compact(m.Anchors)
	slices.Reverse(m.Anchors)
}

// MountAt returns the mount that dest lies on.
func (p *Plan) MountAt(dest string) *Mount {
	m, _ := nearest(p.byDest, dest)
	return m
}

// At returns the rule that governs dest, with Source and Dest extended to it.
func (p *Plan) At(dest string) Rule {
	if r, ok := p.Governing(dest); ok {
		return r.extend(dest)
	}
	return Rule{Kind: Symlink} // Nothing is planned yet, and this equals no rule.
}

// Governing returns the rule that governs dest, as it was given.
func (p *Plan) Governing(dest string) (Rule, bool) { return nearest(p.rules, dest) }

func nearest[T any](byPath map[string]T, p string) (T, bool) {
	for p = path.Clean(p); ; p = Parent(p) {
		if found, ok := byPath[p]; ok || p == "/" || p == "." {
			return found, ok
		}
	}
}

// Size counts the mounts that one maker has to make.
func (p *Plan) Size(by Maker) (n int) {
	for _, m := range p.Mounts {
		if m.Maker == by {
			n++
		}
		if p.Delegated && by == ByMounter || !p.Delegated && by == ByBubblewrap {
			n += len(m.Anchors)
		}
	}
	return n
}

// HostMountPoint returns the host path that m is mounted on, unless that is in a tmpfs or a mask.
func (m *Mount) HostMountPoint() (string, bool) {
	if m.Parent == nil || !m.Parent.FromHost() || m.Parent.Access == Hide {
		return "", false
	}
	return Rebase(m.Dest, m.Parent.Dest, m.Parent.Source), true
}

// Protects reports whether m takes away something that its parent gives.
// A tmpfs does where it stands for a read-only folder in a writable one.
// What is on a layer, on a draft or behind the gate is left out, since the host cannot take it away.
func (m *Mount) Protects() bool {
	point, ok := m.HostMountPoint()
	return ok && !m.Parent.IsLayer() && !m.OnDraft && !m.BehindGate() && (m.Shows(point) || m.Kind == Tmpfs) && m.Access > m.Parent.Access && (!m.Unwatched || m.Parent.Access == Write)
}

// BehindGate reports whether m lies in a gated folder, where the gate enforces it by name.
func (m *Mount) BehindGate() bool {
	return m.Parent != nil && (m.Parent.Gate != NoGate || m.Parent.BehindGate())
}

// ReadableAt returns the paths at which the sandbox can read a host path.
func (p *Plan) ReadableAt(hostPath string) (dests []string) {
	for _, m := range p.Mounts {
		if m.Kind != Bind || !Within(hostPath, m.Source) {
			continue
		}
		dest := Rebase(hostPath, m.Source, m.Dest)
		if rule := p.At(dest); rule.Shows(hostPath) && rule.Access <= Read && !slices.Contains(dests, dest) {
			dests = append(dests, dest)
		}
	}
	return dests
}

// WritableAt returns the paths at which the sandbox can write a host path directly.
func (p *Plan) WritableAt(hostPath string) []string {
	return slices.DeleteFunc(p.ReadableAt(hostPath), func(dest string) bool { return p.At(dest).Access != Write || p.InDraft(hostPath) })
}

// InDraft reports whether a draft covers a host path.
func (p *Plan) InDraft(hostPath string) bool {
	return slices.ContainsFunc(p.Drafted, func(root string) bool { return Within(hostPath, root) })
}

// CanWrite reports whether there is any.
func (p *Plan) CanWrite(hostPath string) bool { return len(p.WritableAt(hostPath)) > 0 }

// between returns the folders strictly between dir and p, outermost first.
func between(dir, p string) (folders []string) {
	for i := len(dir) + 1; i < len(p); i++ {
		if p[i] == '/' {
			folders = append(folders, p[:i])
		}
	}
	return folders
}
