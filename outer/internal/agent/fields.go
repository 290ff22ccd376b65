package agent

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/airlock/airlock/outer/internal/caller/environ"
)

// Fields is an allow list for the parts of an object. The key * stands for any other.
type Fields map[string]Field

// Field is written as true for any value, as "plain" for a number or a boolean,
// as a list of strings of which the object must have one here, or as Fields.
type Field struct {
	plain  bool
	oneOf  []string
	fields Fields
}

// UnmarshalJSON reads those forms.
func (f *Field) UnmarshalJSON(text []byte) error {
	switch f.plain = string(text) == `"plain"`; {
	case f.plain, string(text) == "true":
		return nil
	case text[0] == '[':
		return json.Unmarshal(text, &f.oneOf)
	case text[0] == '{':
		return json.Unmarshal(text, &f.fields)
	default:
		return errors.New(`a field is true, "plain", a list of strings, or an object of fields`)
	}
}

// expanded returns the fields with the variables in their names replaced.
func (fields Fields) expanded(variables environ.List) Fields {
	if fields == nil {
		return nil
	}
	next := Fields{}
	for name, field := range fields {
		field.fields = field.fields.expanded(variables)
		next[expand(name, variables)] = field
	}
	return next
}

// pick returns the parts of from that the fields allow. That is none, if it lacks a string that it must have.
func (fields Fields) pick(from object) object {
	picked := object{}
	for name, field := range fields {
		if text, _ := from[name].(string); field.oneOf != nil && !slices.Contains(field.oneOf, text) {
			return picked
		}
	}
	for name, value := range from {
		field, named := fields[name]
		if !named {
			field, named = fields["*"]
		}
		if value, allowed := field.pick(value); named && allowed {
			picked[name] = value
		}
	}
	return picked
}

func (f Field) pick(value any) (_ any, allowed bool) {
	switch value := value.(type) {
	case object:
		if f.fields != nil {
			picked := f.fields.pick(value)
			return picked, len(picked) > 0
		}
	case bool, json.Number:
		return value, f.fields == nil
	}
	return value, f.fields == nil && !f.plain
}

// overlay returns old with what next has, but loses none of its fields and blanks none:
// an agent whose refresh has failed blanks its tokens.
func overlay(old, next any) any {
	was, wasObject := old.(object)
	now, isObject := next.(object)
	switch {
	case wasObject && isObject:
		both := maps.Clone(was)
		for name, value := range now {
			both[name] = overlay(was[name], value)
		}
		return both
	case wasObject, old != nil && (next == nil || next == ""):
		return old
	default:
		return next
	}
}
