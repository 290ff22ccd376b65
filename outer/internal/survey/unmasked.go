//go:build linux

package survey

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostpath"
	"github.com/airlock/airlock/outer/internal/placeholder"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/secrets"
)

// UnmaskedStore is a credential store that was absent at the start, or a
// settings file that had no token. No mount covers what the host puts there.
type UnmaskedStore struct {
	secrets.Store
	canonical string
	harmless  unix.Timespec // the change time at which it last held nothing
}

// ExposedStores returns the unmasked stores that the sandbox could read, and
// can neither write nor was granted.
func (s *Survey) ExposedStores() []UnmaskedStore {
	return slices.DeleteFunc(slices.Clone(s.Unmasked), func(u UnmaskedStore) bool {
		granted := slices.Contains(s.Policy.Read, u.canonical) || slices.ContainsFunc(s.grants, func(g grant) bool { return g.Path == u.canonical })
		return granted || s.Writable(u.canonical) || !s.readable(u.canonical)
	})
}

// readable reports whether the sandbox can read a host path under any name.
func (s *Survey) readable(canonical string) bool { return len(s.namesInside(canonical)) > 0 }

// namesInside returns the paths at which the sandbox can read a host path.
func (s *Survey) namesInside(canonical string) (names []string) {
	for _, m := range s.Plan.Mounts {
		if m.Kind != plan.Host || !plan.Within(canonical, m.Source) {
			continue
		}
		name := plan.Rebase(canonical, m.Source, m.Dest)
		if rule := s.Plan.At(name); rule.Shows(canonical) && rule.Access <= plan.Read && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Filled reports whether the store now holds something that a new run would mask.
func (u *UnmaskedStore) Filled() bool {
	var st unix.Stat_t
	if unix.Stat(u.Path, &st) != nil || st.Ctim == u.harmless {
		return false
	}
	var filled bool
	if u.Redact != nil {
		_, filled = redact(u.Store, new(plan.Rule))
	} else {
		entry, _ := hostpath.Lookup(u.Path)
		filled = entry.Exists && !placeholder.Is(entry)
	}
	// A second write within the kernel's tick would leave the time as it is.
	if !filled && time.Since(time.Unix(st.Ctim.Unix())) > 2*time.Second {
		u.harmless = st.Ctim
	}
	return filled
}
