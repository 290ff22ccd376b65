//go:build linux

package survey

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
	"github.com/airlock/airlock/outer/internal/survey/credentials"
)

// Stores are the credential stores that no mask is sure to cover for the whole run.
type Stores struct {
	Unmasked []UnmaskedStore

	found  []credentials.Store // the stores that no listing showed to be absent
	listed folderCache
	plan   *plan.Plan
	rules  []plan.Rule
	scope  *Scope
}

// UnmaskedStore is a store where no mount covers what the host may write: one
// that was absent at the start, a settings file that had no token, or a volatile
// store, which loses its mask whenever the host replaces it.
type UnmaskedStore struct {
	credentials.Store
	folder  *listedFolder // that lacked it, if one did
	name    string        // within folder, or else canonical
	masked  hostfs.ID     // the file under a volatile store's mask
	emptyAt int64         // the stableCtime at which it last held no secret
}

// Canonical returns where the store is, or would be.
func (u *UnmaskedStore) Canonical() string {
	if u.folder == nil {
		return u.name
	}
	return strings.TrimSuffix(u.folder.canonical, "/") + "/" + u.name
}

func (u *UnmaskedStore) wasMasked() bool { return u.masked != hostfs.ID{} }

// Exposed returns the unmasked stores that stop the sandbox when the host fills
// them: those that it could read, cannot write, and was not granted.
func (s *Stores) Exposed() []UnmaskedStore {
	return slices.DeleteFunc(slices.Clone(s.Unmasked), func(u UnmaskedStore) bool {
		return u.Kind != credentials.Credentials || !s.exposes(u.Canonical())
	})
}

func (s *Stores) exposes(canonical string) bool {
	return !s.scope.granted(canonical) && !s.scope.Trust.Writable(canonical) && s.readable(canonical)
}

// AbsenceCheck is one round of checks on the stores. While the host leaves
// their folders alone, it takes a call for each folder instead of each store.
type AbsenceCheck map[*listedFolder]*listedFolder

// StillAbsent reports whether a store was absent at the start, and surely is now.
// For a pattern, it reports whether there is surely no new match.
func (c AbsenceCheck) StillAbsent(u *UnmaskedStore) bool {
	if u.folder == nil {
		return false
	}
	now := c[u.folder]
	if now == nil {
		now = u.folder.current()
		c[u.folder] = now
	}
	if u.IsPattern() && now.path == path.Dir(u.Path) {
		return now.err == nil && (now == u.folder || len(now.matches(u.Store)) == 0)
	}
	return now.err == nil && (now == u.folder || now.lacks(u.name))
}

// IsVolatile reports whether the mask on a host path is a volatile store's,
// whose loss is no reason to stop the sandbox. VolatileWarnings reports it.
func (s *Stores) IsVolatile(canonical string) bool {
	return slices.ContainsFunc(s.Unmasked, func(u UnmaskedStore) bool { return u.wasMasked() && u.name == canonical }) &&
		!slices.ContainsFunc(s.rules, func(r plan.Rule) bool { return r.Source == canonical && r.Rank > plan.BuiltIn && r.Access == plan.Hide })
}

// VolatileWarnings names the volatile stores that the host has created or
// replaced since the start, and that commands can therefore read.
func (s *Stores) VolatileWarnings() (warnings []string) {
	check := AbsenceCheck{}
	for _, u := range s.Unmasked {
		if u.Kind == credentials.Credentials || check.StillAbsent(&u) {
			continue
		}
		stores := []credentials.Store{u.Store}
		if u.IsPattern() {
			stores = listFolder(path.Dir(u.Path)).matches(u.Store)
		}
		for _, store := range stores {
			if s.nowReadable(UnmaskedStore{Store: store, masked: u.masked}) {
				warnings = addLine(warnings, "the host wrote %s during the run, so commands could read %s there; the next run protects it", store.Path, store.Exposes)
			} else if u.IsPattern() && s.appearedOnLayer(store) {
				warnings = addLine(warnings, "the host made %s during the run, so commands could read %s there for up to a second", store.Path, store.Exposes)
			}
		}
	}
	return warnings
}

// nowReadable reports whether the host has put a secret where commands can read it.
func (s *Stores) nowReadable(u UnmaskedStore) bool {
	now, err := hostfs.Lookup(u.Path)
	switch {
	case err != nil, !now.Exists, now.ID == u.masked, !u.Filled():
		return false // What cannot be reached from here cannot be from inside.
	case u.wasMasked(): // The plan still has it hidden, so ask about its folder.
		return !s.scope.granted(now.Path) && s.readable(path.Dir(now.Path))
	default:
		return s.exposes(now.Path)
	}
}

// readable leaves the layers out, where every store has a mask by name.
func (s *Stores) readable(canonical string) bool {
	return slices.ContainsFunc(s.plan.ReadableAt(canonical), func(dest string) bool { return !s.plan.OnLayer(dest) })
}

// appearedOnLayer reports whether a pattern has a new match on a layer, where it had no mask until the next refresh.
func (s *Stores) appearedOnLayer(match credentials.Store) bool {
	named := func(store credentials.Store) bool { return store.Path == match.Path }
	entry, err := hostfs.Lookup(match.Path)
	return err == nil && entry.Exists && s.plan.OnLayer(entry.Path) && !s.scope.granted(entry.Path) && !slices.ContainsFunc(s.found, named) &&
		!slices.ContainsFunc(s.Unmasked, func(u UnmaskedStore) bool { return named(u.Store) })
}

// Filled reports whether the store now holds something that a new run would mask.
func (u *UnmaskedStore) Filled() bool {
	entry, err := hostfs.Lookup(u.Path)
	if err != nil {
		return err != unix.EACCES && err != unix.ELOOP // These bar the sandbox too.
	}
	if !entry.Exists || entry.Changed == u.emptyAt {
		return false
	}
	filled := !placeholder.Is(entry)
	if u.Redact != nil {
		_, filled = redactedRule(u.Store, entry)
	}
	if !filled {
		u.emptyAt = stableCtime(entry)
	}
	return filled
}
