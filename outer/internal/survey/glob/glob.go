//go:build linux

// Package glob finds the paths that patterns match, in one bounded walk:
//
//	matches, err := glob.Find([]glob.Pattern{{Base: workspace, Glob: "**/.env", Collapse: true}})
//
// The tree may have been written by an earlier sandbox, so no link is followed
// and no folder is trusted to be readable, shallow or small. The result is a
// snapshot: what appears or moves during the walk, or after it, is not covered.
package glob

import (
	"cmp"
	"slices"
	"strings"
)

// maxEntries bounds the folder entries that one Find reads.
const maxEntries = 2_000_000

// Pattern is a glob and the folder at which it starts.
type Pattern struct {
	Base     string // absolute, literal and canonical
	Glob     string // relative to Base, in doublestar's syntax
	Collapse bool   // a folder may stand for the matches in it
}

// Match is a path that a pattern matches. Nothing below a matched folder is
// reported for the same pattern.
type Match struct {
	Path    string
	Pattern int  // an index into the argument of Find
	Link    bool // the match is a symlink
	Whole   bool // a folder that stands for everything in it
}

// HasMeta reports whether pattern has a wildcard, a class or alternatives.
func HasMeta(pattern string) bool { return strings.ContainsAny(pattern, "*?[{") }

// Find returns the matches of all patterns, sorted by path and then by pattern.
func Find(patterns []Pattern) ([]Match, error) { return find(patterns, maxEntries) }

func find(patterns []Pattern, limit int64) ([]Match, error) {
	if len(patterns) == 0 {
		return nil, nil
	}
	program, err := compile(patterns)
	if err != nil {
		return nil, err
	}
	hits, err := walkAll(patterns, program, limit)
	if err != nil {
		return nil, err
	}
	var matches []Match
	for _, h := range collapse(patterns, hits) {
		matches = append(matches, Match{Path: h.path(), Pattern: h.pattern, Link: h.link, Whole: h.whole})
	}
	slices.SortFunc(matches, func(a, b Match) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.Pattern, b.Pattern))
	})
	return matches, nil
}
