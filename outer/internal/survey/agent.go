//go:build linux

package survey

import (
	"path"
	"slices"

	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/survey/credentials"
)

// AgentPath is where an agent's folder is inside, if a variable can point the agent there.
const AgentPath = "/dev/.airlock-agent"

// Agent is the folder that Airlock keeps for a coding agent in this workspace.
type Agent struct {
	Folder string
	// Covers is the host's folder in whose place it shows, or empty for AgentPath.
	Covers string
	// Stores are the files from which the agent is given its login.
	Stores []string
}

func (s *surveyor) addAgent() error {
	agent := s.options.Agent
	if agent == nil {
		return nil
	}
	dest := AgentPath
	switch host := s.look.Lookup(agent.Covers); {
	case agent.Covers == "":
	case s.strict() && plan.Within(path.Clean(agent.Covers), path.Clean(s.scope.caller.Home())):
		dest = plan.Rebase(path.Clean(agent.Covers), path.Clean(s.scope.caller.Home()), strictHome)
	case host.Exists:
		dest = host.Path
	default:
		return nil // Only in a dry run, which makes no mount point.
	}
	s.add(plan.Rule{Source: agent.Folder, Dest: dest, IsDir: true, Rank: plan.Exception, Origin: plan.Origin{Name: "the agent's folder"}})
	return nil
}

// forAgent keeps a refresh of the agent's own login from stopping a sandbox that has no layers.
func (s *surveyor) forAgent(store credentials.Store) credentials.Store {
	if agent := s.options.Agent; agent != nil && slices.Contains(agent.Stores, store.Path) {
		store.Place = new(*store.Place)
		store.Kind = credentials.Volatile
	}
	return store
}

// CallerHides reports whether a --hide covers a host path, whether or not that exists.
func (s *Survey) CallerHides(canonical string) bool {
	covers := func(name string) bool { return path.IsAbs(name) && plan.Within(canonical, name) }
	return slices.ContainsFunc(s.Policy.Hide, covers) ||
		slices.ContainsFunc(s.Stores.rules, func(r plan.Rule) bool { return r.Access == plan.Hide && r.Rank == plan.Caller && covers(r.Source) })
}
