//go:build linux

package survey

import (
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/survey/credentials"
	"github.com/airlock/airlock/outer/internal/survey/git"
	"github.com/airlock/airlock/outer/internal/trust"
	"github.com/airlock/airlock/shared/fault"
)

// homePrograms are the folders in a home from which the host runs code unasked.
var homePrograms = []string{
	"bin", "go/bin", ".local/bin", ".cargo/bin", ".bashrc.d", ".config/airlock", ".config/autostart", ".config/environment.d", ".config/fish",
	".config/git", ".config/systemd", ".local/share/applications", ".local/share/systemd",
}

// whyUnfit says why the current folder must not become writable unasked, or
// returns "". A sandbox cannot choose that folder, but it can plant a symlink
// and wait for its caller to change to it.
func (t *Scope) whyUnfit(dir string) string {
	switch {
	case dir == "/" || t.holdsHome(dir):
		return dir + " is too broad to be the workspace by default"
	case isGitOrSettings(dir) || inBareRepository(dir) || t.holdsPrograms(dir) || t.inStore(dir):
		return dir + " is a protected place, and no workspace by default"
	}
	if link := t.Trust.LinkToCurrent(trust.Recorded | trust.InRepository); link != "" {
		return dir + " was reached through the symlink " + link + ", which a sandbox could have made"
	}
	return ""
}

// refuseRelativeGrants keeps "." from granting what a planted symlink has led the caller to.
func (t *Scope) refuseRelativeGrants() error {
	p := t.policy
	names := slices.Concat(p.Write, p.Read, p.AllowSockets, []string{p.Workspace, p.Tmp})
	for _, m := range p.Mounts {
		names = append(names, m.Source)
	}
	relative := func(name string) bool { return name != "" && name[0] != '/' && name[0] != '~' }
	if p.Workspace != "" && !relative(p.Workspace) || !slices.ContainsFunc(names, relative) {
		return nil
	}
	if link := t.Trust.LinkToCurrent(trust.Recorded); link != "" {
		return fault.New(fault.PolicyInvalid, "the current folder was reached through the symlink %s, which a sandbox could have made", link).
			WithHint("if you mean %s, give that to --workspace", t.caller.Dir)
	}
	return nil
}

func inBareRepository(dir string) bool {
	repo, found := git.Enclosing(dir)
	return found && repo.Bare() && repo.Top != dir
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

func (t *Scope) holdsPrograms(dir string) bool {
	for _, home := range t.homes {
		for _, name := range homePrograms {
			// ~/.config and ~/.local hold these too, while ~/go may well be a project.
			if place := home + "/" + name; plan.Within(dir, place) || name[0] == '.' && plan.Within(place, dir) {
				return true
			}
		}
	}
	inDotFolder := slices.ContainsFunc(t.homes, func(home string) bool { return strings.HasPrefix(dir, home+"/.") })
	return plan.Within(dir, "/etc") || (inDotFolder || isSystemPath(dir)) && slices.Contains(t.caller.SearchPath(), dir)
}

// inStore covers a folder below a store. A rule on the store alone would lose to the more specific grant.
func (t *Scope) inStore(dir string) bool {
	return slices.ContainsFunc(t.homes, func(home string) bool {
		if !strings.HasPrefix(dir, home+"/.") && !strings.HasPrefix(dir, home+"/snap/") {
			return false
		}
		return slices.ContainsFunc(credentials.Stores(home, t.caller.Env), func(store credentials.Store) bool { return store.Covers(dir) && !store.HoldsCheckout(dir) })
	})
}

// warnOfReadOnlyWorkspace says so if a protection covers the whole of the workspace.
func (s *surveyor) warnOfReadOnlyWorkspace() {
	if rule := s.out.Plan.At(s.scope.workspace); s.scope.Trust.Writable(s.scope.workspace) && rule.Shows(s.scope.workspace) && rule.Access != plan.Write && rule.Gate == plan.NoGate && rule.Rank == plan.BuiltIn {
		s.scope.notify("the workspace %s is not writable (%s); grant it with --write if you mean that", s.scope.workspace, rule.Origin.Name)
	}
}
