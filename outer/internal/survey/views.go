//go:build linux

package survey

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
)

// hostMount is a line of /proc/self/mountinfo.
type hostMount struct {
	device   string
	root     string // the folder of the filesystem that is shown
	point    string
	fsType   string
	readOnly bool
}

// guardSecondViews protects what the host shows again under another name, as a
// chroot's /proc and its bind of /home do. It reports what it cannot protect.
func (s *surveyor) guardSecondViews() error {
	table, err := readHostMounts()
	if err != nil {
		return err
	}
	known := len(s.rules)
	for _, m := range table {
		if (m.fsType == "proc" || m.fsType == "mqueue") && !plan.Within(m.point, "/proc") && !plan.Within(m.point, "/dev") && mountAt(table, m.point) == m {
			s.guard(m.point, plan.Rule{Access: plan.Hide, Rank: plan.Essential, Unwatched: true, Origin: plan.Origin{Name: "the host's " + m.fsType + " filesystem"}})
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
func (s *surveyor) guardOtherNames(table []hostMount, rule plan.Rule) {
	own := mountAt(table, rule.Source)
	if own.point == "" {
		return
	}
	inFilesystem := plan.Rebase(rule.Source, own.point, own.root)
	for _, m := range table {
		if m == own || m.device != own.device || !plan.Within(inFilesystem, m.root) || m.readOnly && rule.Access == plan.Read {
			continue
		}
		other := plan.Rebase(inFilesystem, m.root, m.point)
		if plan.Within(other, "/dev") || s.holdsEssentials(other) || differ(rule.Source, other) {
			continue
		}
		// Unmounting the other name on the host must not stop the sandbox, and
		// replacing the object is noticed under the first.
		rule.Dest, rule.Unwatched = "", true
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
func mountAt(table []hostMount, name string) (top hostMount) {
	for _, m := range table {
		if len(m.point) >= len(top.point) && plan.Within(name, m.point) {
			top = m
		}
	}
	return top
}

func readHostMounts() ([]hostMount, error) {
	const name = "/proc/self/mountinfo"
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, hostfs.Unreadable(name, err).WithHint("mount /proc, which bubblewrap needs too")
	}
	unescape := func(field string) string { return field }
	if slices.Contains(text, '\\') {
		unescape = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
	}
	var table []hostMount
	for line := range strings.Lines(string(text)) {
		mount, filesystem, _ := strings.Cut(line, " - ")
		fsType, _, _ := strings.Cut(filesystem, " ")
		if f := strings.SplitN(mount, " ", 6); len(f) == 6 {
			table = append(table, hostMount{device: f[2], root: unescape(f[3]), point: unescape(f[4]), fsType: fsType, readOnly: strings.HasPrefix(f[5], "ro")})
		}
	}
	return table, nil
}

// warnOfHardLinks speaks up about hidden files that have a name which no mask covers.
func (s *surveyor) warnOfHardLinks() {
	type inode struct{ device, number uint64 }
	type names struct {
		total  uint64
		masked []string
	}
	files := map[inode]*names{}
	var linked []*names
	for _, m := range s.out.Plan.Mounts {
		var st unix.Stat_t
		if m.Kind != plan.Bind || m.Access < plan.Redact || m.IsDir || m.Unwatched {
			continue
		}
		if !s.look.Fail(m.Source, unix.Lstat(m.Source, &st)) || st.Nlink < 2 {
			continue
		}
		id := inode{st.Dev, st.Ino}
		if files[id] == nil {
			files[id] = &names{total: uint64(st.Nlink)} //nolint:unconvert // It has 32 bits on arm64.
			linked = append(linked, files[id])
		}
		if file := files[id]; !slices.Contains(file.masked, m.Source) {
			file.masked = append(file.masked, m.Source)
		}
	}
	linked = slices.DeleteFunc(linked, func(n *names) bool { return uint64(len(n.masked)) >= n.total })
	if len(linked) > 0 {
		s.scope.notify("the hidden file %s%s has another hard link, under which it may be readable; `find -samefile` finds it", linked[0].masked[0], andMore(len(linked)-1))
	}
}

func andMore(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" (and %d more)", n)
}
