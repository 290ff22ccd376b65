//go:build linux

package guard

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/outer/internal/survey/credentials"
	"github.com/airlock/airlock/shared/control"
)

// storeList is the credential stores that the sandbox could read, were they filled.
type storeList struct {
	plan     *plan.Plan
	surveyed *survey.Stores
	exposed  []store // nil until listed: there are hundreds, so a short run does without
}

type store struct {
	survey.UnmaskedStore
	states []control.Store // one for each of its names inside
}

// list finds the names under which PID 1 can see each store.
func (l *storeList) list() {
	if l.exposed != nil {
		return
	}
	l.exposed = []store{}
	for _, unmasked := range l.surveyed.Exposed() {
		next, canonical := store{UnmaskedStore: unmasked}, unmasked.Canonical()
		for _, m := range l.plan.Mounts {
			if m.Kind == plan.Bind && plan.Within(canonical, m.Source) {
				if dest := plan.Rebase(canonical, m.Source, m.Dest); l.plan.MountAt(dest) == m {
					next.states = append(next.states, control.Store{Dest: dest})
				}
			}
		}
		l.exposed = append(l.exposed, next)
	}
}

// findFilled returns a store that now holds a secret, and records the state of those before it.
func (l *storeList) findFilled() *survey.UnmaskedStore {
	check := survey.AbsenceCheck{}
	filled := func(u survey.UnmaskedStore) bool {
		return u.Kind == credentials.Credentials && !check.StillAbsent(&u) && u.Filled()
	}
	if l.exposed == nil && !slices.ContainsFunc(l.surveyed.Unmasked, filled) {
		return nil
	}
	l.list()
	for i := range l.exposed {
		store := &l.exposed[i]
		var st unix.Stat_t // Taken first, so that it is no newer than the content that is checked.
		if !check.StillAbsent(&store.UnmaskedStore) && unix.Stat(store.Path, &st) != unix.ENOENT && store.Filled() {
			return &store.UnmaskedStore
		}
		for j := range store.states {
			store.states[j].Inode, store.states[j].Changed = int64(st.Ino), st.Ctim.Nano()
		}
	}
	return nil
}

// states returns the states in which the stores hold no secret. One that has
// just been filled keeps its earlier state.
func (l *storeList) states() (states []control.Store) {
	l.list()
	l.findFilled()
	for _, store := range l.exposed {
		states = append(states, store.states...)
	}
	return states
}
