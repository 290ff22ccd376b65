package plan

import "slices"

// A layer is an overlay that shows a host folder under its own name. Nothing
// written in it reaches the host, so its rules have Read access, and Private
// marks the folders that take writes. The host cannot detach a mount on it.

// Maker says who makes a mount.
type Maker int

// The makers.
const (
	ByBubblewrap Maker = iota
	ByMounter
	// ByName needs no mount: it is an entry of the layer that it lies on, or a rule of the gate.
	ByName
)

// IsLayer reports whether the rule shows the host through a layer.
func (r Rule) IsLayer() bool { return r.Kind == Layer || r.Kind == Private }

// IsMask reports whether the rule covers a host path with something else.
func (r Rule) IsMask() bool { return r.Kind == Bind && r.Access >= Redact }

// Delegate gives the mounter what it does better than bubblewrap, whose every
// mount takes longer than the last: the anchors, the masks with nothing in them,
// the gate, and the guards in writable folders, of which there may be thousands.
func (p *Plan) Delegate() {
	p.Delegated = true
	for _, m := range p.Mounts {
		point, onHost := m.HostMountPoint()
		switch {
		case m.BehindGate() && m.Shows(point):
			m.Maker = ByName
		case m.Shows(point) && m.Parent != nil && (m.Parent.Access == Write && m.isCover() || m.Parent.isMountersCover()):
			m.Maker = ByMounter
		case m.Layer() != nil && m.onlyMasks() && (m.Parent.IsLayer() || m.Parent.Maker == ByName):
			m.Maker = ByName
		case m.IsLayer(), onHost && m.IsMask() && len(m.Children) == 0:
			m.Maker = ByMounter
		}
	}
}

// isCover reports whether m shows or masks just what it is mounted on, and so does all that is in it.
// The mounter comes after bubblewrap, and would cover any other mount.
func (m *Mount) isCover() bool {
	switch point, _ := m.HostMountPoint(); {
	case m.Kind != Bind, m.IsLink, !m.Shows(point):
		return false
	case m.Gate != NoGate:
		return true
	case m.IsMask():
		return len(m.Children) == 0
	default:
		return (m.Access == Read || m.Effect == Imply) && !slices.ContainsFunc(m.Children, func(child *Mount) bool { return !child.isCover() })
	}
}

func (m *Mount) isMountersCover() bool {
	return m.Maker == ByMounter && m.Kind == Bind && m.Access <= Read
}

func (m *Mount) onlyMasks() bool {
	return m.IsMask() && !slices.ContainsFunc(m.Children, func(child *Mount) bool { return !child.onlyMasks() })
}

// Layers returns the mount at the top of each layer.
func (p *Plan) Layers() []*Mount {
	return slices.DeleteFunc(slices.Clone(p.Mounts), func(m *Mount) bool { return m.Layer() != m })
}

// Layer returns the top of the layer that m is a part of, or a mask on. Otherwise it returns nil.
func (m *Mount) Layer() *Mount {
	switch {
	case m.Parent == nil:
		return nil
	case m.IsLayer() && !m.Parent.IsLayer():
		return m
	case m.IsLayer(), m.IsMask():
		return m.Parent.Layer()
	default:
		return nil
	}
}

// OnLayer reports whether dest is on a layer, or under one of its masks.
func (p *Plan) OnLayer(dest string) bool { return p.MountAt(dest).Layer() != nil }

// Parts returns a layer's folders that take writes, and the mounts that bubblewrap has made on it.
func (m *Mount) Parts() (private, others []*Mount) {
	if m.Kind == Private {
		private = append(private, m)
	}
	for _, child := range m.Children {
		if child.IsLayer() {
			morePrivate, moreOthers := child.Parts()
			private, others = append(private, morePrivate...), append(others, moreOthers...)
		} else if child.Maker == ByBubblewrap {
			others = append(others, child)
		}
	}
	return private, others
}

// ReadOnlyParts returns the folders of a layer that take no writes, though they lie in one that does.
func (m *Mount) ReadOnlyParts() (dests []string) {
	for _, child := range m.Children {
		if child.Kind == Layer {
			dests = append(dests, child.Dest)
		}
		if child.IsLayer() {
			dests = append(dests, child.ReadOnlyParts()...)
		}
	}
	return dests
}

// HoldsReadOnlyGrant reports whether the caller has granted something of the
// host's own below m, read-only, and outside any writable grant.
func (m *Mount) HoldsReadOnlyGrant() bool {
	return slices.ContainsFunc(m.Children, func(child *Mount) bool {
		granted := child.Kind == Bind && child.Access == Read && (child.IsDir || child.Rank == Caller)
		return granted || child.Access != Write && child.HoldsReadOnlyGrant()
	})
}

// leavesLayer reports whether a read-only bind changes anything on a layer.
func (m *Mount) leavesLayer() bool {
	return m.Parent.Kind == Private || m.Parent.Kind == Layer && m.Direct
}
