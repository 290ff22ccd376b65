//go:build linux

package survey

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/kballard/go-shellquote"

	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
	"github.com/airlock/airlock/outer/internal/trust"
	"github.com/airlock/airlock/shared/fault"
)

// Scope is what a policy grants on this host: the workspace and the named paths.
type Scope struct {
	Trust trust.Model
	// Pins holds the descriptors of pinned paths. Whoever mounts them closes it.
	Pins hostfs.Pins

	caller    caller.Caller
	policy    policy.Policy // as it was given
	canonical policy.Policy // the same, with each path that has been resolved so far
	look      hostfs.Reader
	notices   []string

	homes     []string // canonical
	home      string   // the first of them, if there is one
	workspace string
	// unfit says why the workspace is not granted, if it is only the current folder.
	unfit  string
	grants []grant
	mounts []grant // one for each --mount
	// workspaceMount is set when the workspace exists only under a mount's name.
	workspaceMount *grant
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

// Resolve finds the workspace and the writable grants. Even with an error it
// returns as much as it has learned, so that a report's path can be judged.
func Resolve(c caller.Caller, p policy.Policy) (*Scope, error) {
	t := (&Scope{Trust: trust.Model{Caller: c}, Pins: hostfs.Pins{}, caller: c, policy: p, canonical: p}).clone()
	if t.homes = t.findHomes(); len(t.homes) > 0 {
		t.home = t.homes[0]
	}
	err := cmp.Or(p.Validate(), t.verifyPins(), t.findWorkspace(), t.findGrants(), t.refuseRelativeGrants())
	for _, g := range t.grants {
		err = cmp.Or(err, t.refuseUntrustedLinks(g.Entry, g.flag))
	}
	return t, cmp.Or(err, t.look.Err())
}

// clone returns a scope that can be added to. It shares the Pins.
func (t *Scope) clone() *Scope {
	c := *t
	c.canonical, c.grants, c.homes, c.notices = t.canonical.Clone(), slices.Clone(t.grants), slices.Clone(t.homes), slices.Clone(t.notices)
	c.look = hostfs.Reader{OutOfReach: func(name string) bool { return !c.canUnlock(name) }}
	return &c
}

func (t *Scope) notify(format string, args ...any) { t.notices = addLine(t.notices, format, args...) }

// addGrant keeps the trust model in step with the grants.
func (t *Scope) addGrant(g grant) {
	if t.grants = append(t.grants, g); g.writable {
		t.Trust.WritableRoots = append(slices.Clip(t.Trust.WritableRoots), g.Path)
	}
}

func (t *Scope) findWorkspace() error {
	p := t.policy
	named := p.Workspace != ""
	if t.workspace = t.caller.Dir; !path.IsAbs(t.expand(p.Workspace)) {
		return fault.New(fault.PathVanished, "failed to provide writable sandbox path .: it no longer exists").
			WithHint("change to a folder that exists, or give --workspace an absolute path")
	}
	workspace := t.expand(p.Workspace)
	if i := mountCovering(p.Mounts, path.Clean(cmp.Or(p.Workspace, p.Chdir))); i >= 0 && p.Profile == policy.ProfileStrict {
		// The container-like layout: the mount that the command starts in is the workspace.
		t.canonical.Mounts[i].Source = t.expand(p.Mounts[i].Source) // Before the workspace, which it is relative to, moves.
		workspace, named = t.canonical.Mounts[i].Source, true
	}
	g, err := t.resolveGrant("--workspace", workspace, p.Profile != policy.ProfileReadOnly)
	if err == nil && !g.IsDir() {
		err = fault.New(fault.PolicyInvalid, "the workspace %s is not a folder", g.Path).WithHint("grant a single file with --write")
	}
	if err != nil {
		return err
	}

	t.workspace, t.canonical.Workspace, g.isWorkspace = g.Path, g.Path, true
	if !named {
		t.unfit = t.whyUnfit(g.Path)
	}
	if t.unfit == "" {
		t.Trust.Workspace = g.Path
		t.addGrant(g)
	} else if g.writable {
		t.notify("%s, so it is not writable; choose one with --workspace", t.unfit)
	}
	return nil
}

func (t *Scope) findGrants() (failure error) {
	p := &t.canonical
	add := func(g grant, err error) grant {
		if failure = cmp.Or(failure, err); err == nil {
			t.addGrant(g)
		}
		return g
	}
	for i, m := range p.Mounts {
		g, err := t.resolveGrant("--mount", t.expand(m.Source), m.Writable)
		g.dest, p.Mounts[i].Source = t.canonicalDest(m.Dest), g.Path
		t.mounts = append(t.mounts, add(g, err))
		if err == nil && p.Profile == policy.ProfileStrict && g.Path == t.workspace {
			t.workspaceMount = &g
			if t.grants[0].isWorkspace && t.grants[0].writable { // The mount alone decides that.
				t.grants[0].writable, t.Trust.WritableRoots = false, t.Trust.WritableRoots[1:]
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
		p.Write[i] = add(t.resolveWrite(name)).dest
	}
	return failure
}

func (t *Scope) resolveWrite(name string) (grant, error) {
	host, via := t.onHost(t.expand(name))
	g, err := t.resolveGrant("--write", host, true)
	if slices.Contains(standardDevices, g.Path) {
		g.Entry, err = hostfs.Entry{Path: g.Path}, nil // The sandbox's own is writable.
	} else if err != nil && t.isAbsentSettings(g.Entry) {
		err = nil // It only lifts the placeholder.
	}
	g.dest = via.inside(g.Path)
	return g, err
}

func (t *Scope) resolveGrant(flag, name string, writable bool) (grant, error) {
	entry, err := lookup(flag, name)
	if err == nil && writable {
		err = refuseDevice(flag, entry)
	}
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
	switch last := len(entry.Links) - 1; {
	case entry.Path == placeholder.LinkTarget && last >= 0:
		return hostfs.Entry{Path: entry.Links[last], Links: entry.Links[:last]}, nil
	case err != nil:
		return entry, fault.New(fault.PolicyInvalid, "%s %s: %v", flag, name, err).WithHint("check the path and the permissions of its parents")
	case entry.Path == "/dev" || plan.Within(entry.Path, "/proc"):
		return entry, fault.New(fault.PolicyInvalid, "%s %s: the sandbox has a /proc and a /dev of its own", flag, name).WithHint("take the path out of the policy")
	default:
		return entry, nil
	}
}

func (t *Scope) refuseUntrustedLinks(entry hostfs.Entry, flag string) error {
	link := t.Trust.FirstLink(trust.Granted|trust.Recorded, entry.Links)
	if link == "" {
		return nil
	}
	return fault.New(fault.PolicyInvalid, "%s leads through the symlink %s, which a sandbox could have made or could swap", flag, link).
		WithHint("if you mean %s, name that instead", entry.Path)
}

// granted reports whether the caller named this very path.
func (t *Scope) granted(canonical string) bool {
	return slices.Contains(t.canonical.Read, canonical) || slices.ContainsFunc(t.grants, func(g grant) bool { return g.Path == canonical })
}

// HomeIsWritable reports whether a writable grant holds the home folder.
func (t *Scope) HomeIsWritable() bool { return t.home != "" && t.Trust.Writable(t.home) }

func (t *Scope) holdsHome(dir string) bool {
	return slices.ContainsFunc(t.homes, func(home string) bool { return plan.Within(home, dir) })
}
