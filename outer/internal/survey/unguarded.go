//go:build linux

package survey

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
	"github.com/airlock/airlock/outer/internal/survey/git"
)

// Unguarded is what no mount can protect without getting in the way of ordinary
// work. A change to it is reported after the command instead.
type Unguarded struct {
	mu    sync.Mutex
	names []unguardedName
	roots []string // for new repositories, at and directly under them
	known []string // the repositories that are guarded, or have been reported
	// newGitInputs is nil where they are not watched.
	newGitInputs func() []string
	earlier      *Unguarded // from before a grant
}

// unguardedName is a name that is absent, or that leads through a symlink.
type unguardedName struct {
	name, why string
	was       hostfs.Entry
	absentAt  version // of its folder, when it was last found absent
}

func (w *Unguarded) addName(name string, was hostfs.Entry, why string) {
	if !slices.ContainsFunc(w.names, func(n unguardedName) bool { return n.name == name }) {
		w.names = append(w.names, unguardedName{name: name, why: why, was: was})
	}
}

// Names returns the host paths that are watched, or lie on the way to one, each with its reason.
func (w *Unguarded) Names() map[string]string {
	names := map[string]string{}
	for _, n := range w.names {
		for _, name := range append(n.was.Links, n.was.Path) {
			names[name] = "a name " + n.why
		}
	}
	return names
}

func (w *Unguarded) leaveOut(hostPaths func(string) bool) {
	w.names = slices.DeleteFunc(w.names, func(n unguardedName) bool { return hostPaths(n.name) && hostPaths(n.was.Path) })
	w.roots = slices.DeleteFunc(w.roots, hostPaths)
}

// Changes describes what has appeared on the host since the survey that would
// have been guarded, and has not been since. It reports each once.
func (w *Unguarded) Changes(guarded func(hostPath string) bool) (lines []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.earlier != nil {
		lines = w.earlier.Changes(guarded)
	}
	folders, kept := map[string]version{}, w.names[:0]
	for _, n := range w.names {
		if n.hasChanged(folders) {
			lines = append(lines, fmt.Sprintf("%s, %s, appeared or changed during the run; check it", n.name, n.why))
		} else {
			kept = append(kept, n)
		}
	}
	w.names = kept
	if w.newGitInputs != nil {
		for _, name := range slices.DeleteFunc(w.newGitInputs(), guarded) {
			lines = addLine(lines, "git on the host has come to read %s during the run, while commands could write it; check it before you run git", name)
		}
	}
	for _, root := range w.roots {
		tops, err := reposIn(root)
		if err != nil && !isGone(root) {
			lines = append(lines, err.Error())
		}
		for _, top := range append(tops, root) {
			if slices.Contains(w.known, top) {
				continue
			} else if repo := git.At(new(hostfs.Reader), top); repo.Proven && repo.Dir != repo.DotGit() && guarded(repo.Dir) { // A new worktree or submodule.
				continue
			}
			if why := git.RunsCode(top); why != "" && !isClosed(top) {
				w.known = append(w.known, top)
				lines = append(lines, fmt.Sprintf("the new repository %s has %s, with which git could run code; check it before you run git there", top, why))
			}
		}
	}
	return lines
}

// hasChanged looks at an absent name only if its folder has changed. folders holds this round's versions.
func (n *unguardedName) hasChanged(folders map[string]version) bool {
	dir := path.Dir(n.name)
	changed, known := folders[dir]
	if !known {
		if folder, err := hostfs.Lookup(dir); err == nil && len(folder.Links) == 0 {
			changed = versionOf(folder)
		}
		folders[dir] = changed
	}
	if changed.same(n.absentAt) {
		return false
	}
	now, err := hostfs.Lookup(n.name)
	if err == nil && !now.Exists && len(now.Links) == 0 {
		n.absentAt = changed
	}
	same := slices.Equal(now.Links, n.was.Links) && now.Path == n.was.Path && (now.ID == n.was.ID || !now.Exists || placeholder.Is(now) || holdsOnlyWorktrees(now))
	return !same || err != nil && len(n.was.Links) == 0
}

func holdsOnlyWorktrees(settings hostfs.Entry) bool {
	entries, err := hostfs.ReadDir(settings.Path, 2)
	return err == nil && len(entries) == 1 && strings.HasSuffix(settings.Path+"/"+entries[0].Name(), agentWorktreeFolder)
}

// isClosed is true of a folder that git cannot enter either, and the next run protects whole.
func isClosed(dir string) bool { return unix.Access(dir, unix.X_OK) == unix.EACCES }

func isGone(name string) bool {
	entry, err := hostfs.Lstat(name)
	return err == nil && !entry.Exists
}
