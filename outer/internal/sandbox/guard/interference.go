//go:build linux

package guard

import (
	"maps"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/shared/control"
)

// Until a new object is covered, a command can get a hold on it that outlasts
// the mount. The host does the same things in passing, and nothing tells who
// acted. So only a hold that lasts is a loss.

// checkNewObject looks for a second name or a writer of a file that was covered during the run.
func (s *Set) checkNewObject(g *guard) *Loss {
	if g.restoredAt.IsZero() || g.root.Access != plan.Write || !g.covered.IsRegular() {
		return nil
	}
	var st unix.Stat_t
	var reason string
	switch {
	case unix.Lstat(g.path, &st) != nil:
		reason = "the new one was put out of sight"
	case st.Nlink > 1:
		reason = "the new one has a second hard link"
	case !g.Hidden && !s.ended && isOpenForWriting(g.path):
		reason = "the new one is still open for writing"
		// The host may take as long as it likes. Whoever is left after it is a command.
		if time.Since(g.restoredAt) >= patience && (hostIsWriting(&st) || !isOpenForWriting(g.path)) {
			g.restoredAt, g.hostWrites = time.Now(), true
		}
	default:
		g.restoredAt = time.Time{}
		return nil
	}
	if time.Since(g.restoredAt) >= patience {
		return g.lost("%s", reason)
	} else if !g.hostWrites || st.Nlink != 1 { // Otherwise the poll looks again, and no command waits.
		s.waiting[g] = true
	}
	return nil
}

// stray is a secret, or a folder above one, that was renamed before it was covered.
type stray struct {
	from   string
	guards []*guard // at or below from
	since  time.Time
}

// strays follows them until they are removed, as an editor's backup soon is.
type strays struct {
	moving map[uint32]*stray // by the rename's cookie; it stays here if it left the watched folders
	moved  map[string]*stray // by host path
}

func (t *strays) count() int { return len(t.moving) + len(t.moved) }

func (t *strays) leave(e event) {
	found := t.moved[e.path]
	if delete(t.moved, e.path); found == nil {
		exposed := slices.DeleteFunc(slices.Clone(e.guards), func(g *guard) bool {
			return g.retired || !g.Restorable || !g.Hidden || !g.appeared || g.root.Access != plan.Write
		})
		if len(exposed) == 0 {
			return
		}
		found = &stray{from: e.path, guards: exposed, since: time.Now()}
	}
	if t.moving == nil {
		t.moving, t.moved = map[uint32]*stray{}, map[string]*stray{}
	}
	t.moving[e.cookie] = found
}

func (t *strays) arrive(e event) {
	delete(t.moved, e.path)
	if found := t.moving[e.cookie]; found != nil && found.from != e.path {
		t.moved[e.path] = found
	}
	delete(t.moving, e.cookie)
}

// checkStrays forgets the strays that are harmless, and returns a loss for one that has lasted.
func (s *Set) checkStrays() *Loss {
	harmless := map[*stray]string{}
	for place, found := range s.strays.moved {
		if !slices.ContainsFunc(found.guards, func(g *guard) bool { return s.exposedAt(g, plan.Rebase(g.path, found.from, place)) }) {
			harmless[found] = place
		}
	}
	s.readEvents() // One that was not found may have moved on.
	maps.DeleteFunc(s.strays.moved, func(place string, found *stray) bool { return harmless[found] == place })
	for _, found := range slices.AppendSeq(slices.Collect(maps.Values(s.strays.moved)), maps.Values(s.strays.moving)) {
		if time.Since(found.since) >= patience {
			return found.guards[0].lost("the new one was renamed before it could be protected")
		}
	}
	return nil
}

// exposedAt reports whether what was meant for g lies unprotected at another path.
// An editor may keep its backup, so that is covered instead.
func (s *Set) exposedAt(g *guard, hostPath string) bool {
	if entry, err := hostfs.Lstat(hostPath); err == nil && !entry.Exists {
		return false
	} else if hostPath != g.path+"~" {
		return true
	}
	backup := s.cover(g)
	backup.Dest += "~"
	return !s.ended && s.restorer.Mounter.Protect(control.Protect{Covers: []control.Cover{backup}}) != nil
}
