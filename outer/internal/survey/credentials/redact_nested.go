package credentials

import (
	"strings"
	"unicode"

	"github.com/airlock/airlock/outer/internal/caller/environ"
)

// nestedFormat describes a file whose settings can stand anywhere on a line and
// run over several. It is scanned, not parsed, so that a file with a mistake in
// it loses its secrets too, and all other bytes stay as they are.
type nestedFormat struct {
	assign byte
	blanks string // what may stand between that and the value
	// valueLen measures the value at the start of text, whose key is in that column.
	valueLen func(text string, column int) int
}

func redactTOML(file []byte) []byte { return nestedFormat{'=', " \t", tomlValueLen}.redact(file) }
func redactYAML(file []byte) []byte { return nestedFormat{':', " \t", yamlValueLen}.redact(file) }

// emptyTOML and emptyJSON are for files that hold only secrets, where the tool stops if it cannot read them.
func emptyTOML([]byte) []byte { return nil }
func emptyJSON([]byte) []byte { return []byte("{}\n") }

// RedactJSON empties strings only, so that each value keeps its type.
func RedactJSON(file []byte) []byte {
	return nestedFormat{':', " \t\r\n", func(text string, _ int) int { return quotedLen(text) }}.redact(file)
}

func (f nestedFormat) redact(file []byte) []byte {
	var clean strings.Builder
	text := string(file)
	for i := 0; i < len(text); {
		n, replacement := 1, text[i:i+1]
		midWord := text[i] == '\'' && i > 0 && unicode.IsLetter(rune(text[i-1])) // As in "don't".
		if quoted := quotedLen(text[i:]); quoted > 0 && !midWord {
			n, replacement = quoted, stripQuoted("", text[i:i+quoted], environ.StripValue)
		} else if text[i] == f.assign && !strings.HasPrefix(text[i:], "://") {
			n, replacement = f.redactAssignment(text[:i], text[i:])
		}
		clean.WriteString(replacement)
		i += n
	}
	return []byte(environ.StripURLs(clean.String()))
}

// redactAssignment returns what to put for the first n bytes of text, which starts with the assignment's sign.
func (f nestedFormat) redactAssignment(before, text string) (n int, replacement string) {
	key, column := keyBefore(strings.TrimRight(before, f.blanks))
	rest := strings.TrimLeft(text[1:], f.blanks)
	head, value := text[:len(text)-len(rest)], rest[:quotedLen(rest)]
	if isSecret(key, value) {
		if value = rest[:f.valueLen(rest, column)]; isHarmless(value) {
			return len(head + value), head + value
		} else if len(head) == 1 { // YAML needs a space after the colon.
			return len(head + value), head + ` ""`
		}
		return len(head + value), head + `""`
	}
	if line := rest[:strings.IndexAny(rest+"\n", "\r\n")]; value == "" && !strings.ContainsAny(line, `{["'#`) && environ.StripValue(key, line) != line {
		value = line // YAML needs no quotes.
	} else if value == "" && strings.HasSuffix(strings.ToLower(key), "proxy") {
		value = line[:strings.IndexAny(line+" ", " \t")]
	}
	return len(head + value), head + stripQuoted(key, value, environ.StripValue)
}

// keyBefore returns the last part of the key with which text ends, and its column.
func keyBefore(text string) (key string, column int) {
	start := strings.LastIndexAny(text, " \t\n{,#") + 1
	key = text[start:]
	return strings.Trim(key[strings.LastIndexByte(key, '.')+1:], `"'`), start - (strings.LastIndexByte(text[:start], '\n') + 1)
}

// quotedLen measures the string at the start of text, or returns zero.
func quotedLen(text string) int {
	if text == "" || text[0] != '"' && text[0] != '\'' {
		return 0
	}
	quote := text[:1]
	if strings.HasPrefix(text, `"""`) || strings.HasPrefix(text, "'''") {
		quote = text[:3]
	}
	for i := len(quote); i < len(text); i++ {
		switch {
		case text[i] == '\\' && quote[0] == '"':
			i++
		case text[i] == '\n' && len(quote) == 1:
			return 0
		case strings.HasPrefix(text[i:], quote):
			return i + len(quote)
		}
	}
	return 0
}

func tomlValueLen(text string, _ int) int {
	depth := 0
	for i := 0; i < len(text); i++ {
		if n := quotedLen(text[i:]); n > 0 {
			i += n - 1
		} else if depth == 0 && strings.IndexByte(",}]\r\n", text[i]) >= 0 {
			return len(strings.TrimRight(text[:i], " \t"))
		} else if text[i] == '{' || text[i] == '[' {
			depth++
		} else if text[i] == '}' || text[i] == ']' {
			depth--
		}
	}
	return len(text)
}

// yamlValueLen takes in the lines below that are indented further than the key.
func yamlValueLen(text string, column int) int {
	if n := quotedLen(text); n > 0 {
		return n
	}
	first, below, _ := strings.Cut(text, "\n")
	inBraces := strings.Contains(first, "}") || strings.HasSuffix(strings.TrimSpace(first), ",")
	if end := strings.IndexAny(first, ",}"); inBraces && !strings.HasPrefix(first, "${") {
		return end
	}
	n, next := len(strings.TrimRight(first, "\r")), len(first)+1
	for line := range strings.Lines(below) {
		if strings.TrimSpace(line) != "" {
			if len(line)-len(strings.TrimLeft(line, " ")) <= column {
				break
			}
			n = next + len(strings.TrimRight(line, "\r\n"))
		}
		next += len(line)
	}
	return n
}
