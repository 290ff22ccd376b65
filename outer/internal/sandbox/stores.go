//go:build linux

package sandbox

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/outer/internal/survey/credentials"
	"github.com/airlock/airlock/shared/control"
)

// store is a credential store that the sandbox could read, were it filled.
type store struct {
	survey.UnmaskedStore
	states []control.Store // one for each of its names inside
}

// listStores lists the stores, with the names under which PID 1 can see them.
// There are hundreds, so a short run does without. The caller holds mu.
func (s *Sandbox) listStores() {
	if s.stores != nil {
		return
	}
	s.stores = []store{}
	for _, unmasked := range s.spec.Survey.Stores.Exposed() {
		next, canonical := store{UnmaskedStore: unmasked}, unmasked.Canonical()
		for _, m := range s.spec.Survey.Plan.Mounts {
			if m.Kind == plan.Bind && plan.Within(canonical, m.Source) {
				if dest := plan.Rebase(canonical, m.Source, m.Dest); s.spec.Survey.Plan.MountAt(dest) == m {
					next.states = append(next.states, control.Store{Dest: dest})
				}
			}
		}
		s.stores = append(s.stores, next)
	}
}

// filledStore returns a store that now holds a secret, and notes the state of
// those before it. The caller holds mu.
func (s *Sandbox) filledStore() *store {
	check := survey.AbsenceCheck{}
	filled := func(u survey.UnmaskedStore) bool {
		return u.Kind == credentials.Credentials && !check.StillAbsent(&u) && u.Filled()
	}
	if s.stores == nil && !slices.ContainsFunc(s.spec.Survey.Stores.Unmasked, filled) {
		return nil
	}
	s.listStores()
	for i := range s.stores {
		store := &s.stores[i]
		var st unix.Stat_t // Taken first, so that it is no newer than what is judged.
		if !check.StillAbsent(&store.UnmaskedStore) && unix.Stat(store.Path, &st) != unix.ENOENT && store.Filled() {
			return store
		}
		for j := range store.states {
			store.states[j].Inode, store.states[j].Changed = int64(st.Ino), st.Ctim.Nano()
		}
	}
	return nil
}

// storeStates returns the states in which the stores hold no secret. One that
// has just been filled keeps its earlier state. The caller holds mu.
func (s *Sandbox) storeStates() (states []control.Store) {
	s.listStores()
	s.filledStore()
	for _, store := range s.stores {
		states = append(states, store.states...)
	}
	return states
}
