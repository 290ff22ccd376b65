package environ

import (
	"slices"
	"strings"
)

// StripValue is StripSetting for a value that may also be a connection string.
func StripValue(name, value string) string { return StripSetting(name, stripConnection(value)) }

// stripConnection takes the password out of a connection string that is no URL.
func stripConnection(text string) string {
	// Go's MySQL driver has user:password@tcp(host), and Oracle's user/password@host.
	if at := max(strings.LastIndex(text, "@tcp("), strings.LastIndex(text, "@unix(")); at >= 0 {
		if user, password, _ := strings.Cut(text[:at], ":"); password != "" && !IsReference(password) {
			text = user + text[at:]
		}
	} else if at := strings.LastIndexByte(text, '@'); at >= 0 && strings.HasPrefix(text, "jdbc:oracle:") {
		text = upToAny(text[:at], "/") + text[at:]
	}
	return stripParameters(text, "?&;, \t\n")
}

// stripParameters empties each secret NAME=VALUE that starts text or follows one of the delimiters.
func stripParameters(text, delimiters string) string {
	var clean strings.Builder
	copied := 0
	for i := 0; i < len(text); i++ {
		if text[i] != '=' {
			continue
		}
		before := strings.TrimRight(text[:i], " ")
		start := strings.LastIndexAny(before, delimiters) + 1
		if !isSecretParameter(before[start:]) {
			continue
		}
		from := len(text) - len(strings.TrimLeft(text[i+1:], " "))
		if len(before) == i && strings.Contains(upToAny(text[from:], " ;"), "=") && from > i+1 {
			continue // It is empty, and the next parameter follows.
		}
		end := from + parameterLen(text[from:], text[:start])
		if value := text[from:end]; !IsReference(value) && value != "true" && value != "false" && !isShellExpansion(text[from:]) {
			clean.WriteString(text[copied:from])
			copied = end
		}
		i = end - 1
	}
	return clean.String() + text[copied:]
}

// isSecretParameter is stricter than IsSecret, since any variable may hold
// NAME=VALUE: --sort-key=size and -DMAX_TOKEN=8 stay.
func isSecretParameter(name string) bool {
	name = strings.TrimPrefix(name, "--")
	if !isIdentifier(strings.ReplaceAll(name, "-", "_")) || name[0] == '-' {
		return false
	}
	return isSecretName(name, false) && !DescribesSecret(name) || slices.Contains([]string{"pwd", "accountkey", "sig"}, strings.ToLower(name))
}

// DescribesSecret reports whether an option that has a secret's word in its name
// is only about one, as --token-file, --password-length and --max-token are.
func DescribesSecret(option string) bool {
	first, rest := nextWord(option)
	previous, last := "", first
	for word, rest := nextWord(rest); word != ""; word, rest = nextWord(rest) {
		previous, last = last, word
	}
	endsInSecret := last == "" || isDigit(last[0]) || isSecretName("A_"+last, true) || slices.Contains(variables[wordPair], previous+"_"+last) ||
		slices.Contains([]string{"VALUE", "STRING", "ID", "HASH", "DATA"}, last)
	return !endsInSecret || slices.Contains([]string{"MAX", "MIN", "NUM", "NO"}, first)
}

// isShellExpansion reports whether text starts with what only a script assigns, as in pwd=$(pwd).
func isShellExpansion(text string) bool {
	text = strings.TrimPrefix(text, `"`)
	return upToAny(text, "\"; \t\n") == "$PWD" || strings.HasPrefix(text, "$(") && strings.Contains(text, ")") ||
		strings.HasPrefix(text, "`") && strings.Contains(text[1:], "`")
}

// parameterLen measures the value at the start of text. What came before tells which syntax it is in.
func parameterLen(text, before string) int {
	if i := strings.IndexAny(text, `"'{`); i == 0 {
		closer := strings.Replace(text[:1], "{", "}", 1)
		for i++; i < len(text); i++ {
			if text[i] == '\\' || strings.HasPrefix(text[i:], closer+closer) {
				i++
			} else if text[i] == closer[0] {
				return i + 1
			}
		}
		return len(text)
	}
	switch {
	case strings.HasSuffix(before, "?"), strings.HasSuffix(before, "&"):
		return len(upToAny(text, "& \t\n"))
	case strings.HasSuffix(strings.TrimRight(before, " "), ";"), before == "" && strings.Contains(text, ";"):
		return len(upToAny(text, ";\n"))
	default:
		return len(upToAny(text, " \t\n"))
	}
}
