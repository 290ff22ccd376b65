package policy

import (
	"encoding/base64"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
)

// flagText reads a JSON value as the text that a flag with the syntax s would carry.
func (d document) flagText(value hujson.Value, what string, s Syntax) (string, error) {
	literal, _ := value.Value.(hujson.Literal)
	switch kind := value.Value.Kind(); {
	case s.IsBoolean() && (kind == 't' || kind == 'f'):
		return string(literal), nil
	case s.IsBoolean():
		return "", d.wrongType(value, what, "true or false")
	case s.Number != "" && kind == '0':
		return plainNumber(string(literal)), nil
	case s.Number != "" && kind != '"':
		return "", d.wrongType(value, what, "a number or a string")
	case kind == '{':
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

// hasLoneSurrogate finds, in a valid JSON string, the escapes that encoding/json would
// silently turn into U+FFFD. It decodes the string without the U+FFFDs that are meant.
func hasLoneSurrogate(literal string) bool {
	literal = strings.ReplaceAll(strings.ToLower(literal), `\ufffd`, `\u0020`)
	literal = strings.ReplaceAll(literal, "\ufffd", " ")
	return strings.Contains(hujson.Literal(literal).String(), "\ufffd")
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
	kinds := map[hujson.Kind]string{
		'n': "null", 't': "a boolean", 'f': "a boolean", '0': "a number", '"': "a string", '[': "a list", '{': "an object",
	}
	return d.refuse(value.StartOffset, "%s must be %s, not %s", what, wanted, kinds[value.Value.Kind()]).
		WithHint(`write values as for the flags, as in {"hide": ["**/.env"], "env": ["CI=1"], "explain": true}`)
}
