//go:build linux

package glob

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/shared/fault"
)

const maxGlobSize = 4096

// compile turns every alternative of every pattern into a sequence of steps from
// the root, so that patterns with different bases share one walk.
func compile(patterns []Pattern) (matcher, error) {
	var steps matcher
	for i, pattern := range patterns {
		alternatives, err := pattern.alternatives()
		if err != nil {
			return nil, err
		}
		for _, alternative := range alternatives {
			sequence, err := pattern.steps(alternative)
			if err != nil {
				return nil, err
			}
			for _, s := range sequence {
				s.pattern = i
				steps = append(steps, s)
			}
		}
	}
	return steps, nil
}

func (p Pattern) String() string { return strings.TrimSuffix(p.Base, "/") + "/" + p.Glob }

func (p Pattern) invalid(cause string) *fault.Error {
	return fault.New(fault.PolicyInvalid, "invalid glob %s: %s", p, cause)
}

func (p Pattern) alternatives() ([]string, error) {
	switch {
	case !path.IsAbs(p.Base) || path.Clean(p.Base) != p.Base:
		return nil, p.invalid("its base is not a clean absolute path")
	case inKernelFolder(p.Base) && !plan.Within(p.Base, "/dev/shm"):
		return nil, p.invalid("/proc, /sys and /dev are never searched").WithHint("name the paths without wildcards")
	case len(p.Glob) > maxGlobSize:
		return nil, fault.New(fault.LimitExceeded, "a glob under %s is longer than the limit of 4,096 bytes", p.Base).
			WithHint("split it into several globs")
	case !doublestar.ValidatePattern(p.Glob):
		return nil, p.invalid(`a [ or { has no partner, or it ends in \`).
			WithHint(`put \ before each of * ? [ ] { } \ that stands for itself`)
	}
	alternatives, ok := expand(p.Glob)
	if !ok {
		return nil, fault.New(fault.LimitExceeded, "the glob %s has more than the limit of 1,024 alternatives", p).
			WithHint("use * or [...] in place of some of the braces")
	}
	return alternatives, nil
}

// inKernelFolder reports whether path lies in a tree that the kernel generates.
func inKernelFolder(path string) bool {
	return plan.Within(path, "/proc") || plan.Within(path, "/sys") || plan.Within(path, "/dev")
}

func (p Pattern) steps(alternative string) ([]step, error) {
	if strings.HasPrefix(alternative, "/") {
		return nil, p.invalid("an alternative starts with /").WithHint("give each absolute path as a rule of its own")
	}
	var sequence []step
	for name := range strings.SplitSeq(p.Base, "/") {
		if name != "" {
			sequence = append(sequence, step{kind: base, text: name})
		}
	}
	deep := false // a ** is pending; one at the end adds nothing to the folder before it
	for _, tokens := range segments(alternative) {
		switch s := segmentStep(tokens); {
		case s.kind == anyDepth:
			deep = true
		case s.kind == exact && (s.text == "" || s.text == "."):
		case s.kind == exact && s.text == "..":
			return nil, p.invalid(".. cannot follow a wildcard or stand in braces").WithHint("name the folder directly")
		case deep:
			sequence, deep = append(sequence, step{kind: anyDepth}, s), false
		default:
			sequence = append(sequence, s)
		}
	}
	return append(sequence, step{kind: done}), nil
}

// segmentStep returns the step for one name of a glob.
func segmentStep(tokens []string) step {
	if slices.Equal(tokens, []string{"*", "*"}) {
		return step{kind: anyDepth}
	}
	if name, ok := literal(tokens); ok {
		return step{kind: exact, text: name}
	}
	// Within a name, several stars are one. doublestar misses "a" with "a***".
	tokens = slices.CompactFunc(tokens, func(a, b string) bool { return a == "*" && b == "*" })
	return step{kind: wildcard, text: strings.Join(tokens, "")}
}

// The functions from here on take globs that doublestar has validated.

// maxAlternatives bounds what {a,b}{c,d}... may multiply out to.
const maxAlternatives = 1024

// tokenSize is the length of the escape or class that starts glob, or else 1.
// Braces, commas and stars inside such a token are ordinary characters.
func tokenSize(glob string) int {
	switch glob[0] {
	case '\\':
		return 2
	case '[':
		size := 1
		if glob[size] == '!' || glob[size] == '^' {
			size++
		}
		for first := size; size == first || glob[size] != ']'; size++ {
			if glob[size] == '\\' {
				size++
			}
		}
		return size + 1
	default:
		return 1
	}
}

// expand multiplies out the braces, which may span folders. It gives up past
// maxAlternatives.
func expand(glob string) (plain []string, ok bool) {
	for pending := []string{glob}; len(pending) > 0; {
		before, choices, after := cutBraces(pending[0])
		pending = pending[1:]
		if choices == nil {
			plain = append(plain, before)
		}
		for _, choice := range choices {
			pending = append(pending, before+choice+after)
		}
		if len(plain)+len(pending) > maxAlternatives {
			return nil, false
		}
	}
	return plain, true
}

// cutBraces splits glob around its first outermost pair of braces.
func cutBraces(glob string) (before string, choices []string, after string) {
	depth, start := 0, 0
	for i := 0; i < len(glob); i += tokenSize(glob[i:]) {
		switch c := glob[i]; {
		case c == '{':
			if depth++; depth == 1 {
				before, start = glob[:i], i+1
			}
		case c == ',' && depth == 1:
			choices, start = append(choices, glob[start:i]), i+1
		case c == '}':
			if depth--; depth == 0 {
				return before, append(choices, glob[start:i]), glob[i+1:]
			}
		}
	}
	return glob, nil, ""
}

// segments splits a glob without braces into one token list for each name.
func segments(glob string) [][]string {
	all := [][]string{nil}
	for glob != "" {
		token := glob[:tokenSize(glob)]
		glob = glob[len(token):]
		if token == "/" || token == `\/` {
			all = append(all, nil)
		} else {
			all[len(all)-1] = append(all[len(all)-1], token)
		}
	}
	return all
}

// literal returns the one name that tokens match, if they hold no wildcard.
func literal(tokens []string) (string, bool) {
	var name strings.Builder
	for _, token := range tokens {
		if token == "*" || token == "?" || token[0] == '[' {
			return "", false
		}
		name.WriteByte(token[len(token)-1])
	}
	return name.String(), true
}
