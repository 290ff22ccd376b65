package environ

import (
	"slices"
	"strings"
)

// IsSecret reports whether a variable, or a setting in a file, looks like a
// secret. Names are judged by word, so that TOKENIZERS_PARALLELISM is not one.
func IsSecret(name, value string) bool {
	return strings.Contains(value, "PRIVATE KEY-----") || isSecretName(name, true) || isBundlerLogin(name)
}

// IsGitSecret is IsSecret for git's settings, whose keys ignore case and may
// have a URL in the middle.
func IsGitSecret(key, value string) bool {
	name := strings.ToLower(key[strings.LastIndexByte(key, '.')+1:])
	return name == "extraheader" || name == "helper" && helperHoldsSecret(value) || IsSecret(name, value)
}

// isSecretName compares the words of name with the table. Those that count only at the end are optional.
func isSecretName(name string, byLastWord bool) bool {
	var previous, last string
	for word, rest := nextWord(name); word != ""; word, rest = nextWord(rest) {
		previous, last = last, word
		endsIn := func(suffix string) bool { return strings.HasSuffix(word, suffix) }
		if slices.ContainsFunc(variables[wordEnd], endsIn) || slices.Contains(variables[wholeWord], word) || hasPair(variables[wordPair], previous, word) {
			return true
		}
	}
	return byLastWord && (slices.Contains(variables[lastWord], last) ||
		previous != "" && slices.Contains(variables[lastOfMany], last) && !hasPair(variables[exceptPair], previous, last))
}

func hasPair(pairs []string, first, second string) bool {
	return slices.ContainsFunc(pairs, func(pair string) bool {
		return len(pair) == len(first)+1+len(second) && pair[len(first)] == '_' && pair[:len(first)] == first && pair[len(first)+1:] == second
	})
}

// isBundlerLogin knows the settings that Bundler names after a host, such as BUNDLE_GITHUB__COM.
func isBundlerLogin(name string) bool {
	first, _, dotted := strings.Cut(name, "__")
	return dotted && strings.HasPrefix(first, "BUNDLE_") && !slices.Contains([]string{"BUILD", "LOCAL", "MIRROR", "GEM"}, first[len("BUNDLE_"):])
}

// nextWord returns the first word of name in upper case, and what follows it.
// Words end at punctuation, around digits, and at the humps of camelCase.
func nextWord(name string) (word, rest string) {
	start := 0
	for start < len(name) && !isLetter(name[start]) && !isDigit(name[start]) {
		start++
	}
	end := min(start+1, len(name))
	for end < len(name) && sameWord(name[end-1], name[end]) {
		end++
	}
	return strings.ToUpper(name[start:end]), name[end:]
}

func sameWord(a, b byte) bool {
	return isDigit(a) && isDigit(b) || isUpper(a) && isLetter(b) || isLower(a) && isLower(b)
}

func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLetter(c byte) bool { return isLower(c) || isUpper(c) }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
