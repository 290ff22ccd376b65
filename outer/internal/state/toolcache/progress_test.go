//go:build linux

package toolcache

import (
	"context"
	"os"
	"testing"
)

// endsAfter is a context that ends once Seed has come so far.
type endsAfter struct {
	context.Context
	progress *Progress
	entries  int64
}

func (c endsAfter) Err() error {
	if c.progress.entries.Load() >= c.entries {
		return context.Canceled
	}
	return nil
}

func TestCancelledSeedStopsAndIsTakenUpAgain(t *testing.T) {
	c := newCache(t)
	plant(t, c.Home, ".cache/pip/http/a=", ".cache/pip/http/b=", ".cache/pip/http/c=")
	mirrored := func() int {
		entries, err := os.ReadDir(c.Dir + "/pip/http")
		must(t, err)
		return len(entries)
	}
	var progress Progress
	if warnings := c.Seed(endsAfter{t.Context(), &progress, 2}, &progress, nil, []string{"pip"}); warnings != nil || mirrored() != 1 {
		t.Fatalf("%d files were mirrored; warnings: %q", mirrored(), warnings)
	}
	if got := progress.String(); got != "preparing the private pip cache: 2 entries so far" {
		t.Error(got)
	}
	if c.Seed(t.Context(), &progress, nil, []string{"pip"}); mirrored() != 3 {
		t.Errorf("the next run mirrored %d files", mirrored())
	}
}
