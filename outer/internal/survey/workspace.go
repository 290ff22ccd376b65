//go:build linux

package survey

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/survey/credentials"
	"github.com/airlock/airlock/outer/internal/survey/git"
)

// homePrograms are the folders in a home from which the host runs code unasked.
var homePrograms = []string{
	"bin", "go/bin", ".local/bin", ".cargo/bin", ".bashrc.d", ".config/airlock", ".config/autostart", ".config/environment.d", ".config/fish",
	".config/git", ".config/systemd", ".local/share/applications", ".local/share/systemd",
}

// whyUnfit says why the current folder must not become writable unasked, or
// returns "". A sandbox cannot choose that folder, but it can plant a symlink
// and wait for its caller to change to it.
func (t *Territory) whyUnfit(dir string) string {
	switch {
	case dir == "/" || t.holdsHome(dir):
		return dir + " is too broad to be the workspace by default"
	case isGitOrSettings(dir) || t.holdsPrograms(dir) || t.inStore(dir):
		return dir + " is a protected place, and no workspace by default"
	}
	if named := t.look.Lookup(absolute(os.Getenv("PWD"))); named.Path == dir {
		if i := slices.IndexFunc(named.Links, t.inProject); i >= 0 {
			return dir + " was reached through the symlink " + named.Links[i] + ", which a sandbox could have made"
		}
	}
	return ""
}

func absolute(name string) string {
	if !path.IsAbs(name) {
		return ""
	}
	return name
}

// isGitOrSettings makes an exception for the worktrees that agents keep among their settings.
func isGitOrSettings(dir string) bool {
	parts := strings.Split(dir, "/")
	for i, part := range parts {
		isSettings := slices.Contains(settingsFolders, part) || slices.Contains(otherSettings, part) && strings.HasPrefix(part, ".")
		if part == ".git" || isSettings && (i+2 >= len(parts) || !strings.HasPrefix(parts[i+1], "work")) {
			return true
		}
	}
	return false
}

func (t *Territory) holdsPrograms(dir string) bool {
	for _, home := range t.homes {
		for _, name := range homePrograms {
			// ~/.config and ~/.local hold these too, while ~/go may well be a project.
			if place := home + "/" + name; plan.Within(dir, place) || name[0] == '.' && plan.Within(place, dir) {
				return true
			}
		}
	}
	inDotFolder := slices.ContainsFunc(t.homes, func(home string) bool { return strings.HasPrefix(dir, home+"/.") })
	return plan.Within(dir, "/etc") || (inDotFolder || isSystemPath(dir)) && slices.Contains(filepath.SplitList(os.Getenv("PATH")), dir)
}

// inStore covers a folder below a store. A rule on the store alone would lose to the more specific grant.
func (t *Territory) inStore(dir string) bool {
	return slices.ContainsFunc(t.homes, func(home string) bool {
		if !strings.HasPrefix(dir, home+"/.") && !strings.HasPrefix(dir, home+"/snap/") {
			return false
		}
		return slices.ContainsFunc(credentials.Stores(home, os.Environ()), func(store credentials.Store) bool { return store.Covers(dir) && !store.HoldsCheckout(dir) })
	})
}

// inProject reports whether a symlink lies where sandboxes write: in a folder
// that one was granted, or else in a repository, since the records can be lost.
func (t *Territory) inProject(link string) bool {
	repo, found := git.Enclosing(path.Dir(link))
	return len(t.earlierRoots(link)) > 0 || found && !t.holdsHome(repo.Top) && repo.Top != "/"
}

// checkWorkspace says so if a protection covers the whole of the workspace.
func (s *Survey) checkWorkspace() error {
	if rule := s.Plan.At(s.Workspace); s.Writable(s.Workspace) && rule.Shows(s.Workspace) && rule.Access != plan.Write && rule.Rank == plan.BuiltIn {
		s.notify("the workspace %s is not writable (%s); grant it with --write if you mean that", s.Workspace, rule.Why.Name)
	}
	return nil
}
