//go:build linux

package glob

import "strings"

// These functions take globs that doublestar has validated.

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
