package policy

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tailscale/hujson"
)

// form says which JSON values a policy file may give for a setting.
type form int

const (
	formText    form = iota // a string, or {"base64": "..."}
	formNumeric             // a string or a number
	formBoolean
)

func (s Syntax) form() form {
	switch {
	case s.IsBoolean():
		return formBoolean
	case s.Number != "":
		return formNumeric
	default:
		return formText
	}
}

// flagText reads a JSON value as the text that a flag would carry.
func (d document) flagText(value hujson.Value, what string, f form) (string, error) {
	literal, _ := value.Value.(hujson.Literal)
	switch kind := value.Value.Kind(); {
	case f == formBoolean && (kind == 't' || kind == 'f'):
		return string(literal), nil
	case f == formBoolean:
		return "", d.wrongType(value, what, "true or false")
	case f == formNumeric && kind == '0':
		return plainNumber(string(literal)), nil
	case f == formNumeric && kind != '"':
		return "", d.wrongType(value, what, "a number or a string")
	case f == formText && kind == '{':
		return d.rawBytes(value, what)
	default:
		return d.str(value, what)
	}
}

// plainNumber spells 8080.0 and 8.08e3 as 8080. Integers keep all their 64 bits.
func plainNumber(number string) string {
	if value, err := strconv.ParseFloat(number, 64); err == nil && strings.ContainsAny(number, ".eE") {
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return number
}

func (d document) str(value hujson.Value, what string) (string, error) {
	literal, _ := value.Value.(hujson.Literal)
	if literal.Kind() != '"' {
		return "", d.wrongType(value, what, "a string")
	}
	if hasLoneSurrogate(string(literal)) {
		return "", d.refuse(value.StartOffset, "%s holds half of a surrogate pair, which is no character", what).
			WithHint(`write a name that is not UTF-8 as {"base64": "..."}`)
	}
	return literal.String(), nil
}

// hasLoneSurrogate finds, in a valid JSON string, the escapes that
// encoding/json would silently turn into U+FFFD.
func hasLoneSurrogate(literal string) bool {
	for {
		_, escape, found := strings.Cut(literal, `\`)
		if !found {
			return false
		}
		literal = escape[1:]
		if first := codeUnit(escape, "u"); utf16.IsSurrogate(first) {
			if utf16.DecodeRune(first, codeUnit(escape[len("uXXXX"):], `\u`)) == utf8.RuneError {
				return true
			}
			literal = escape[len(`uXXXX\uXXXX`):]
		}
	}
}

// codeUnit reads the four hexadecimal digits after prefix, or gives zero.
func codeUnit(text, prefix string) rune {
	digits, found := strings.CutPrefix(text, prefix)
	if !found {
		return 0
	}
	unit, _ := strconv.ParseUint(digits[:4], 16, 16) // hujson has checked the digits.
	return rune(unit)
}

// rawBytes reads {"base64": "..."}, the form of a string that is not UTF-8.
func (d document) rawBytes(value hujson.Value, what string) (string, error) {
	members, err := d.members(value, what)
	if err != nil {
		return "", err
	}
	if len(members) != 1 || members[0].key != "base64" {
		return "", d.wrongType(value, what, "a string")
	}
	encoded, err := d.str(members[0].value, "base64")
	if err != nil {
		return "", err
	}
	raw, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return "", d.refuse(members[0].value.StartOffset, "%s: %v", what, err).
			WithHint("use the standard alphabet with padding, as base64(1) writes it")
	}
	return string(raw), nil
}

func (d document) wrongType(value hujson.Value, what, wanted string) error {
	var got string
	switch value.Value.Kind() {
	case 'n':
		got = "null"
	case 't', 'f':
		got = "a boolean"
	case '0':
		got = "a number"
	case '"':
		got = "a string"
	case '[':
		got = "a list"
	default:
		got = "an object"
	}
	return d.refuse(value.StartOffset, "%s must be %s, not %s", what, wanted, got).
		WithHint(`write values as for the flags, as in {"hide": ["**/.env"], "env": ["CI=1"], "explain": true}`)
}

// textJSON writes any bytes as a value of formText. Whatever a terminal would
// act on is escaped, since `airlock pin` prints names that a sandbox may have chosen.
func textJSON(text string) string {
	if !utf8.ValidString(text) {
		return `{"base64":"` + base64.StdEncoding.EncodeToString([]byte(text)) + `"}`
	}
	out := []byte{'"'}
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case strconv.IsGraphic(r):
			out = utf8.AppendRune(out, r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
		}
	}
	return string(out) + `"`
}
