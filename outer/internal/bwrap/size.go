//go:build linux

package bwrap

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/shared/fault"
)

// CheckSize says why b cannot bound a tmpfs, if so.
func (b *Binary) CheckSize(ctx context.Context) error {
	help, err := b.help(ctx)
	if err == nil && !slices.Contains(strings.Fields(help), "--size") {
		return fault.New(fault.FeatureUnavailable, "this bubblewrap lacks --size, and this host has no mounter to do without it").
			WithHint("upgrade to bubblewrap 0.7.0, or to Linux 5.12")
	}
	return err
}

// addTmpfs adds an empty folder in memory, with the layout's bound if commands can write there.
func (c *Command) addTmpfs(dest string, writable bool) {
	if writable && c.layout.TmpSize > 0 {
		c.add("--size", strconv.FormatInt(c.layout.TmpSize, 10))
	}
	c.add("--tmpfs", dest)
}

// addDev adds /dev. Bubblewrap cannot bound that, so under a bound it ends up read-only, with a /dev/shm of its own.
func (c *Command) addDev(m *plan.Mount) {
	if c.add("--dev", m.Dest); c.layout.TmpSize > 0 {
		c.addTmpfs(m.Dest+"/shm", true)
	}
}
