//go:build linux

package survey

import (
	"path"
	"strings"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/trust"
)

// split divides a name into the folder that it starts from and the rest.
func (t *Scope) split(name string) (base, rest string) {
	switch {
	case (name == "~" || strings.HasPrefix(name, "~/")) && t.home != "":
		return t.home, strings.TrimPrefix(name[1:], "/")
	case !path.IsAbs(name):
		return t.workspace, name
	case strings.HasPrefix(name, t.workspace+"/"): // So that brackets in its name are no glob.
		return t.workspace, name[len(t.workspace)+1:]
	default:
		return "/", name[1:]
	}
}

// expand makes a name absolute. It leaves ".." alone, which may follow a symlink.
func (t *Scope) expand(name string) string {
	base, rest := t.split(name)
	if rest == "" || base == "" {
		return base
	}
	return strings.TrimSuffix(base, "/") + "/" + rest
}

// Bwrap returns the absolute path of the policy's bubblewrap, or "".
func (t *Scope) Bwrap() string {
	if t.policy.Bwrap == "" {
		return ""
	}
	return t.expand(t.policy.Bwrap)
}

// Policy returns the policy as it was given.
func (t *Scope) Policy() policy.Policy { return t.policy }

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
func (t *Scope) onHost(name string) (string, *grant) {
	if i := mountCovering(t.policy.Mounts, path.Clean(name)); i >= 0 && i < len(t.mounts) {
		return plan.Rebase(path.Clean(name), path.Clean(t.policy.Mounts[i].Dest), t.mounts[i].Path), &t.mounts[i]
	}
	return name, t.workspaceMount
}

// inTmp returns the host's name for what --tmp shows at name, and that grant.
// Unlike a mount's destination, such a name may mean the host's own /tmp too.
func (t *Scope) inTmp(name string) (host string, tmp *grant) {
	if name = path.Clean(name); t.canonical.Tmp == "" || !plan.Within(name, "/tmp") {
		return "", nil
	}
	for _, g := range t.grants {
		if g.dest == "/tmp" && g.Path == t.canonical.Tmp {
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
func (t *Scope) canonicalDest(dest string) string {
	entry, err := hostfs.Lookup(dest)
	if err != nil || len(entry.Links) == 0 || t.Trust.FirstLink(trust.Granted, entry.Links) != "" ||
		t.policy.Profile == policy.ProfileStrict && !isSystemPath(entry.Links[0]) || plan.Within(entry.Links[0], "/tmp") {
		return path.Clean(dest)
	}
	return entry.Path
}

// startDir returns where a command starts inside, given its --chdir.
func (t *Scope) startDir(p *plan.Plan, chdir string) string {
	switch cwd := t.caller.Dir; {
	case chdir != "":
	case t.unfit != "" && t.policy.Profile == policy.ProfileStrict:
		return strictHome
	case cwd != "" && plan.Within(cwd, t.workspace):
		return t.workspaceMount.inside(cwd)
	}
	name := t.expand(chdir)
	if mountCovering(t.policy.Mounts, path.Clean(name)) >= 0 {
		return path.Clean(name)
	}
	// The host's symlinks may not exist inside, but what they lead to may.
	entry, err := hostfs.Lookup(name)
	if dest := t.workspaceMount.inside(entry.Path); err == nil && p.At(dest).Shows(entry.Path) {
		return dest
	}
	return path.Clean(name)
}
