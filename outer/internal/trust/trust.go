//go:build linux

// Package trust is the outer stage's trust model.
//
// Whatever a sandbox can write, in this run or an earlier one, is hostile. The
// outer stage runs no program from there, and lets nothing there decide what is
// granted. A Reason is one way of knowing that a path is such a place:
//
//	what is at stake                   is refused for
//	bubblewrap, found on PATH          Granted, UserWritable; outside the system's folders, Recorded
//	a program that the caller names    Granted
//	a symlink in a granted path        Granted, Recorded
//	a git pointer                      Granted, Recorded
//	a package manager and its settings Granted, Recorded
//	a symlink that nobody pointed out  Suspect
//
// The last is one in $PWD, or on the way to the report or to ssh's settings.
// A path that cannot be
// looked at has every reason.
package trust

import (
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/outer/internal/survey/git"
)

// Reason is a set of reasons to distrust a path.
type Reason uint

// The reasons.
const (
	// Writable paths are those that this sandbox can write.
	Writable Reason = 1 << iota
	// InWorkspace counts even if it is read-only now: a run with another profile may have written it.
	InWorkspace
	// Recorded paths have changed since an earlier sandbox was granted a folder above them.
	Recorded
	// InRepository stands in for a record that was lost: sandboxes mostly run in repositories.
	InRepository
	// UserWritable paths are those that an ordinary caller could have changed, and so any sandbox of theirs.
	UserWritable

	// Granted paths are those that this run's policy gives away.
	Granted = Writable | InWorkspace
	// Suspect is every sign that a sandbox has been at work.
	Suspect = Granted | Recorded | InRepository
)

// Model judges canonical paths for one sandbox.
type Model struct {
	Caller        caller.Caller
	Workspace     string // empty if none is granted
	WritableRoots []string
}

// Writable reports whether this sandbox can write the path.
func (m Model) Writable(canonical string) bool {
	return slices.ContainsFunc(m.WritableRoots, func(root string) bool { return plan.Within(canonical, root) })
}

// Roots lists the tops of what is Granted.
func (m Model) Roots() []string {
	if m.Workspace == "" || slices.Contains(m.WritableRoots, m.Workspace) {
		return slices.Clone(m.WritableRoots)
	}
	return append([]string{m.Workspace}, m.WritableRoots...)
}

// Is reports whether any of the reasons applies to the path.
func (m Model) Is(reasons Reason, canonical string) bool {
	return reasons&Writable != 0 && m.Writable(canonical) ||
		reasons&InWorkspace != 0 && m.Workspace != "" && plan.Within(canonical, m.Workspace) ||
		reasons&Recorded != 0 && len(m.RecordedAbove(canonical)) > 0 ||
		reasons&InRepository != 0 && m.inRepository(canonical) ||
		reasons&UserWritable != 0 && userWritable(canonical)
}

// FirstLink returns the first of the symlinks to which any of the reasons applies, or "".
func (m Model) FirstLink(reasons Reason, links []string) string {
	if i := slices.IndexFunc(links, func(link string) bool { return m.Is(reasons, link) }); i >= 0 {
		return links[i]
	}
	return ""
}

// Reaches reports whether any of the reasons applies to the entry, or to a symlink on the way to it.
func (m Model) Reaches(reasons Reason, entry hostfs.Entry) bool {
	return m.Is(reasons, entry.Path) || m.FirstLink(reasons, entry.Links) != ""
}

// LinkToCurrent returns such a symlink among those by which the caller came to the current folder, or "".
func (m Model) LinkToCurrent(reasons Reason) string {
	if name := m.Caller.Path("PWD"); name != "" && name != m.Caller.Dir {
		if named, err := hostfs.Lookup(name); err == nil && named.Path == m.Caller.Dir { // Else $PWD is out of date.
			return m.FirstLink(reasons, named.Links)
		}
	}
	return ""
}

// RecordedAbove returns the folders that make a path Recorded. If that cannot
// be told, it returns the path itself.
func (m Model) RecordedAbove(canonical string) (roots []string) {
	if os.Geteuid() != 0 && !userWritable(canonical) { // As /var/run, after a --write /.
		return nil
	}
	dirs, err := m.states()
	if err != nil {
		return []string{canonical}
	}
	for _, dir := range dirs {
		found, err := dir.WritableAbove(canonical)
		if err != nil {
			return []string{canonical}
		}
		roots = append(roots, found...)
	}
	return roots
}

// RecordedRoots lists the folders that were granted to an earlier sandbox, and still have the name that they had.
func (m Model) RecordedRoots() (roots []string, _ error) {
	dirs, err := m.states()
	if err != nil {
		return nil, err
	}
	for _, dir := range dirs {
		entries, err := os.ReadDir(string(dir))
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			name, err := os.Readlink(path.Join(string(dir), entry.Name()))
			if err != nil { // It is no record.
				continue
			}
			// For an absent path, the time of a record does not count.
			if found, _ := dir.WritableAbove(path.Join(name, entry.Name())); slices.Contains(found, name) {
				roots = append(roots, name)
			}
		}
	}
	return roots, nil
}

// states lists the folders in which this user's runs may have left records.
func (m Model) states() (dirs []state.Dir, _ error) {
	for _, place := range state.Places(m.Caller) {
		dir, err := hostfs.Lstat(place)                                        // Anyone can put a symlink in /tmp, and no run takes one for its state.
		if err == unix.EACCES || err == nil && (!dir.IsDir() || !dir.Mine()) { // No run of this user's has used it.
			continue
		} else if err != nil {
			return nil, err
		}
		dirs = append(dirs, state.Dir(dir.Path))
	}
	return dirs, nil
}

// inRepository leaves out a repository of dotfiles, which would cover the whole home.
func (m Model) inRepository(canonical string) bool {
	repo, found := git.Enclosing(path.Dir(canonical))
	home, err := hostfs.Lookup(path.Join("/", m.Caller.Home()))
	return found && repo.Top != "/" && (err != nil || !plan.Within(home.Path, repo.Top))
}

func userWritable(name string) bool {
	for ; os.Geteuid() != 0; name = path.Dir(name) {
		step, err := hostfs.Lstat(name)
		// In a sticky folder only its owner can replace an entry; a link's mode means nothing.
		if err != nil || step.Mine() || step.Mode&unix.S_ISVTX == 0 && !step.IsLink() && unix.Access(name, unix.W_OK) == nil {
			return true
		} else if name == "/" {
			break
		}
	}
	return false
}
