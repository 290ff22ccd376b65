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
	case m.Maker == plan.ByMounter && m.Access == plan.Read:
		c.Protect.Covers = append(c.Protect.Covers, control.Cover{Dest: m.Dest})
		c.Setup.Binds = append(c.Setup.Binds, control.Bind{FD: c.pass(m.Source), Dest: m.Dest, ReadOnly: true})
	case m.Maker == plan.ByMounter:
		mask := c.layout.Source(m)
		if c.masks[mask] == 0 {
			c.masks[mask] = c.pass(mask)
		}
		c.Protect.Covers = append(c.Protect.Covers, control.Cover{Dest: m.Dest, Mask: path.Base(mask)})
		c.Setup.Binds = append(c.Setup.Binds, control.Bind{FD: c.masks[mask], Dest: m.Dest, ReadOnly: true})
	}
}

func (c *Command) delegateLayer(m *plan.Mount) {
	if !m.TakesWrites() {
		c.Setup.ReadOnly = append(c.Setup.ReadOnly, m.Dest)
	}
	// A Landlock rule is on an inode, which a folder loses when it is mounted again.
	// So the rule is on the top, unless it would then cover something of the host's.
	top := m.Layer()
	private, _ := top.Parts()
	if onTop := !top.HoldsReadOnlyGrant(); onTop && m == top && len(private) > 0 || !onTop && m.TakesWrites() {
		c.Setup.Writable = append(c.Setup.Writable, m.Dest)
	}
}
