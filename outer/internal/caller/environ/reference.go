package environ

import (
	"slices"
	"strings"
)

// IsReference reports whether a value only names a variable. It holds no
// secret, and must survive for --env to have any effect.
func IsReference(value string) bool {
	if name, ok := strings.CutPrefix(value, "${"); ok {
		// A default, as in ${TOKEN:-abc}, is a secret. An empty one is not.
		name, closed := strings.CutSuffix(name, "}")
		name = strings.TrimRight(strings.TrimPrefix(name, "env:"), ":-?")
		return closed && isIdentifier(strings.ReplaceAll(name, ".", "_"))
	}
	// A password may start with a dollar too, so this name must look like a variable's.
	name, ok := strings.CutPrefix(value, "$")
	if !ok || !isIdentifier(name) {
		return false
	}
	upper, joined := name == strings.ToUpper(name), strings.Contains(name, "_")
	return upper && joined || (upper || joined) && IsSecret(name, "")
}

func isIdentifier(name string) bool {
	isOther := func(c byte) bool { return !isLetter(c) && !isDigit(c) && c != '_' }
	return name != "" && !isDigit(name[0]) && !slices.ContainsFunc([]byte(name), isOther)
}

// helperHoldsSecret reports whether the script of a git credential helper
// spells a password out, instead of taking it from a variable or a command.
func helperHoldsSecret(script string) bool {
	script = strings.NewReplacer(`\\n`, " ", `\n`, " ", `\"`, "", `"`, "", "'", "").Replace(script)
	for rest := script; ; {
		before, after, found := strings.Cut(rest, "=")
		if !found {
			return false
		}
		name := before[strings.LastIndexAny(before, " \t;{(")+1:]
		// In `t=abc; echo password=$t` the secret has an innocent name.
		matters := IsSecret(name, "") || isIdentifier(name) && (strings.Contains(script, "=$"+name) || strings.Contains(script, "=${"+name))
		if matters && !isComputed(after) {
			return true
		}
		rest = after
	}
}

// isComputed reports whether the shell word at the start of script is an expansion and no more.
func isComputed(script string) bool {
	for _, quotes := range [...][2]string{{"$(", ")"}, {"`", "`"}} {
		if rest, ok := strings.CutPrefix(script, quotes[0]); ok {
			command, rest, _ := strings.Cut(rest, quotes[1])
			spelled := strings.Contains(command, "echo") || strings.Contains(command, "printf") || strings.Contains(command, "<<")
			return !spelled && upToAny(rest, " \t\n;") == ""
		}
	}
	word := upToAny(script, " \t\n;")
	if word == "%s" { // The password is printf's last argument.
		arguments := strings.Fields(upToAny(script, "\n;"))
		word = arguments[len(arguments)-1]
	}
	name, bare := strings.CutPrefix(word, "$")
	return IsReference(word) || bare && isIdentifier(name) && name == strings.ToUpper(name)
}
