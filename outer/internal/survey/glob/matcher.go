//go:build linux

package glob

import (
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

// matcher tests a path one name at a time, which doublestar cannot: the walk must know
// whether anything below a folder may match. It holds one sequence of steps for each
// alternative of each pattern, in the order of the patterns. Each sequence ends in done.
type matcher []step

// step tests one name of a path.
type step struct {
	kind    kind
	text    string
	pattern int
}

type kind int

const (
	base     kind = iota // the name is text, a part of Pattern.Base
	exact                // the name is text
	wildcard             // doublestar matches the name with text
	anyDepth             // any number of names; never followed by anyDepth or done
	done                 // the path matches
)

// state lists in rising order the steps that a folder's entries are tested against.
type state []int

// start is the state of the root.
func (m matcher) start() state {
	var first state
	for i := range m {
		if i == 0 || m[i-1].kind == done {
			first = m.add(first, i)
		}
	}
	return first
}

// advance returns the steps that follow from an entry's name.
func (m matcher) advance(current state, name string, folder bool) (next state) {
	for _, i := range current {
		switch s := &m[i]; {
		case s.kind == anyDepth && folder:
			next = m.add(next, i)
		case s.matches(name):
			next = m.add(next, i+1)
		}
	}
	return next
}

// add appends step i, and the one after a **, which may stand for no name at all.
// Steps arrive in order, so one that is not past the last is there already.
func (m matcher) add(s state, i int) state {
	if len(s) == 0 || s[len(s)-1] < i {
		s = append(s, i)
	}
	if m[i].kind == anyDepth {
		return m.add(s, i+1)
	}
	return s
}

func (s *step) matches(name string) bool {
	switch s.kind {
	case base, exact:
		return name == s.text
	case wildcard:
		return doublestar.MatchUnvalidated(s.text, name)
	default:
		return false
	}
}

// partition splits s by a test on its steps.
func (m matcher) partition(s state, test func(step) bool) (pass, fail state) {
	for _, i := range s {
		if test(m[i]) {
			pass = append(pass, i)
		} else {
			fail = append(fail, i)
		}
	}
	return pass, fail
}

// patternsOf lists the patterns that have a step in s.
func (m matcher) patternsOf(s state) (patterns []int) {
	for _, i := range s {
		patterns = append(patterns, m[i].pattern)
	}
	return slices.Compact(patterns)
}

// without removes in place the steps of some patterns.
func (m matcher) without(s state, patterns []int) state {
	return slices.DeleteFunc(s, func(i int) bool { return slices.Contains(patterns, m[i].pattern) })
}

func (s step) isDone() bool    { return s.kind == done }
func (s step) inBase() bool    { return s.kind == base }
func (s step) isLiteral() bool { return s.kind == base || s.kind == exact }
