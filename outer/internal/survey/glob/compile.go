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
