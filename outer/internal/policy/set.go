package policy

import (
	"slices"
	"strings"

	"github.com/airlock/airlock/shared/fault"
)

// Set acts as the flag --name=value: a list grows, and a scalar is replaced.
// After an error p is unchanged.
func (p *Policy) Set(name, value string) error {
	settings := Settings()
	setting, known := lookup(settings, name)
	if !known {
		err := fault.New(fault.PolicyInvalid, "unknown setting --%s", name)
		if near := Nearest(name, names(settings)); near != "" {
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

// shorten keeps a runaway value from burying the message that quotes it.
func shorten(text string) string {
	const longest = 200
	if len(text) > longest {
		return text[:longest] + "..."
	}
	return text
}

func lookup(settings []Setting, name string) (Setting, bool) {
	i := slices.IndexFunc(settings, func(s Setting) bool { return s.Name == name })
	if i < 0 {
		return Setting{}, false
	}
	return settings[i], true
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
	for _, texts := range []*[]string{&c.Write, &c.Read, &c.Hide, &c.HideExcept, &c.Env, &c.AllowHosts, &c.DenyHosts, &c.AllowSockets} {
		*texts = slices.Clone(*texts)
	}
	c.Mounts = slices.Clone(c.Mounts)
	c.Publish = slices.Clone(c.Publish)
	c.HostPorts = slices.Clone(c.HostPorts)
	c.KeepFDs = slices.Clone(c.KeepFDs)
	c.Pins = slices.Clone(c.Pins)
	c.Sources = slices.Clone(c.Sources)
	return c
}

// dropRepeats lets two layers ask for the very same mount, port or descriptor,
// as the user's file and a policy pinned under it do.
func (p *Policy) dropRepeats() {
	p.Mounts = distinct(p.Mounts)
	p.Publish = distinct(p.Publish)
	p.HostPorts = distinct(p.HostPorts)
	p.KeepFDs = distinct(p.KeepFDs)
}

func distinct[T comparable](values []T) []T {
	seen := make(map[T]bool, len(values))
	return slices.DeleteFunc(values, func(value T) bool {
		repeated := seen[value]
		seen[value] = true
		return repeated
	})
}
