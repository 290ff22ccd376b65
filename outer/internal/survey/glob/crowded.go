//go:build linux

package glob

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/plan"
)

// Crowded returns up to n (at least 1) folders that hold many of the absolute paths, the fullest
// first, to suggest in place of them. Each is as deep as it can be while still
// holding a good share. None lies in another, and none is the root.
func Crowded(paths []string, n int) []string {
	counts := make(map[string]int)
	for _, p := range paths {
		counts[path.Dir(p)]++
		for above := path.Dir(p); above != path.Dir(above); above = path.Dir(above) {
			counts[path.Dir(above)] += 0 // Listed now, for the pass below to fill.
		}
	}
	// From the bottom up, a folder with too few adds its count to its parent's.
	share := max(2, len(paths)/(2*n))
	folders := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var crowded []string
	for _, folder := range folders {
		switch parent := path.Dir(folder); {
		case parent == folder:
		case counts[folder] >= share:
			crowded = append(crowded, folder)
		default:
			counts[parent] += counts[folder]
		}
	}
	slices.SortFunc(crowded, func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), strings.Compare(a, b))
	})
	var best []string
	for _, folder := range crowded {
		overlaps := func(other string) bool { return plan.Within(folder, other) || plan.Within(other, folder) }
		if len(best) < n && !slices.ContainsFunc(best, overlaps) {
			best = append(best, folder)
		}
	}
	return best
}
