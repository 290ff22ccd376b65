//go:build linux

package explain

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
	"github.com/airlock/airlock/outer/internal/survey/credentials"
	"github.com/airlock/airlock/shared/control"
)

// target is a path that a command used.
type target struct {
	inside string
	host   hostfs.Entry
	rule   plan.Rule
	// newFolder says that the command tried to make a folder there.
	newFolder bool
}

// locate finds what a path is on the host. The path comes from the sandbox, and may be anything.
func (j *Judge) locate(inside string) (target, bool) {
	inside, newFolder := strings.CutSuffix(inside, "/")
	inside = cmp.Or(inside, "/")
	if !path.IsAbs(inside) || inside != path.Clean(inside) {
		return target{}, false
	}
	rule, _ := j.Plan.Governing(inside)
	name := inside
	switch rule.Kind {
	case plan.Bind, plan.Layer, plan.Private:
		name = plan.Rebase(inside, rule.Dest, rule.Source)
	case plan.Dev, plan.Device, plan.Proc:
		return target{}, false
	case plan.Symlink: // The host may have a file by the same name.
	case plan.Tmpfs: // Where the profile leaves a credential store out, no rule names it.
		for _, store := range j.stores() {
			if store.Covers(name) {
				rule.Origin.Exposes = store.Exposes
			}
		}
	}
	host, err := hostfs.Lstat(name)
	return target{inside: inside, host: host, rule: rule, newFolder: newFolder}, err == nil
}

func (j *Judge) read(t target) *report.Denial {
	if t.rule.FromHost() && t.rule.Access != plan.Hide || unix.Access(t.host.Path, unix.R_OK) != nil {
		return nil
	}
	return t.denial(report.Read, "--read", t.inside)
}

func (j *Judge) write(op control.Op, t target) *report.Denial {
	exists := t.host.Exists && !placeholder.Is(t.host)
	inPlace := op == control.OpModify || op == control.OpWrite && exists
	if !worksOnHost(op, t.host, exists) || t.rule.Kind == plan.Private || t.rule.Gate != plan.NoGate || op == control.OpCreate && j.leadsToPrivate(t.inside) {
		return nil
	}

	var grants []string
	if parent := path.Dir(t.inside); inPlace {
		grants = []string{t.inside}
	} else if !j.writable(parent) {
		grants = []string{parent}
	}
	if !inPlace && t.rule.Dest == t.inside && t.rule.Access != plan.Write {
		grants = append(grants, t.inside)
	}
	if j.writable(t.inside) && (inPlace || len(grants) == 0) {
		return j.unmovable(op, t)
	}

	denial := t.denial(report.Write, "--write", grants...)
	j.rewordForGit(denial, t)
	rewordForSubmodule(denial, t.rule)
	if !inPlace && slices.Contains(denial.Allow, path.Dir(t.inside)) && j.isHome(path.Dir(t.host.Path)) {
		rewordForHome(denial, t, t.newFolder || op == control.OpWrite)
	}
	if t.rule.Kind == plan.Layer && denial.Hint == "" && strings.Contains(t.inside[len(t.rule.Dest):], "/.") {
		denial.Hint = "or let it write there privately, with --home private"
	}
	return denial
}

// leadsToPrivate reports whether a folder is there inside, whatever the host has, for the sake of a private one.
func (j *Judge) leadsToPrivate(dir string) bool {
	return slices.ContainsFunc(j.Plan.Mounts, func(m *plan.Mount) bool { return m.Kind == plan.Private && plan.Within(m.Dest, dir) })
}

// worksOnHost reports whether the caller could make the change outside the sandbox.
func worksOnHost(op control.Op, host hostfs.Entry, exists bool) bool {
	writable := func(name string) bool { return unix.Access(name, unix.W_OK) == nil }
	switch {
	case op == control.OpModify:
		return exists && (host.Mine() || writable(host.Path))
	case op == control.OpWrite && exists:
		return !host.IsDir() && writable(host.Path)
	case op == control.OpCreate && exists, op == control.OpRemove && !exists:
		return false
	default:
		return writable(path.Dir(host.Path) + "/.")
	}
}

// rewordForHome avoids offering the whole home folder for one new entry in it.
// Only what exists can be granted, so the user has to create it first. That helps
// only if it mayExist: not for a lock, which must be new, or for a removal.
func rewordForHome(d *report.Denial, t target, mayExist bool) {
	advice := "that makes the whole home folder writable"
	if mayExist {
		create := "touch"
		if t.newFolder {
			create = "mkdir"
		}
		d.Allow = nil
		advice = "run " + shellquote.Join(create, t.host.Path) + " on the host, then allow with " + shellquote.Join("--write", t.inside)
	}
	d.Hint = strings.TrimSuffix(advice+"; "+d.Hint, "; ")
}

func (j *Judge) writable(inside string) bool {
	rule := j.Plan.At(inside)
	if rule.Kind == plan.Tmpfs {
		rule, _ = j.Plan.Governing(inside)
		return rule.Dest == inside && rule.Access == plan.Write // What is deeper is the host's, or it would have worked.
	}
	return rule.Access == plan.Write
}

// unmovable explains why a writable folder cannot be renamed or removed.
func (j *Judge) unmovable(op control.Op, t target) *report.Denial {
	mount := j.Plan.MountAt(t.inside)
	if op != control.OpRemove && op != control.OpReplace || !slices.Contains(mount.Anchors, t.inside) {
		return nil
	}
	denial := &report.Denial{Kind: report.Write, Target: t.inside}
	for _, child := range mount.Children {
		if !plan.Within(child.Dest, t.inside) {
			continue
		}
		inner := target{rule: child.Rule}.denial(report.Write, "--write", child.Dest)
		denial.Rule, denial.Hint = "it holds "+child.Dest+" ("+inner.Rule+")", inner.Hint
		if denial.Allow = append(denial.Allow, inner.Allow...); inner.Allow == nil {
			denial.Allow = nil
			break
		}
	}
	rewordForSubmodule(denial, j.Plan.At(t.inside+"/.git"))
	return denial
}

// denial names t's rule, and offers flag for each of grants unless the rule would outrank it.
func (t target) denial(kind report.Kind, flag string, grants ...string) *report.Denial {
	d := &report.Denial{Kind: kind, Target: t.inside, Rule: t.rule.Origin.Name}
	switch {
	case t.rule.Rank == plan.Essential:
		d.Hint = "no flag grants this"
		return d
	case t.rule.Rank == plan.Caller && t.rule.Access != plan.Write && slices.Contains(grants, t.rule.Dest):
		d.Hint = "take " + t.rule.Origin.Name + " out of the policy"
		if strings.HasPrefix(t.rule.Origin.Name, "--mount ") {
			d.Hint = "add :rw to that --mount"
		}
		return d
	case t.rule.Origin.Exposes != "":
		d.Hint = "allowing it would expose " + t.rule.Origin.Exposes
	}
	for _, grant := range grants {
		d.Allow = append(d.Allow, flag, grant)
	}
	return d
}

func (j *Judge) isHome(canonical string) bool {
	home, err := hostfs.Lookup(j.Caller.Home())
	return err == nil && home.Path == canonical
}

// credentialStores returns the user's, under their canonical names.
func (j *Judge) credentialStores() []credentials.Store {
	stores := credentials.Stores(j.Caller.Home(), j.Caller.Env)
	for i := range stores {
		if entry, err := hostfs.Lookup(stores[i].Path); err == nil && entry.Exists {
			stores[i].Path = entry.Path
		}
	}
	return stores
}
