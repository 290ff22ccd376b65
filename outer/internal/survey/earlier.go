//go:build linux

package survey

import (
	"github.com/airlock/airlock/outer/internal/state"
)

// RecordRoots notes where this sandbox can write, for later runs to distrust.
func (s *Survey) RecordRoots() {
	for _, g := range s.grants {
		if !g.writable || !g.IsDir() {
			continue
		}
		if err := s.setting.State.RecordWritable(g.Entry); err != nil {
			s.warn("later runs will not know that a sandbox could write in %s: %v", g.Path, err)
		}
	}
}

// earlierRoots returns the folders above a path in which an earlier sandbox
// could write when it last changed.
func (t *Territory) earlierRoots(canonical string) (roots []string) {
	for _, place := range state.Places() {
		if dir := t.look.Lookup(place); dir.IsDir() && dir.Mine() {
			found, err := state.Dir(dir.Path).WritableAbove(canonical)
			t.look.Fail(canonical, err)
			roots = append(roots, found...)
		}
	}
	return roots
}

// planted reports whether a sandbox may have written the path, in this run or an earlier one.
func (t *Territory) planted(canonical string) bool {
	return t.Hostile(canonical) || len(t.earlierRoots(canonical)) > 0
}
