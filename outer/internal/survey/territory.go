//go:build linux

package survey

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostpath"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/shared/fault"
)

// Territory is where a sandbox with this policy can write, or could earlier.
// Whatever lies there is hostile: the outer stage runs nothing from it, and
// follows no link from it into a grant.
type Territory struct {
	// Policy has canonical names for its grants, once they are surveyed.
	Policy    policy.Policy
	Pins      hostpath.Pins
	Workspace string
	Home      string // canonical, or empty if there is none
	// Notices are warnings that the user must see: they go to standard error too.
	Notices []string

	look   hostpath.Reader
	cwd    string
	homes  []string
	grants []grant
	mounts []grant
	// broad says that the workspace is only the current folder, and too much to grant.
	broad bool
	// shownAs is set when the workspace exists only under a mount's name.
	shownAs *grant
}

// grant is a host path that the caller named, to be shown at dest.
type grant struct {
	hostpath.Entry
	dest     string
	writable bool
	flag     string // as the caller wrote it
	// isWorkspace marks the one grant that nobody has to ask for.
	isWorkspace bool
}

// NewTerritory resolves the workspace and the writable grants. Even with an
// error it returns as much as it has learned, which must be closed.
func NewTerritory(p policy.Policy) (*Territory, error) {
	t := &Territory{Policy: p, Pins: hostpath.Pins{}, homes: homes()}
	for _, list := range []*[]string{&t.Policy.Write, &t.Policy.Read, &t.Policy.Hide, &t.Policy.AllowSockets} {
		*list = slices.Clone(*list)
	}
	t.Policy.Mounts = slices.Clone(p.Mounts)
	if len(t.homes) > 0 {
		t.Home = t.homes[0]
	}
	t.look.OutOfReach = func(name string) bool { return !t.canUnlock(name) }
	t.cwd, _ = unix.Getwd() // It matters only if something is relative to it.

	// Each goes on after an error, so that a report's path can still be judged.
	err := cmp.Or(p.Validate(), t.verifyPins(), t.findWorkspace(), t.findGrants())
	for _, g := range t.grants {
		err = cmp.Or(err, t.refuseHostileLinks(g.Entry, g.flag))
	}
	return t, err
}

func (t *Territory) notify(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(t.Notices, text) {
		t.Notices = append(t.Notices, text)
	}
}

// Close releases the pins.
func (t *Territory) Close() { t.Pins.Close() }

func (t *Territory) findWorkspace() error {
	p := &t.Policy
	named := p.Workspace != ""
	if t.Workspace = t.cwd; !path.IsAbs(t.expand(p.Workspace)) {
		return fault.New(fault.PathVanished, "failed to provide writable sandbox path .: it no longer exists").
			WithHint("change to a folder that exists, or give --workspace an absolute path")
	}
	workspace := t.expand(p.Workspace)
	if i := mountCovering(p.Mounts, path.Clean(cmp.Or(p.Workspace, p.Chdir))); i >= 0 && p.Profile == policy.ProfileStrict {
		// The container-like layout: the mount that the command starts in is the workspace.
		p.Mounts[i].Source = t.expand(p.Mounts[i].Source)
		workspace, named = p.Mounts[i].Source, true
	}
	g, err := t.resolveGrant("--workspace", workspace, p.Profile != policy.ProfileReadOnly)
	if err == nil && !g.IsDir() {
		err = fault.New(fault.PolicyInvalid, "the workspace %s is not a folder", g.Path).WithHint("grant a single file with --write")
	}
	if err != nil {
		return err
	}

	t.Workspace, p.Workspace, g.isWorkspace = g.Path, g.Path, true
	if t.broad = !named && (g.Path == "/" || t.holdsHome(g.Path)); !t.broad {
		t.grants = append(t.grants, g)
	} else if g.writable {
		t.notify("%s is too broad to be the workspace by default, so it is not writable; choose one with --workspace", g.Path)
	}
	return nil
}

func (t *Territory) findGrants() (failure error) {
	p := &t.Policy
	add := func(g grant, err error) grant {
		if failure = cmp.Or(failure, err); err == nil {
			t.grants = append(t.grants, g)
		}
		return g
	}
	for i, m := range p.Mounts {
		g, err := t.resolveGrant("--mount", t.expand(m.Source), m.Writable)
		g.dest, p.Mounts[i].Source = t.canonicalDest(m.Dest), g.Path
		t.mounts = append(t.mounts, add(g, err))
		if err == nil && p.Profile == policy.ProfileStrict && g.Path == t.Workspace {
			t.shownAs = &g
			if t.grants[0].isWorkspace {
				t.grants[0].writable = false // The mount alone decides that.
			}
		}
	}
	if p.Tmp != "" {
		g, err := t.resolveGrant("--tmp", t.expand(p.Tmp), true)
		if g.dest, p.Tmp = "/tmp", g.Path; err == nil && !g.IsDir() {
			err = fault.New(fault.PolicyInvalid, "--tmp %s is not a folder", g.Path).WithHint("name a folder")
		}
		add(g, err)
	}
	for i, name := range p.Write {
		host, via := t.onHost(t.expand(name))
		g, err := t.resolveGrant("--write", host, true)
		if err != nil && t.isAbsentSettings(g.Entry) {
			err = nil // It only lifts the placeholder.
		}
		g.dest = via.inside(g.Path)
		p.Write[i] = add(g, err).dest
	}
	return failure
}

func (t *Territory) resolveGrant(flag, name string, writable bool) (grant, error) {
	entry, err := lookup(flag, name)
	if err == nil && !entry.Exists {
		err = hostpath.Vanished(entry.Path, writable)
	}
	return grant{Entry: entry, dest: entry.Path, writable: writable, flag: flag + " " + name}, err
}

func lookup(flag, name string) (hostpath.Entry, error) {
	entry, err := hostpath.Lookup(name)
	switch {
	case err != nil:
		return entry, fault.New(fault.PolicyInvalid, "%s %s: %v", flag, name, err).WithHint("check the path and the permissions of its parents")
	case entry.Path == "/dev" || plan.Within(entry.Path, "/proc"):
		return entry, fault.New(fault.PolicyInvalid, "%s %s: the sandbox has a /proc and a /dev of its own", flag, name).WithHint("take the path out of the policy")
	default:
		return entry, nil
	}
}

// Hostile reports whether a sandbox may have written the canonical path.
func (t *Territory) Hostile(canonical string) bool {
	return t.Writable(canonical) || !t.broad && t.Workspace != "" && plan.Within(canonical, t.Workspace)
}

// Roots lists the tops of what is Hostile.
func (t *Territory) Roots() (roots []string) {
	for _, g := range t.grants {
		if g.writable || g.Path == t.Workspace {
			roots = append(roots, g.Path)
		}
	}
	return roots
}

// Writable reports whether the canonical path lies in a writable grant.
func (t *Territory) Writable(canonical string) bool {
	return slices.ContainsFunc(t.grants, func(g grant) bool { return g.writable && plan.Within(canonical, g.Path) })
}

// Tainted reports whether a sandbox may have written the entry or a link to it.
func (t *Territory) Tainted(entry hostpath.Entry) bool {
	return t.Hostile(entry.Path) || slices.ContainsFunc(entry.Links, t.Hostile)
}

func (t *Territory) refuseHostileLinks(entry hostpath.Entry, flag string) error {
	i := slices.IndexFunc(entry.Links, t.Hostile)
	if i < 0 {
		return nil
	}
	return fault.New(fault.PolicyInvalid, "%s leads through the symlink %s, which a sandbox could have made or could swap", flag, entry.Links[i]).
		WithHint("if you mean %s, name that instead", entry.Path)
}

func (t *Territory) holdsHome(dir string) bool {
	return slices.ContainsFunc(t.homes, func(home string) bool { return plan.Within(home, dir) })
}
