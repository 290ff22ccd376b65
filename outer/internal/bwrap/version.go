//go:build linux

package bwrap

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
)

// Before050 reports whether the probed b is older than 0.5.0, which brought
// --perms and the means to mount on a socket or a FIFO. Like Probe, it writes a
// memo if remember is set.
func (b *Binary) Before050(ctx context.Context, remember bool) (bool, error) {
	if !b.Legacy {
		return false, nil
	}
	memo := b.memo + "-before-0.5.0"
	if known, err := os.Readlink(memo); err == nil {
		return known == "true", nil
	}
	help, err := b.help(ctx)
	if err != nil {
		return false, err
	}
	old := !slices.Contains(strings.Fields(help), "--perms")
	if remember {
		_ = os.Symlink(strconv.FormatBool(old), memo) // Without it, the next run asks again.
	}
	return old, nil
}
