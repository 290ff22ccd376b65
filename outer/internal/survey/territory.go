//go:build linux

package survey

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/kballard/go-shellquote"
	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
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
	Pins      hostfs.Pins
	Workspace string
	Home      string // canonical, or empty if there is none
	// Notices are warnings that the user must see: they go to standard error too.
	Notices []string

	look   hostfs.Reader
	cwd    string
	homes  []string
	grants []grant
	mounts []grant
	// broad says that the workspace is only the current folder, and unfit to be granted unasked.
	broad bool
	unfit string // why
	// shownAs is set when the workspace exists only under a mount's name.
	shownAs *grant
}

// grant is a host path that the caller named, to be shown at dest.
type grant struct {
	hostfs.Entry
	dest     string
	writable bool
	flag     string // as the caller wrote it
	// isWorkspace marks the one grant that nobody has to ask for.
	isWorkspace bool
	// implied marks a git folder that --git commit has granted.
	implied bool
}

// NewTerritory resolves the workspace and the writable grants. Even with an
// error it returns as much as it has learned, which must be closed.
func NewTerritory(p policy.Policy) (*Territory, error) {
	t := &Territory{Policy: p, Pins: hostfs.Pins{}}
	t.look.OutOfReach = func(name string) bool { return !t.canUnlock(name) }
	t.homes = t.findHomes()
	for _, list := range []*[]string{&t.Policy.Write, &t.Policy.Read, &t.Policy.Hide, &t.Policy.AllowSockets} {
		*list = slices.Clone(*list)
	}
	t.Policy.Mounts = slices.Clone(p.Mounts)
	if len(t.homes) > 0 {
		t.Home = t.homes[0]
	}
	t.cwd, _ = unix.Getwd() // It matters only if something is relative to it.

	// Each goes on after an error, so that a report's path can still be judged.
	err := cmp.Or(p.Validate(), t.verifyPins(), t.findWorkspace(), t.findGrants())
	for _, g := range t.grants {
		err = cmp.Or(err, t.refuseHostileLinks(g.Entry, g.flag))
	}
	return t, cmp.Or(err, t.look.Err())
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
	if !named {
		t.unfit = t.whyUnfit(g.Path)
	}
	if t.broad = t.unfit != ""; !t.broad {
		t.grants = append(t.grants, g)
	} else if g.writable {
		t.notify("%s, so it is not writable; choose one with --workspace", t.unfit)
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
		err = fault.From(hostfs.Vanished(entry.Path, writable)).WithHint("%s", missingHint(flag, name, entry))
	}
	return grant{Entry: entry, dest: entry.Path, writable: writable, flag: flag + " " + name}, err
}

// missingHint fits a path that may never have existed.
func missingHint(flag, name string, entry hostfs.Entry) string {
	if len(entry.Links) > 0 && entry.Links[len(entry.Links)-1] == path.Clean(name) {
		return fmt.Sprintf("%s is a symlink to it; repair the link, or take it out of the policy", name)
	}
	return fmt.Sprintf("%s needs a path that exists, and Airlock never creates one: check the spelling, make it first (mkdir -p %s), or grant a folder above it",
		flag, shellquote.Join(entry.Path))
}

func lookup(flag, name string) (hostfs.Entry, error) {
	entry, err := hostfs.Lookup(name)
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
func (t *Territory) Tainted(entry hostfs.Entry) bool {
	return t.Hostile(entry.Path) || slices.ContainsFunc(entry.Links, t.Hostile)
}

func (t *Territory) refuseHostileLinks(entry hostfs.Entry, flag string) error {
	i := slices.IndexFunc(entry.Links, t.planted)
	if i < 0 {
		return nil
	}
	return fault.New(fault.PolicyInvalid, "%s leads through the symlink %s, which a sandbox could have made or could swap", flag, entry.Links[i]).
		WithHint("if you mean %s, name that instead", entry.Path)
}

func (t *Territory) holdsHome(dir string) bool {
	return slices.ContainsFunc(t.homes, func(home string) bool { return plan.Within(home, dir) })
}
