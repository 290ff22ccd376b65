//go:build linux

package watch

import (
	"maps"
	"slices"
	"testing"

	"github.com/airlock/airlock/inner/internal/confine/filter/rules"
)

func TestTheFilterPassesOnWhatIsWatched(t *testing.T) {
	known := append(slices.Collect(maps.Keys(fileCalls())), "bind", "connect")
	if slices.Sort(known); !slices.Equal(known, rules.Watched()) {
		t.Errorf("the watcher knows %q, and the filter passes on %q", known, rules.Watched())
	}
}
