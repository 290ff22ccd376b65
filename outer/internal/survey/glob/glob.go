//go:build linux

// Package glob finds the paths that patterns match, in one bounded walk:
//
//	matches, err := glob.Find(ctx, []glob.Pattern{{Base: workspace, Glob: "**/.env", Collapse: true}})
//
// The tree may have been written by an earlier sandbox, so no link is followed
// and no folder is trusted to be readable, shallow or small. The result is a
// snapshot: what appears or moves during the walk, or after it, is not covered.
package glob

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// maxEntries bounds the folder entries that one walk reads.
const maxEntries = 2_000_000

// Pattern is a glob and the folder at which it starts.
type Pattern struct {
	Base     string // absolute, literal and canonical
	Glob     string // relative to Base, in doublestar's syntax
	Collapse bool   // a folder may be reported in place of the matches in it
}

// Match is a path that a pattern matches. Nothing below a matched folder is
// reported for the same pattern.
type Match struct {
	Path    string
	Pattern int  // an index into the patterns
	Link    bool // the match is a symlink
	Whole   bool // a folder, reported in place of everything in it
}

// HasMeta reports whether pattern has a wildcard, a class or alternatives.
func HasMeta(pattern string) bool { return strings.ContainsAny(pattern, "*?[{") }

// Find returns the matches of all patterns, sorted by path and then by pattern.
// If ctx ends during the walk, it returns ctx's error.
func Find(ctx context.Context, patterns []Pattern) ([]Match, error) {
	return find(ctx, patterns, maxEntries)
}

// FindInCopy returns what the patterns would match below the folder original, if that held what duplicate does.
func FindInCopy(ctx context.Context, patterns []Pattern, original, duplicate string) ([]Match, error) {
	steps, err := compile(patterns)
	if err != nil {
		return nil, err
	}
	current := steps.start()
	for name := range strings.SplitSeq(original[1:], "/") {
		_, current = steps.partition(steps.advance(current, name, true), step.isDone)
	}
	w := walk{ctx: ctx, patterns: patterns, matcher: steps, limit: maxEntries, route: strings.Split(duplicate[1:], "/")}
	if len(current) > 0 {
		err = w.enter(entry{}, current)
	}
	var matches []Match
	for _, h := range w.hits { // Not collapsed: original may hold more than the matches.
		matches = append(matches, Match{Path: original + h.path()[len(duplicate):], Pattern: h.pattern, Link: h.link, Whole: h.whole})
	}
	return matches, err
}

func find(ctx context.Context, patterns []Pattern, limit int) ([]Match, error) {
	if len(patterns) == 0 {
		return nil, nil
	}
	steps, err := compile(patterns)
	if err != nil {
		return nil, err
	}
	w := walk{ctx: ctx, patterns: patterns, matcher: steps, limit: limit}
	if err := w.enter(entry{}, w.record(entry{}, false, steps.start())); err != nil {
		return nil, err
	}
	var matches []Match
	for _, h := range collapse(patterns, w.hits) {
		matches = append(matches, Match{Path: h.path(), Pattern: h.pattern, Link: h.link, Whole: h.whole})
	}
	slices.SortFunc(matches, func(a, b Match) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.Pattern, b.Pattern))
	})
	return matches, nil
}
