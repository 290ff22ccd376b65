package policy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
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
		compact = appendMember(compact, setting.Name, setting.List, setting.values(p), setting.form().json)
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
func (f form) json(text string) string {
	if _, err := strconv.Atoi(text); f == formBoolean || f == formNumeric && err == nil {
		return text
	}
	return textJSON(text)
}
