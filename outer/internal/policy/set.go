package policy

import (
	"reflect"
	"strings"

	"github.com/airlock/airlock/shared/fault"
)

// Set acts as the flag --name=value: a list grows, and a single value is replaced.
// After an error p is unchanged.
func (p *Policy) Set(name, value string) error {
	setting, known := lookup(name)
	if !known {
		err := fault.New(fault.PolicyInvalid, "unknown setting --%s", name)
		if near := Nearest(name, names(Settings())); near != "" {
			return err.WithHint("did you mean --%s?", near)
		}
		return err
	}
	next := p.Clone()
	if err := setting.apply(&next, "--"+name, value); err != nil {
		return err
	}
	next.dropRepeats()
	*p = next
	return nil
}

// apply sets one value. The label says in a refusal where the value stood.
func (s Setting) apply(p *Policy, label, text string) error {
	cause := s.set(p, text)
	if cause == nil {
		return nil
	}
	if name, _, assigns := strings.Cut(text, "="); assigns && s.secret {
		text = name + "=..."
	}
	err := fault.New(fault.PolicyInvalid, "%s %q: %v", label, shorten(text), cause)
	if near := Nearest(text, s.Choices); near != "" {
		return err.WithHint("did you mean %s?", near)
	}
	return err
}

// shorten cuts a long value, so that the message that quotes it stays readable.
func shorten(text string) string {
	const longest = 200
	if len(text) > longest {
		return text[:longest] + "..."
	}
	return text
}

func lookup(name string) (Setting, bool) {
	for _, setting := range Settings() {
		if setting.Name == name {
			return setting, true
		}
	}
	return Setting{}, false
}

func names(settings []Setting) []string {
	all := make([]string, len(settings))
	for i, setting := range settings {
		all[i] = setting.Name
	}
	return all
}

// Clone returns a copy that shares no list with p, not even one inside a value. A Policy
// is passed by value, so appending in place could change what another copy grants.
func (p *Policy) Clone() Policy {
	c := *p
	copySlices(reflect.ValueOf(&c).Elem())
	return c
}

// copySlices replaces each slice in v, at any depth, with a copy.
func copySlices(v reflect.Value) {
	if v.Kind() == reflect.Struct {
		for i := range v.NumField() {
			copySlices(v.Field(i))
		}
	} else if v.Kind() == reflect.Slice {
		v.Set(reflect.AppendSlice(v.Slice3(0, 0, 0), v))
		if !v.Type().Elem().Comparable() { // A comparable type holds no slice.
			for i := range v.Len() {
				copySlices(v.Index(i))
			}
		}
	}
}

// dropRepeats lets two layers ask for the very same mount, port or descriptor,
// as the user's file and a policy pinned under it do.
func (p *Policy) dropRepeats() {
	for _, setting := range Settings() {
		if setting.List && setting.unique {
			setting.dropRepeats(p)
		}
	}
}
