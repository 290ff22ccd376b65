//go:build linux

package survey

import (
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/shared/fault"
)

// MountPoints knows which places bubblewrap can mount on. Where it cannot, the
// folder around the place is replaced by a tmpfs, in which it makes its own.
type MountPoints struct {
	survey   *surveyor
	listable map[string]bool // by host path
}

// fitMountPoints changes the plan until bubblewrap can make each of its mounts.
func (s *surveyor) fitMountPoints() error {
	s.out.MountPoints = &MountPoints{survey: s, listable: map[string]bool{}}
	for i := 0; i < len(s.out.Plan.Mounts); i++ {
		changed, err := s.out.MountPoints.fit(s.out.Plan.Mounts[i])
		if changed && err == nil {
			i, err = -1, s.makePlan()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fit makes room for one mount, and reports whether that has changed the rules.
func (p *MountPoints) fit(m *plan.Mount) (changed bool, err error) {
	point, onHost := m.HostMountPoint()
	if !onHost || m.IsLink || m.OnDraft || m.Maker != plan.ByBubblewrap {
		return false, nil
	}
	unreachable := !p.Listable(path.Dir(m.Dest)) && (!m.IsDir || !p.Enterable(m.Dest))
	if !unreachable && (m.IsDir || !p.survey.options.Before050) {
		return false, nil
	}
	entry, err := hostfs.Lstat(point)
	switch {
	case err != nil:
		return false, cannotMount(m, err)
	case unreachable:
		p.survey.replaceUnlistable(m, entry)
		return true, nil
	case entry.Exists && !entry.IsRegular():
		return true, p.survey.avoidSpecialFile(m, entry)
	default:
		return false, nil
	}
}

// Listable reports whether bubblewrap can open a folder of the finished sandbox for reading.
func (p *MountPoints) Listable(dest string) bool {
	rule := p.survey.out.Plan.At(dest)
	return !rule.FromHost() || rule.Access == plan.Hide || p.listableOnHost(rule.Source)
}

// Enterable reports whether bubblewrap can open the folder at dest, both before and after mounting on it.
func (p *MountPoints) Enterable(dest string) bool {
	above := p.survey.out.Plan.At(path.Dir(dest))
	return p.Listable(dest) && (!above.FromHost() || p.listableOnHost(path.Join(above.Source, path.Base(dest))))
}

func (p *MountPoints) listableOnHost(dir string) bool {
	listable, known := p.listable[dir]
	if !known {
		listable = bubblewrapCanList(dir)
		p.listable[dir] = listable
	}
	return listable
}

// bubblewrapCanList judges a host folder. Bubblewrap's capabilities count only
// for what has the caller's own user and group, even if the caller is root.
func bubblewrapCanList(dir string) bool {
	uid := os.Geteuid()
	if uid != 0 && unix.Access(dir, unix.R_OK) != unix.EACCES {
		return true
	}
	entry, err := hostfs.Lstat(dir)
	switch {
	case err != nil:
		return false
	case !entry.Exists, entry.Mine() && int(entry.Group) == os.Getegid():
		return true
	default:
		entry.Mode >>= 2 // So that the bits for reading are the ones judged.
		return uid == 0 && entry.ModeLetsIn()
	}
}

// replaceUnlistable empties the folder around m's mount point, since what else
// it holds cannot be learned. Grants in it, and the home, are still shown.
func (s *surveyor) replaceUnlistable(m *plan.Mount, point hostfs.Entry) {
	dir, dest := path.Dir(point.Path), path.Dir(m.Dest)
	empty := plan.Rule{Kind: plan.Tmpfs, Dest: dest, Access: plan.Read, IsDir: true, Rank: plan.Exception, Origin: m.Origin}
	if !point.IsSocket() { // A server may well make its folder again, and a socket has other protection.
		empty.Access = max(plan.Read, m.Access)
		s.warn("%s cannot be listed, and so shows only what is granted in it (%s)", dest, m.Origin.Name)
	}
	s.add(empty)
	for _, home := range s.scope.homes {
		if below, ok := strings.CutPrefix(home, dir+"/"); ok {
			name, _, _ := strings.Cut(below, "/")
			s.showAgain(m.Parent, path.Join(dir, name), path.Join(dest, name))
		}
	}
}

// avoidSpecialFile rebuilds the folder around a socket, FIFO or device from its entries.
func (s *surveyor) avoidSpecialFile(m *plan.Mount, point hostfs.Entry) error {
	dir, dest := path.Dir(point.Path), path.Dir(m.Dest)
	if m.Parent.Access == plan.Write {
		allowed := slices.IndexFunc(s.rules, func(r plan.Rule) bool { return r == m.Rule && r.Rank == plan.Exception })
		switch {
		case allowed >= 0 && m.Shows(point.Path): // --allow-socket: the folder shows it already.
			s.rules[allowed].Access = plan.Write
			return nil
		case dest == m.Parent.Dest:
			return fault.New(fault.BwrapUnusable, "%s: bubblewrap before 0.5.0 cannot cover the socket or FIFO %s at the top of a writable folder", m.Origin.Name, m.Dest).
				WithHint("move it into a subfolder, or install a newer bubblewrap")
		}
		s.scope.notify("nothing can be created or removed directly in %s, since bubblewrap before 0.5.0 has no other way to cover %s", dest, m.Dest)
	}
	entries, err := hostfs.ReadDir(dir, plan.MaxMounts)
	if err != nil {
		return cannotMount(m, err)
	}
	s.add(plan.Rule{Kind: plan.Tmpfs, Dest: dest, Access: plan.Read, IsDir: true, Rank: plan.Exception, Origin: m.Parent.Origin})
	for _, entry := range entries {
		s.showAgain(m.Parent, path.Join(dir, entry.Name()), path.Join(dest, entry.Name()))
	}
	return nil
}

// showAgain shows one entry of a replaced folder as the mount parent did.
func (s *surveyor) showAgain(parent *plan.Mount, name, dest string) {
	if entry, err := hostfs.Lstat(name); err != nil {
		s.warn("%s is not shown: %v", name, err)
	} else if entry.Exists {
		s.addEntry(entry, dest, parent.Origin)
		s.rules[len(s.rules)-1].Access = parent.Access
	}
}

func cannotMount(m *plan.Mount, err error) error {
	return fault.New(fault.PolicyInvalid, "cannot mount at %s: %v", m.Dest, err).WithHint("check the permissions of its parents")
}
