//go:build linux

package explain

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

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
	i := slices.IndexFunc(t.Denials, func(old report.Denial) bool {
		return old.Kind == d.Kind && old.Target == d.Target && (old.Rule == d.Rule || !strings.HasPrefix(d.Rule, GateRule))
	})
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

const (
	// maxLines bounds the lines that a person is shown. The report has the rest.
	maxLines = 20
	// maxUngrouped is how many denials by one rule in one folder still get a line each.
	maxUngrouped = 3
)

// Line formats a denial for a person.
func Line(d report.Denial) string { return group{d}.line() }

// Lines formats denials for a person, and says how many more there were.
func Lines(denials []report.Denial, omitted int) (lines []string) {
	for _, g := range byFolder(denials) {
		if len(lines) < maxLines {
			lines = append(lines, g.line())
		} else {
			omitted += len(g)
		}
	}
	if omitted > 0 {
		lines = append(lines, fmt.Sprintf("and %d more denials; --report lists up to %d", omitted, report.MaxDenials))
	}
	return lines
}

// group is denials that share a line.
type group []report.Denial

// byFolder groups the denials that one rule made in one folder, and keeps their order.
func byFolder(denials []report.Denial) (groups []group) {
	type key struct {
		kind         report.Kind
		rule, folder string
	}
	keyOf := func(d report.Denial) key { return key{d.Kind, d.Rule, path.Dir(d.Target)} }
	alike := map[key]group{}
	for _, d := range denials {
		alike[keyOf(d)] = append(alike[keyOf(d)], d)
	}
	for _, d := range denials {
		if g := alike[keyOf(d)]; len(g) <= maxUngrouped || !path.IsAbs(d.Target) {
			groups = append(groups, group{d})
		} else if d.Target == g[0].Target {
			groups = append(groups, g)
		}
	}
	return groups
}

func (g group) line() string {
	first := g[0]
	line := fmt.Sprintf("denied %s %s (%s)", first.Kind, first.Target, first.Rule)
	if len(g) > 1 {
		line += fmt.Sprintf(", and %d more in that folder", len(g)-1)
	}
	switch differs := func(d report.Denial) bool { return !slices.Equal(d.Allow, first.Allow) }; {
	case len(first.Allow) == 0:
	case slices.ContainsFunc(g, differs):
		line += "; allow the first with " + shellquote.Join(first.Allow...)
	default:
		line += "; allow with " + shellquote.Join(first.Allow...)
	}
	if first.Hint != "" {
		line += "; " + first.Hint
	}
	return line
}
