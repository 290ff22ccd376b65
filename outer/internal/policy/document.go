package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/airlock/airlock/shared/fault"
)

// maxDepth is far above the four levels that a valid file can have.
const maxDepth = 32

const syntaxHint = "a policy file is one JSON object, in which comments and trailing commas are allowed"

// document is the normalized text of a policy file, with its name for messages.
type document struct {
	name string
	text []byte
}

// place names the line that holds the byte at offset.
func (d document) place(offset int) string {
	return fmt.Sprintf("%s:%d", d.name, 1+bytes.Count(d.text[:offset], []byte("\n")))
}

func (d document) refuse(offset int, format string, args ...any) *fault.Error {
	return fault.New(fault.PolicyInvalid, "%s: %s", d.place(offset), fmt.Sprintf(format, args...))
}

func (d document) parse() (hujson.Value, error) {
	if err := d.checkEncoding(); err != nil {
		return hujson.Value{}, err
	}
	if hujson.Extra(d.text).IsValid() {
		return hujson.Value{}, d.refuse(0, "the file is empty, or holds only comments").
			WithHint("write {} to ask for the defaults")
	}
	if err := d.checkDepth(); err != nil {
		return hujson.Value{}, err
	}
	root, err := hujson.Parse(d.text)
	if err != nil {
		return hujson.Value{}, d.syntaxError(err)
	}
	return root, nil
}

// checkDepth runs ahead of hujson, which recurses without a limit.
func (d document) checkDepth() error {
	depth := 0
	for offset := 0; offset < len(d.text); offset += tokenSize(d.text[offset:]) {
		switch d.text[offset] {
		case '[', '{':
			if depth++; depth > maxDepth {
				return d.refuse(offset, "values are nested more than %d deep", maxDepth).WithHint(syntaxHint)
			}
		case ']', '}':
			depth--
		}
	}
	return nil
}

// tokenSize is the length of the string or comment that starts text, or else 1.
func tokenSize(text []byte) int {
	var closer string
	switch {
	case text[0] == '"':
		size := 1
		for ; size < len(text) && text[size] != '"'; size++ {
			if text[size] == '\\' {
				size++
			}
		}
		return size + 1
	case bytes.HasPrefix(text, []byte("//")):
		closer = "\n"
	case bytes.HasPrefix(text, []byte("/*")):
		closer = "*/"
	default:
		return 1
	}
	_, rest, _ := bytes.Cut(text[2:], []byte(closer))
	return len(text) - len(rest)
}

// syntaxError rewords an error of hujson, which gives its position only as text.
func (d document) syntaxError(err error) error {
	var line, column int
	cause := errors.Unwrap(err)
	if _, scanErr := fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &line, &column); scanErr != nil || cause == nil {
		return fault.New(fault.PolicyInvalid, "%s: %v", d.name, err).WithHint(syntaxHint)
	}
	// The literal is not quoted back: it may be the value of a secret variable.
	text := cause.Error()
	switch {
	case errors.Is(cause, io.ErrUnexpectedEOF):
		return d.refuse(len(d.text)-1, "the file ends inside a string, comment, list or object").WithHint(syntaxHint)
	case strings.HasPrefix(text, `invalid literal: "`):
		text = `the string is not closed on its line, or holds a tab or a backslash that is not written as \t or \\`
	case strings.HasPrefix(text, "invalid literal"):
		text = "expected a string in double quotes, a number, true or false"
	}
	return fault.New(fault.PolicyInvalid, "%s:%d:%d: %s", d.name, line, column, text).WithHint(syntaxHint)
}

// member is one key of an object, and its value.
type member struct {
	key    string
	offset int
	value  hujson.Value
}

// members lists an object in order. It refuses a repeated key, of which JSON
// readers would silently take one or the other.
func (d document) members(value hujson.Value, what string) ([]member, error) {
	object, ok := value.Value.(*hujson.Object)
	if !ok {
		return nil, d.wrongType(value, what, "an object")
	}
	members := make([]member, len(object.Members))
	first := make(map[string]int)
	for i, m := range object.Members {
		key, err := d.str(m.Name, "a key")
		if err != nil {
			return nil, err
		}
		if offset, seen := first[key]; seen {
			return nil, d.refuse(m.Name.StartOffset, "repeated key %q, first at %s", shorten(key), d.place(offset)).
				WithHint("give each key once; several values go in one list")
		}
		first[key] = m.Name.StartOffset
		members[i] = member{key: key, offset: m.Name.StartOffset, value: m.Value}
	}
	return members, nil
}

func (d document) unknownKey(m member, valid []string) error {
	err := d.refuse(m.offset, "unknown key %q", shorten(m.key))
	if near := Nearest(m.key, valid); near != "" {
		return err.WithHint("did you mean %q?", near)
	}
	return err.WithHint("the keys are %s", strings.Join(valid, ", "))
}

func find(members []member, key string) (member, bool) {
	i := slices.IndexFunc(members, func(m member) bool { return m.key == key })
	if i < 0 {
		return member{}, false
	}
	return members[i], true
}

// elements lists an array. A single value stands for a list of one.
func elements(value hujson.Value) []hujson.Value {
	if array, ok := value.Value.(*hujson.Array); ok {
		return array.Elements
	}
	return []hujson.Value{value}
}
