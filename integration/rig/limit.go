//go:build linux

package rig

import (
	"testing"
	"time"
)

// WithLimit is for the test of a time limit, whose clock starts before the test
// is ready for it. When the limit came first, try has shown nothing and returns
// false, and it runs again with a longer one. So a slow host cannot fail it.
func WithLimit(t testing.TB, try func(limit time.Duration) (inTime bool)) {
	t.Helper()
	for limit := 250 * time.Millisecond; !try(limit); limit *= 3 {
		if limit > patience/12 {
			t.Fatalf("the test was not ready within %v", limit)
		}
	}
}
