//go:build linux

package bwrap

import (
	"path"

	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/shared/control"
)

// delegate takes a mount that is not bubblewrap's. The inner stage verifies it all the same.
func (c *Command) delegate(m *plan.Mount) {
	switch {
	case m.IsLayer():
		c.delegateLayer(m)
	case m.Maker == plan.ByMounter && m.Gate != plan.NoGate:
		c.Setup.Writable = append(c.Setup.Writable, m.Dest)
	case m.Maker == plan.ByMounter:
		c.delegateCover(m)
	}
}

func (c *Command) delegateCover(m *plan.Mount) {
	source, cover := c.layout.Source(m), control.Cover{Dest: m.Dest, Writable: m.Access == plan.Write}
	if m.IsMask() {
		cover.Mask = path.Base(source)
	} else if cover.Writable {
		c.Setup.Writable = append(c.Setup.Writable, m.Dest)
		c.anchor(m, m.Dest)
	}
	if c.Protect.Covers = append(c.Protect.Covers, cover); c.layout.Plan.InDraft(source) { // Only the mounter can open that.
		c.Setup.Binds = append(c.Setup.Binds, control.Bind{FD: c.pass(source), Dest: m.Dest, ReadOnly: !cover.Writable})
	} else {
		c.Covered = append(c.Covered, Covered{Source: source, Dest: m.Dest, ReadOnly: !cover.Writable})
	}
}

func (c *Command) delegateLayer(m *plan.Mount) {
	if !m.TakesWrites() {
		c.Setup.ReadOnly = append(c.Setup.ReadOnly, m.Dest)
	}
	// A Landlock rule is on an inode, which a folder loses when it is mounted again.
	// So the rule is on the top, unless it would then cover something of the host's.
	var hasRule bool
	if top := m.Layer(); top.HoldsReadOnlyGrant() {
		hasRule = m.TakesWrites()
	} else if m == top {
		private, _ := top.Parts()
		hasRule = len(private) > 0
	}
	if hasRule {
		c.Setup.Writable = append(c.Setup.Writable, m.Dest)
	}
}
