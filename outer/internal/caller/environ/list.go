// Package environ decides which variables a sandboxed command inherits:
//
//	kept, dropped := environ.Filter(os.Environ(), false)
//	kept = kept.Grant(os.Environ(), []string{"GITHUB_TOKEN", "CI=1"})
//
// Secrets are recognised by their names and by a few shapes of value. One with
// an innocent name gets through; only a minimal environment stops that.
package environ

import (
	"slices"
	"strings"
)

// List holds NAME=VALUE entries in order. They are bytes, not always UTF-8.
// No method changes its receiver.
type List []string

// Lookup returns the value of name and whether it is set. The last entry wins.
func (l List) Lookup(name string) (string, bool) {
	for _, entry := range slices.Backward(l) {
		if len(entry) > len(name) && entry[len(name)] == '=' && entry[:len(name)] == name {
			return entry[len(name)+1:], true
		}
	}
	return "", false
}

// Get returns the value of name, or "" if it is not set.
func (l List) Get(name string) string {
	value, _ := l.Lookup(name)
	return value
}

// With returns l with entries set. Each name appears once, where it first
// stood and with its last value.
func (l List) With(entries ...string) List {
	merged := make(List, 0, len(l)+len(entries))
	position := make(map[string]int, cap(merged))
	for _, entry := range slices.Concat(l, entries) {
		if i, seen := position[nameOf(entry)]; seen {
			merged[i] = entry
			continue
		}
		position[nameOf(entry)] = len(merged)
		merged = append(merged, entry)
	}
	return merged
}

// Without returns l with names unset.
func (l List) Without(names ...string) List {
	return slices.DeleteFunc(slices.Clone(l), func(entry string) bool {
		return slices.Contains(names, nameOf(entry))
	})
}

// Grant applies --env settings: NAME copies the host's value, if there is one,
// and NAME=VALUE sets it. The deny list's variable cannot be granted.
func (l List) Grant(host List, settings []string) List {
	var granted []string
	for _, setting := range settings {
		if strings.Contains(setting, "=") {
			granted = append(granted, setting)
		} else if value, set := host.Lookup(setting); set {
			granted = append(granted, setting+"="+value)
		}
	}
	return l.With(granted...).Without(socketDenies)
}

func nameOf(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}
