//go:build linux

package sandbox

import (
	"fmt"
	"path"
	"slices"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/shared/control"
)

// describeGrant pins a grant's paths, makes its masks, and turns it into what the mounter and PID 1 are told.
func (s *Sandbox) describeGrant(g *grant) error {
	for _, mounts := range g.Change.Trees {
		var tree control.Tree
		switch top := mounts[0]; {
		case !top.Parent.FromHost():
			tree.Tmpfs = top.Parent.Dest
		case top.Parent.Access == plan.Write:
			tree.Anchors = control.Anchors{Root: top.Parent.Dest, Folders: anchorsOf(top)}
		}
		for _, m := range mounts {
			graft, err := s.graft(g, m)
			if err != nil {
				return err
			}
			tree.Grafts = append(tree.Grafts, graft)
			g.widen.Mounts, g.widen.Anchors = append(g.widen.Mounts, graft.Object), append(g.widen.Anchors, graft.Anchors...)
			s.noteLandlock(g, m)
		}
		g.stage.Trees, g.widen.Anchors = append(g.stage.Trees, tree), append(g.widen.Anchors, tree.Anchors.Folders...)
	}
	for _, m := range g.Change.Uncovered {
		g.stage.Uncover = append(g.stage.Uncover, m.Dest)
	}
	return g.Survey.CheckPins(g.pins)
}

// anchorsOf returns those of its parent's anchors that lead to m.
func anchorsOf(m *plan.Mount) []string {
	return slices.DeleteFunc(slices.Clone(m.Parent.Anchors), func(dir string) bool { return !plan.Within(m.Dest, dir) })
}

func (s *Sandbox) graft(g *grant, m *plan.Mount) (graft control.Graft, err error) {
	graft.Dest, graft.IsLink, graft.Anchors = m.Dest, m.IsLink, m.Anchors
	if g.Change.CarriesOver(m) {
		return graft, nil
	} else if m.Gate != plan.NoGate {
		graft.Share = s.gate.Load().Share(m.Source)
		return graft, nil
	}
	graft.ReadOnly = m.Access != plan.Write
	var object hostfs.Entry
	switch mask, masked := maskOf(m); {
	case masked:
		name := s.spec.state.MaskPath(mask)
		if graft.Mask, err = path.Base(name), s.spec.state.MakeMask(mask); err == nil {
			object, err = hostfs.Lstat(name)
		}
	case g.Survey.Plan.InDraft(m.Source): // The overlay has numbers of its own.
		graft.Source = m.Source
	case m.IsLink:
		graft.Source = m.Source
		object, err = hostfs.Lstat(m.Source)
	default:
		var fd int
		graft.Source = m.Source
		if fd, err = g.pins.Open(m.Source, !graft.ReadOnly); err == nil {
			object, err = hostfs.Fstat(fd)
		}
	}
	graft.Device, graft.Inode = object.ID.Device, object.ID.Inode
	return graft, err
}

// noteLandlock sees to a new mount's Landlock rule. A process keeps the rules that it started with, each of which
// covers all that is mounted below its folder. So those that are running have a grant only if it lies below one.
func (s *Sandbox) noteLandlock(g *grant, m *plan.Mount) {
	if s.ready.LandlockABI == 0 || g.Change.CarriesOver(m) {
		return
	}
	onTop := m.Parent.IsLayer() || !g.Change.Replaces(m.Parent.Dest)
	ruled := s.ruledAbove(m)
	switch {
	case m.TakesWrites() && ruled == nil:
		if g.widen.Writable = append(g.widen.Writable, m.Dest); onTop {
			g.Survey.Notices = append(g.Survey.Notices, fmt.Sprintf("only commands that start from now on can write %s: Landlock binds those that are running", m.Dest))
		}
	case m.Access == plan.Read && m.IsDir && !m.TakesWrites() && onTop && m.Parent.IsLayer() && ruled != nil:
		g.Survey.Warnings = append(g.Survey.Warnings, fmt.Sprintf("%s is read-only, but commands can write to a FIFO in it, which they could not after a start with this grant", m.Dest))
	}
}

// ruledAbove returns a mount above m that has had a Landlock rule from the start, or nil.
func (s *Sandbox) ruledAbove(m *plan.Mount) *plan.Mount {
	for m = m.Parent; m != nil; m = m.Parent {
		first := s.survey.Plan.MountAt(m.Dest)
		if slices.Contains(s.spec.command.Setup.Writable, m.Dest) && first.Kind == m.Kind && first.Source == m.Source && first.Gate == m.Gate {
			return m
		}
	}
	return nil
}
