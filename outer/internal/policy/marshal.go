package policy

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Marshal writes p as a policy file that Merge reads back to the same Policy,
// less Sources and Inner. Settings at their default are left out.
// It refuses what Validate refuses.
func (p *Policy) Marshal() ([]byte, error) {
	if err := p.Validate(); err != nil {
		return nil, err
	}
	compact := fmt.Appendf(nil, `{"version":%d`, fileVersion)
	for _, setting := range Settings() {
		compact = appendMember(compact, setting.Name, setting.List, setting.values(p), setting.json)
	}
	compact = appendMember(compact, "pins", true, p.Pins, pinJSON)

	var out bytes.Buffer
	if err := json.Indent(&out, append(compact, "}\n"...), "", "  "); err != nil {
		return nil, fmt.Errorf("writing the policy: %w", err)
	}
	if out.Len() > maxFileSize {
		return nil, tooLarge("the policy")
	}
	return out.Bytes(), nil
}

func appendMember[T any](object []byte, key string, list bool, values []T, encode func(T) string) []byte {
	if len(values) == 0 {
		return object
	}
	encoded := make([]string, len(values))
	for i, value := range values {
		encoded[i] = encode(value)
	}
	if list {
		return fmt.Appendf(object, ",%q:[%s]", key, strings.Join(encoded, ","))
	}
	return fmt.Appendf(object, ",%q:%s", key, encoded[0])
}

// json is the reverse of document.flagText.
func (s Syntax) json(text string) string {
	if _, err := strconv.Atoi(text); s.IsBoolean() || s.Number != "" && err == nil {
		return text
	}
	return textJSON(text)
}

// textJSON writes any bytes as a string, or as {"base64": "..."}. Whatever a terminal would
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
