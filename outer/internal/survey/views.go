//go:build linux

package survey

import (
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/shared/mountinfo"
)

// guardSecondViews protects what the host shows again under another name, as a
// chroot's /proc and its bind of /home do. It reports what it cannot protect.
func (s *surveyor) guardSecondViews() error {
	table, err := mountinfo.Read()
	if err != nil {
		return hostfs.Unreadable(mountinfo.File, err).WithHint("mount /proc, which bubblewrap needs too")
	}
	s.mounts = table
	known := len(s.rules)
	for _, m := range table {
		if (m.Type == "proc" || m.Type == "mqueue") && !plan.Within(m.Point, "/proc") && !plan.Within(m.Point, "/dev") && mountAt(table, m.Point) == m {
			s.guard(m.Point, plan.Rule{Access: plan.Hide, Rank: plan.Essential, Unwatched: true, Origin: plan.Origin{Name: "the host's " + m.Type + " filesystem"}})
		}
	}
	s.guardOtherNames(table, plan.Rule{Source: "/dev/shm", Access: plan.Hide, Origin: plan.Origin{Name: "the host's shared memory"}})
	for _, rule := range s.rules[:known] {
		if rule.Effect != plan.Guard {
			continue
		}
		// A rule that the caller has lifted is lifted under every name.
		if now := s.out.Plan.At(rule.Source); !now.Shows(rule.Source) || now.Access >= rule.Access {
			s.guardOtherNames(table, rule)
		}
	}
	if len(s.rules) > known {
		return s.makePlan()
	}
	return nil
}

// guardOtherNames repeats a rule wherever another mount shows the same object.
func (s *surveyor) guardOtherNames(table []mountinfo.Mount, rule plan.Rule) {
	own := mountAt(table, rule.Source)
	if own.Point == "" {
		return
	}
	inFilesystem := plan.Rebase(rule.Source, own.Point, own.Root)
	for _, m := range table {
		if m == own || m.Device != own.Device || m.ReadOnly && rule.Access == plan.Read {
			continue
		}
		var same, other string // two names of one object
		switch {
		case plan.Within(inFilesystem, m.Root):
			same, other = rule.Source, plan.Rebase(inFilesystem, m.Root, m.Point)
		case plan.Within(m.Root, inFilesystem) && !plan.Within(m.Point, rule.Source): // It shows a part.
			same, other = plan.Rebase(m.Root, inFilesystem, rule.Source), m.Point
		default:
			continue
		}
		if plan.Within(other, "/dev") || s.holdsEssentials(other) || differ(same, other) {
			continue
		}
		// Unmounting the other name on the host must not stop the sandbox, and
		// replacing the object is noticed under the first.
		rule.Dest, rule.Unwatched, rule.Gate = "", true, plan.NoGate
		s.guard(other, rule)
	}
}

// differ reports whether two names are known to be two objects, as where a later mount covers one.
func differ(name, other string) bool {
	first, err := hostfs.Lstat(name)
	second, otherErr := hostfs.Lstat(other)
	return err == nil && otherErr == nil && first.ID != second.ID
}

// holdsEssentials keeps a rule against a second view from turning on the first.
func (s *surveyor) holdsEssentials(dir string) bool {
	within := func(name string) bool { return plan.Within(name, dir) }
	return s.scope.holdsHome(dir) || slices.ContainsFunc(systemPaths, within) || slices.ContainsFunc(s.scope.grants, func(g grant) bool { return within(g.Path) })
}

// mountAt returns the mount that a canonical path lies on.
func mountAt(table []mountinfo.Mount, name string) (top mountinfo.Mount) {
	for _, m := range table {
		if len(m.Point) >= len(top.Point) && plan.Within(name, m.Point) {
			top = m
		}
	}
	return top
}

// warnOfHardLinks reports hidden files that have a name which no mask covers.
func (s *surveyor) warnOfHardLinks() {
	type inode struct{ device, number, links uint64 }
	var linked []inode
	masked := map[inode][]string{}
	for _, m := range s.out.Plan.Mounts {
		var st unix.Stat_t
		if m.Kind != plan.Bind || m.Access < plan.Redact || m.IsDir || m.Unwatched {
			continue
		}
		if !s.look.Fail(m.Source, unix.Lstat(m.Source, &st)) || st.Nlink < 2 {
			continue
		}
		file := inode{st.Dev, st.Ino, uint64(st.Nlink)} //nolint:unconvert // It has 32 bits on arm64.
		if masked[file] == nil {
			linked = append(linked, file)
		}
		if !slices.Contains(masked[file], m.Source) {
			masked[file] = append(masked[file], m.Source)
		}
	}
	linked = slices.DeleteFunc(linked, func(file inode) bool { return uint64(len(masked[file])) >= file.links })
	if len(linked) > 0 {
		s.scope.notify("the hidden file %s%s has another hard link, under which it may be readable; `find -samefile` finds it", masked[linked[0]][0], andMore(len(linked)-1))
	}
}

func andMore(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" (and %d more)", n)
}
