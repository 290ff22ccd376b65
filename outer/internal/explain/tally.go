//go:build linux

package explain

import (
	"fmt"
	"slices"

	"github.com/kballard/go-shellquote"

	"github.com/airlock/airlock/outer/internal/report"
)

// maxLines bounds the denials that a person is shown. The report has the rest.
const maxLines = 20

// Tally counts the denials of one command.
type Tally struct {
	Denials  []report.Denial
	Omitted  int // denials past the report's limit
	Unjudged int // attempts past PID 1's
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

// Line words a denial for a person.
func Line(d report.Denial) string {
	line := fmt.Sprintf("denied %s %s (%s)", d.Kind, d.Target, d.Rule)
	if len(d.Allow) > 0 {
		line += "; allow with " + shellquote.Join(d.Allow...)
	}
	if d.Hint != "" {
		line += "; " + d.Hint
	}
	return line
}

// Lines words denials for a person, and says how many more there were.
func Lines(denials []report.Denial, omitted int) (lines []string) {
	for _, d := range denials[:min(len(denials), maxLines)] {
		lines = append(lines, Line(d))
	}
	if more := len(denials) - len(lines) + omitted; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more denials; --report lists up to %d", more, report.MaxDenials))
	}
	return lines
}
