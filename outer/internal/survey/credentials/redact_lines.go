package credentials

import (
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/caller/environ"
)

// lineFormat describes a file with one setting to a line. A secret is emptied
// and never removed, because builds fail on a property that is not defined.
// Comments count as settings: they are where old tokens are kept.
type lineFormat struct {
	separators   string // any of these ends the key
	empty        string // how an empty value is written
	continues    bool   // a backslash joins a line to the next
	indents      bool   // a value may start on the next line, further indented
	holdsScripts bool   // so NAME=VALUE in a value is no connection string
	isSecret     func(key, value string) bool
}

func redactINI(file []byte) []byte {
	return lineFormat{separators: "=", isSecret: isSecret}.redact(file)
}

func redactPip(file []byte) []byte {
	return lineFormat{separators: "=:", indents: true, isSecret: isSecret}.redact(file)
}

func redactGit(file []byte) []byte {
	return lineFormat{separators: "=", continues: true, holdsScripts: true, isSecret: environ.IsGitSecret}.redact(file)
}

func redactYarn(file []byte) []byte {
	return lineFormat{separators: " \t", empty: `""`, isSecret: isSecret}.redact(file)
}

func redactProperties(file []byte) []byte {
	return lineFormat{separators: "=: \t", continues: true, isSecret: isSecret}.redact(file)
}

func (f lineFormat) redact(file []byte) []byte {
	var clean strings.Builder
	for text := string(file); text != ""; {
		n := f.lineLen(text)
		line := strings.TrimRight(text[:n], "\r\n")
		clean.WriteString(f.redactLine(line))
		clean.WriteString(text[len(line):n])
		text = text[n:]
	}
	return []byte(environ.StripURLs(clean.String()))
}

// lineLen measures the first line of text with those that continue it.
func (f lineFormat) lineLen(text string) (n int) {
	for line := range strings.Lines(text) {
		n += len(line)
		line = strings.TrimRight(line, "\r\n")
		if key := strings.TrimSpace(line); f.indents && strings.TrimRight(key, f.separators) != key && indentOf(text[n:]) > indentOf(line) {
			continue
		}
		backslashes := len(line) - len(strings.TrimRight(line, `\`))
		if !f.continues || backslashes%2 == 0 || strings.IndexAny(strings.TrimSpace(line), "#;!") == 0 {
			break
		}
	}
	return n
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

func (f lineFormat) redactLine(line string) string {
	setting := strings.TrimLeft(line, "#;! \t")
	if strings.HasPrefix(setting, "[") { // git allows a setting after a section's header.
		setting = strings.TrimSpace(setting[strings.IndexByte(setting, ']')+1:])
	}
	end := strings.IndexAny(setting, f.separators)
	if end < 0 {
		return line
	}
	// npm puts a registry before the key: //host/path/:_authToken.
	key := strings.Trim(setting[strings.LastIndexByte(setting[:end], ':')+1:end], "\" \t")
	value := strings.TrimLeft(setting[end:], f.separators+" \t\r\n")
	head := strings.TrimSuffix(line, value)
	if f.isSecret(key, value) && !isHarmless(value) {
		return head + f.empty
	}
	if f.holdsScripts {
		return head + stripQuoted(key, value, environ.StripSetting)
	}
	return head + stripQuoted(key, value, environ.StripValue)
}

// stripQuoted takes the credentials out of a value and leaves its quotes paired.
func stripQuoted(key, value string, strip func(key, value string) string) string {
	bare := strings.TrimLeft(value, `"'`)
	opening := value[:len(value)-len(bare)]
	inner := strings.TrimSuffix(bare, opening)
	return opening + strip(key, inner) + bare[len(inner):]
}

// isSecret adds the names that are secret in a file, and not in the environment, such as ODBC's PWD.
func isSecret(key, value string) bool {
	return environ.IsSecret(key, value) || slices.Contains([]string{"pwd", "pass", "pw", "pat"}, strings.ToLower(strings.Trim(key, `"'-:`)))
}

// isHarmless reports whether a value under a secret's name is a switch, or refers to a variable.
func isHarmless(value string) bool {
	value = strings.Trim(value, "\"' \t\r\n")
	if user, password, ok := strings.Cut(value, "}:"); ok && environ.IsReference(user+"}") {
		value = password
	}
	return value == "" || value == "true" || value == "false" || environ.IsReference(strings.TrimPrefix(value, "Bearer "))
}
