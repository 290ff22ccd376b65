package credentials

import (
	"path"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/airlock/airlock/outer/internal/caller/environ"
)

// SSHOption splits a line of ssh_config into its keyword, in lower case, and its values.
func SSHOption(line string) (keyword string, values []string) {
	line = strings.TrimSpace(line)
	end := strings.IndexAny(line, " \t=")
	if end < 0 || line[0] == '#' {
		return "", nil
	}
	values, _ = shellquote.Split(strings.TrimLeft(line[end:], " \t=")) // ssh reports an open quote.
	if comment := slices.IndexFunc(values, func(v string) bool { return strings.HasPrefix(v, "#") }); comment >= 0 {
		values = values[:comment]
	}
	return strings.ToLower(line[:end]), values
}

// RedactSSH takes the secrets out of an ssh_config, and leaves it valid. A
// command that holds one becomes false, so that ssh does not go round a proxy.
func RedactSSH(config string) string {
	var clean strings.Builder
	for line := range strings.Lines(config) {
		if holdsSecret(line) {
			line = sshLineWithoutSecrets(SSHOption(line)) + line[len(strings.TrimRight(line, "\r\n")):]
		}
		clean.WriteString(line)
	}
	return clean.String()
}

// sshLineWithoutSecrets writes a line anew, and so leaves out any comment.
func sshLineWithoutSecrets(keyword string, values []string) string {
	switch inValues := holdsSecret(strings.Join(values, " ")); {
	case keyword == "setenv":
		values, _ = environ.Filter(values, false)
	case strings.HasSuffix(keyword, "command"):
		return keyword + " false"
	case keyword == "match" && inValues:
		return "match exec false"
	case inValues || isSecret(keyword, ""):
		return ""
	}
	if len(values) == 0 {
		return ""
	}
	for _, value := range values {
		keyword += ` "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
	}
	return keyword
}

// holdsSecret looks for a password in a command line, at any depth of quoting.
func holdsSecret(line string) bool {
	words := strings.FieldsFunc(line, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`"';&|`, r) })
	for i, word := range words {
		if keyword, rest, ok := strings.Cut(word, "="); ok && i == 0 && !isSecret(keyword, "") {
			word = rest // As in ProxyCommand=sshpass.
		}
		name, value, assigns := strings.Cut(word, "=")
		if len(word) > 2 && slices.Contains(loginFlags, word[:2]) {
			name, value = word[:2], word[2:]
		}
		if value == "" && i+1 < len(words) {
			value = words[i+1]
		}
		hasValue := assigns || strings.HasSuffix(name, ":") || strings.HasPrefix(name, "-") && !strings.HasPrefix(value, "-")
		if hasValue && isSecretArgument(name, value) || environ.StripURLs(word) != word || path.Base(word) == "sshpass" && givesPassword(words[i+1:]) {
			return true
		}
	}
	return strings.Contains(line, "PRIVATE KEY-----")
}

// loginFlags take USER:PASSWORD, in curl and proxytunnel.
var loginFlags = []string{"-u", "-U", "-P", "--user", "--proxy-user"}

func isSecretArgument(name, value string) bool {
	isLogin := slices.Contains(loginFlags, name) && strings.Contains(value, ":") || strings.HasSuffix(name, ",proxyauth")
	isLiteral := !isHarmless(value) && !strings.HasPrefix(value, "$(")
	return isLiteral && (isLogin || isSecret(name, value) && !environ.DescribesSecret(name)) || environ.StripValue(name, value) != value
}

// givesPassword reports whether sshpass gets -p, and no file or variable to read instead.
func givesPassword(args []string) bool {
	for _, arg := range args {
		if options, ok := strings.CutPrefix(arg, "-"); ok && strings.IndexAny(strings.TrimLeft(options, "v"), "pefd") == 0 {
			return strings.TrimLeft(options, "v")[0] == 'p'
		}
	}
	return false
}
