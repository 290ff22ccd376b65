//go:build linux

package glob

import (
	"slices"

	"github.com/airlock/airlock/outer/internal/plan"
)

// collapseAbove is the number of matches past which their mounts slow start-up noticeably.
const collapseAbove = 100

// collapse replaces the matches of Collapse patterns by the topmost folders in
// which they cover everything, once there are many.
func collapse(patterns []Pattern, hits []hit) []hit {
	covered := make(map[entry]bool)
	for _, h := range hits {
		if patterns[h.pattern].Collapse {
			covered[h.entry] = true
		}
	}
	if len(covered) <= collapseAbove {
		return hits
	}
	full := fullFolders(patterns, hits, covered)

	var kept []hit
	wholes := make(map[entry]int) // the first pattern that matched in each
	for _, h := range hits {
		top := topmost(h.parent, full)
		// A link stays, because its target lies elsewhere and needs protecting too.
		if top == nil || h.link {
			kept = append(kept, h)
		}
		if top == nil {
			continue
		}
		if first, seen := wholes[top.entry]; !seen || h.pattern < first {
			wholes[top.entry] = h.pattern
		}
	}
	// A folder that is a match itself, and was entered for another pattern, is reported once.
	kept = slices.DeleteFunc(kept, func(h hit) bool {
		_, replaced := wholes[h.entry]
		return replaced && patterns[h.pattern].Collapse
	})
	for at, pattern := range wholes {
		kept = append(kept, hit{entry: at, pattern: pattern, whole: true})
	}
	return kept
}

// fullFolders finds the folders whose every entry is covered or full itself.
func fullFolders(patterns []Pattern, hits []hit, covered map[entry]bool) map[*folder]bool {
	// The most specific path wins. Under a collapsed folder, another pattern's
	// match would outrank the matches that it now ties with or lies above.
	mixed := make(map[*folder]bool)
	for _, h := range hits {
		for f := h.parent; f != nil && !patterns[h.pattern].Collapse && !mixed[f]; f = f.parent {
			mixed[f] = true
		}
	}
	full := make(map[*folder]bool)
	counts := make(map[*folder]int)
	for e := range covered {
		for f := e.parent; f != nil; f = f.parent {
			if counts[f]++; counts[f] != f.entries || mixed[f] || holdsBase(patterns, f.path) {
				break
			}
			if full[f] = true; covered[f.entry] {
				break // Its parent counts it as a match.
			}
		}
	}
	return full
}

func holdsBase(patterns []Pattern, path string) bool {
	return slices.ContainsFunc(patterns, func(p Pattern) bool { return p.Collapse && plan.Within(p.Base, path) })
}

// topmost returns the highest full folder from f upwards, or nil.
func topmost(f *folder, full map[*folder]bool) (top *folder) {
	for ; f != nil; f = f.parent {
		if full[f] {
			top = f
		}
	}
	return top
}
