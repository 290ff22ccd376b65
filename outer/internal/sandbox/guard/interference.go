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
	default:
		g.restoredAt = time.Time{}
		return nil
	}
	if time.Since(g.restoredAt) < patience {
		s.waiting[g] = true
		return nil
	}
	return g.lost("%s", reason)
}

// isOpenForWriting asks for a read lease, which the kernel refuses while there is a writer.
// It cannot tell for another user's file, or where there are no leases.
func isOpenForWriting(name string) bool {
	fd, err := hostfs.Open(name, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return false
	}
	defer hostfs.Close(fd)
	if _, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK); err == nil {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK) // Else the close ends it.
		return false
	}
	return err == unix.EAGAIN && !onNetwork(fd)
}

// onNetwork is true where a lease is also refused for want of one from the server.
func onNetwork(fd int) bool {
	var fs unix.Statfs_t
	return unix.Fstatfs(fd, &fs) == nil &&
		slices.Contains([]uint32{unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC}, uint32(fs.Type))
}

// stray is a file or folder that was renamed before it was covered.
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
		exposed := slices.DeleteFunc(slices.Clone(e.guards), func(g *guard) bool { return !g.Restorable || !g.appeared || g.root.Access != plan.Write })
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
