//go:build linux

package glob

import (
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// program holds runs of steps, in the order of their patterns. Each run ends in done.
type program []step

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
	suffix               // the name ends in text
	wildcard             // doublestar matches the name with text
	anyDepth             // any number of names; never followed by anyDepth or done
	done                 // the path matches
)

// state lists in rising order the steps that a folder's entries are tested against.
type state []int

// start is the state of the root.
func (p program) start() state {
	var first state
	for i := range p {
		if i == 0 || p[i-1].kind == done {
			first = p.add(first, i)
		}
	}
	return first
}

// advance appends to the empty next the steps that follow from an entry's name.
func (p program) advance(next, current state, name string, folder bool) state {
	for _, i := range current {
		switch s := &p[i]; {
		case s.kind == anyDepth && folder:
			next = p.add(next, i)
		case s.matches(name):
			next = p.add(next, i+1)
		}
	}
	return next
}

// add appends step i, and the one after a **, which may stand for no name at all.
// Steps arrive in order, so one that is not past the last is there already.
func (p program) add(s state, i int) state {
	if len(s) == 0 || s[len(s)-1] < i {
		s = append(s, i)
	}
	if p[i].kind == anyDepth {
		return p.add(s, i+1)
	}
	return s
}

func (s *step) matches(name string) bool {
	switch s.kind {
	case base, exact:
		return name == s.text
	case suffix:
		return strings.HasSuffix(name, s.text)
	case wildcard:
		return doublestar.MatchUnvalidated(s.text, name)
	default:
		return false
	}
}

// partition splits s by a test on its steps.
func (p program) partition(s state, test func(step) bool) (pass, fail state) {
	for _, i := range s {
		if test(p[i]) {
			pass = append(pass, i)
		} else {
			fail = append(fail, i)
		}
	}
	return pass, fail
}

func (s step) inBase() bool    { return s.kind == base }
func (s step) isLiteral() bool { return s.kind == base || s.kind == exact }
