//go:build linux

package sandbox

import (
	"cmp"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// guard is a host object with a protecting mount on it. When the host replaces
// the object, the kernel drops that mount in every sandbox.
type guard struct {
	hostfs.Entry
	control.Guard
}

// noteGuards remembers what each protecting mount is about to sit on.
func (s *Sandbox) noteGuards() error {
	for _, m := range s.spec.Survey.Plan.Mounts {
		if !m.Protects() {
			continue
		}
		seat, _ := m.HostMountPoint()
		entry, err := hostfs.Lstat(seat)
		if err != nil {
			return fault.New(fault.SetupFailed, "cannot look at %s, which is to be protected: %v", seat, err).WithHint("check the permissions of its parents")
		} else if !entry.Exists {
			return errChanged(seat) // Bubblewrap would make it again.
		}
		// A socket has walls of its own, and its server may well restart.
		// The loss of a volatile store's mask is only told.
		if s.mountpoints = append(s.mountpoints, entry); entry.IsSocket() || m.Access == plan.Hide && s.spec.Survey.Stores.IsVolatile(seat) {
			continue
		}
		g := guard{entry, control.Guard{Dest: m.Dest, Hidden: m.Access != plan.Read, InWritable: m.Parent.Access == plan.Write}}
		if g.Hidden && g.InWritable {
			s.created.watch(seat, m.Parent.Source)
		}
		s.guards, s.spec.command.Setup.Guards = append(s.guards, g), append(s.spec.command.Setup.Guards, g.Guard)
	}
	return nil
}

// intact reports whether g's mount is still in place, or is no longer needed.
func (s *Sandbox) intact(g guard) bool {
	now, err := hostfs.Lstat(g.Path)
	same, absent := err == nil && now.ID == g.ID, err == nil && !now.Exists
	switch {
	case g.Hidden && g.InWritable:
		// A command can rename a replacement away, and make it look like a removal.
		// The events are read last, so that they cover all that led to this state.
		s.created.read()
		return !s.created.seen(g.Path) && (same || !now.Exists && s.created.complete())
	case g.Hidden: // Once a secret is gone there is nothing to hide, until another takes its name.
		return same || absent
	case same && g.IsDir():
		return true
	case same, err == unix.EACCES:
		// The descriptor shows through a folder that a command has closed. It also tells
		// a file that was removed and linked back: the mount went with the old entry.
		fd, pinned := s.spec.pins[g.Path]
		if !pinned {
			return same
		}
		name, err := os.Readlink(hostfs.OfFD(fd))
		return err == nil && (name == g.Path || same && name != g.Path+" (deleted)") // Its case may differ.
	default:
		return false
	}
}

// findLoss returns the first protection that no longer holds. It only looks:
// checkGuards acts. The caller holds mu.
func (s *Sandbox) findLoss() error {
	if i := slices.IndexFunc(s.guards, func(g guard) bool { return !s.intact(g) }); i >= 0 {
		lost := fault.New(fault.ProtectionLost, "the host replaced or removed %s, which ended its protection; the sandbox was stopped", s.guards[i].Path).
			WithHint("run again, which protects the new one; or grant the path, if it changes often and needs no protection")
		return cmp.Or(s.checkGrants(), error(lost))
	}
	if store := s.filledStore(); store != nil {
		return fault.New(fault.ProtectionLost, "the host put %s in %s, which had nothing to hide at the start; the sandbox was stopped", store.Exposes, store.Path).
			WithHint("run again, which protects it; or grant the path with --read")
	}
	return nil
}

// checkGrants refuses once a granted path no longer leads to what was mounted.
func (s *Sandbox) checkGrants() error {
	for _, m := range s.spec.Survey.Plan.Mounts {
		if isGrant(m) {
			if err := s.spec.pins.Recheck(m.Source, m.Access == plan.Write); err != nil {
				return err
			}
		}
	}
	return nil
}

func isGrant(m *plan.Mount) bool {
	return m.Kind == plan.Bind && m.Access <= plan.Read && m.Rank != plan.Profile && m.Rank != plan.Exception && !m.Protects()
}
