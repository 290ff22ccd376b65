package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// syntax converts between the text of a flag and one value.
type syntax[T any] struct {
	parse  func(string) (T, error)
	format func(T) string
	form   form
	secret bool
}

// scalar binds a setting to a field that each new value replaces.
func scalar[T comparable](name, placeholder, usage string, field func(*Policy) *T, s syntax[T]) Setting {
	return Setting{
		Name: name, Placeholder: placeholder, Usage: usage, form: s.form, secret: s.secret,
		set: func(p *Policy, text string) error {
			value, err := s.parse(text)
			if err == nil {
				*field(p) = value
			}
			return err
		},
		values: func(p *Policy) []string {
			var unset T
			if *field(p) == unset {
				return nil
			}
			return []string{s.format(*field(p))}
		},
	}
}

// list binds a setting to a field that each new value is added to.
func list[T any](name, placeholder, usage string, field func(*Policy) *[]T, s syntax[T]) Setting {
	return Setting{
		Name: name, Placeholder: placeholder, Usage: usage, List: true, form: s.form, secret: s.secret,
		set: func(p *Policy, text string) error {
			value, err := s.parse(text)
			if err == nil {
				*field(p) = append(*field(p), value)
			}
			return err
		},
		values: func(p *Policy) []string {
			var texts []string
			for _, value := range *field(p) {
				texts = append(texts, s.format(value))
			}
			return texts
		},
	}
}

func choice[T ~string](name, placeholder, usage string, field func(*Policy) *T, valid ...T) Setting {
	choices := make([]string, len(valid))
	for i, value := range valid {
		choices[i] = string(value)
	}
	setting := scalar(name, placeholder, usage, field, syntax[T]{
		parse: func(text string) (T, error) {
			if !slices.Contains(choices, text) {
				return "", fmt.Errorf("must be one of %s", strings.Join(choices, ", "))
			}
			return T(text), nil
		},
		format: func(value T) string { return string(value) },
	})
	setting.Choices = choices
	return setting
}

func boolean(name, usage string, field func(*Policy) *bool) Setting {
	return scalar(name, "", usage, field,
		syntax[bool]{parse: parseBoolean, format: strconv.FormatBool, form: formBoolean})
}

func duration(name, usage string, field func(*Policy) *time.Duration) Setting {
	return scalar(name, "DURATION", usage, field,
		syntax[time.Duration]{parse: parseDuration, format: time.Duration.String, form: formNumeric})
}
