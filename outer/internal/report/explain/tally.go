//go:build linux

package explain

import (
	"slices"

	"github.com/airlock/airlock/outer/internal/report"
)

// Tally counts the denials of one command.
type Tally struct {
	Denials  []report.Denial
	Omitted  int // denials past the report's limit
	Unjudged int // attempts that PID 1 had no room to record
}

// Add counts d, together with an earlier one of its kind and target.
func (t *Tally) Add(d report.Denial) {
	i := slices.IndexFunc(t.Denials, func(old report.Denial) bool { return old.Kind == d.Kind && old.Target == d.Target })
	switch {
	case i >= 0:
		t.Denials[i].Count += d.Count
		t.Denials[i].Allow = union(t.Denials[i].Allow, d.Allow)
	case len(t.Denials) < report.MaxDenials:
		d.Allow = union(nil, d.Allow)
		t.Denials = append(t.Denials, d)
	default:
		t.Omitted++
	}
}

// union adds the flags of more, each with its value, that flags lacks.
func union(flags, more []string) []string {
	merged := append([]string{}, flags...)
	for pair := range slices.Chunk(more, 2) {
		if !slices.ContainsFunc(slices.Collect(slices.Chunk(merged, 2)), func(old []string) bool { return slices.Equal(old, pair) }) {
			merged = append(merged, pair...)
		}
	}
	return merged
}
