package policy

import (
	"slices"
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

// Clone returns a copy that shares no list with p. A Policy is passed by value,
// so appending in place could change what another copy grants.
func (p *Policy) Clone() Policy {
	c := *p
	for _, setting := range Settings() {
		setting.cloneList(&c)
	}
	c.Pins, c.Sources = slices.Clone(c.Pins), slices.Clone(c.Sources)
	return c
}

// dropRepeats lets two layers ask for the very same mount, port or descriptor,
// as the user's file and a policy pinned under it do.
func (p *Policy) dropRepeats() {
	for _, setting := range Settings() {
		if setting.unique {
			setting.dropRepeats(p)
		}
	}
}
