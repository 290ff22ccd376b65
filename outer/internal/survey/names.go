//go:build linux

package survey

import (
	"errors"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
)

// homes returns $HOME and the account's home folder, where they differ:
// ssh uses the latter, and its keys are no less secret for a changed variable.
func (t *Territory) findHomes() (found []string) {
	for _, home := range []string{os.Getenv("HOME"), t.accountHome(uidField, strconv.Itoa(os.Geteuid()))} {
		if !path.IsAbs(home) {
			continue
		}
		if entry := t.look.Lookup(home); !slices.Contains(found, entry.Path) {
			found = append(found, entry.Path)
		}
	}
	return found
}

// The fields of /etc/passwd by which an account can be found.
const (
	nameField = 0
	uidField  = 2
)

func (t *Territory) accountHome(field int, value string) string {
	accounts, err := os.ReadFile("/etc/passwd")
	t.look.Fail("/etc/passwd", errors.Unwrap(err))
	for line := range strings.Lines(string(accounts)) {
		if fields := strings.Split(line, ":"); len(fields) == 7 && fields[field] == value {
			return fields[5]
		}
	}
	return ""
}

// split divides a name into the folder that it starts from and the rest.
func (t *Territory) split(name string) (base, rest string) {
	switch {
	case (name == "~" || strings.HasPrefix(name, "~/")) && t.Home != "":
		return t.Home, strings.TrimPrefix(name[1:], "/")
	case !path.IsAbs(name):
		return t.Workspace, name
	case strings.HasPrefix(name, t.Workspace+"/"): // So that brackets in its name are no glob.
		return t.Workspace, name[len(t.Workspace)+1:]
	default:
		return "/", name[1:]
	}
}

// expand makes a name absolute. It leaves ".." alone, which may follow a symlink.
func (t *Territory) expand(name string) string {
	base, rest := t.split(name)
	if rest == "" || base == "" {
		return base
	}
	return strings.TrimSuffix(base, "/") + "/" + rest
}

// Expand makes the name of an optional setting absolute.
func (t *Territory) Expand(name string) string {
	if name == "" {
		return ""
	}
	return t.expand(name)
}

func mountCovering(mounts []policy.Mount, name string) int {
	best := -1
	for i, m := range mounts {
		if plan.Within(name, path.Clean(m.Dest)) && (best < 0 || len(m.Dest) > len(mounts[best].Dest)) {
			best = i
		}
	}
	return best
}

// onHost turns a name under a mount's destination into the host's name for it.
// It also returns the mount through which the sandbox sees it, if any.
func (t *Territory) onHost(name string) (string, *grant) {
	if i := mountCovering(t.Policy.Mounts, path.Clean(name)); i >= 0 && i < len(t.mounts) {
		return plan.Rebase(path.Clean(name), path.Clean(t.Policy.Mounts[i].Dest), t.mounts[i].Path), &t.mounts[i]
	}
	return name, t.shownAs
}

// inTmp returns the host's name for what --tmp shows at name, and that grant.
// Unlike a mount's destination, such a name may mean the host's own /tmp too.
func (t *Territory) inTmp(name string) (host string, tmp *grant) {
	if name = path.Clean(name); t.Policy.Tmp == "" || !plan.Within(name, "/tmp") {
		return "", nil
	}
	for _, g := range t.grants {
		if g.dest == "/tmp" && g.Path == t.Policy.Tmp {
			host, tmp = plan.Rebase(name, g.dest, g.Path), &g
		} else if plan.Within(g.dest, "/tmp") && plan.Within(name, g.dest) {
			return "", nil // Another grant covers it.
		}
	}
	return host, tmp
}

// inside returns where a host path is seen through the mount g, which may be nil.
func (g *grant) inside(canonical string) string {
	if g == nil || !plan.Within(canonical, g.Path) {
		return canonical
	}
	return plan.Rebase(canonical, g.Path, g.dest)
}

// canonicalDest follows the host's own symlinks in a destination, such as
// /var/run, as they will be followed inside.
func (t *Territory) canonicalDest(dest string) string {
	entry, err := hostfs.Lookup(dest)
	if err != nil || len(entry.Links) == 0 || slices.ContainsFunc(entry.Links, t.Hostile) ||
		t.Policy.Profile == policy.ProfileStrict && !isSystemPath(entry.Links[0]) || plan.Within(entry.Links[0], "/tmp") {
		return path.Clean(dest)
	}
	return entry.Path
}

// StartDir returns where a command starts inside, given its --chdir.
func (s *Survey) StartDir(chdir string) string {
	switch {
	case chdir != "":
	case s.broad && s.strict():
		return strictHome
	case s.cwd != "" && plan.Within(s.cwd, s.Workspace):
		return s.shownAs.inside(s.cwd)
	}
	name := s.expand(chdir)
	if mountCovering(s.Policy.Mounts, path.Clean(name)) >= 0 {
		return path.Clean(name)
	}
	// The host's symlinks may not exist inside, but what they lead to may.
	entry, err := hostfs.Lookup(name)
	if dest := s.shownAs.inside(entry.Path); err == nil && s.Plan.At(dest).Shows(entry.Path) {
		return dest
	}
	return path.Clean(name)
}
