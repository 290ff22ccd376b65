//go:build linux

package survey

import (
	"path"
	"slices"

	"github.com/airlock/airlock/outer/internal/caller/environ"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/survey/credentials"
	"github.com/airlock/airlock/outer/internal/survey/git"
)

// Git looks for a repository only as far up as the filesystem stays the same,
// and a layer is another filesystem than the workspace that is mounted on it.

// showEnclosing shows the repository above the workspace as the host's own
// folder, unless a store in it needs the layer's masks.
func (s *surveyor) showEnclosing(repo git.Repo) {
	if s.enclosed = true; s.trusts(repo) {
		s.add(plan.Rule{
			Source: repo.Top, Access: plan.Read, IsDir: true, Effect: plan.Imply, Rank: plan.BuiltIn, Origin: gitData.Origin,
			Direct: !s.scope.holdsStore(repo.Top),
		})
	}
}

func (t *Scope) holdsStore(dir string) bool {
	within := func(store credentials.Store) bool { return plan.Within(store.Path, dir) }
	return t.holdsHome(dir) || slices.ContainsFunc(t.homes, func(home string) bool { return slices.ContainsFunc(credentials.Stores(home, t.caller.Env), within) })
}

// withDiscovery lets git look past a layer, or the edge of a draft, that is still in its way.
func (s *surveyor) withDiscovery(env environ.List) environ.List {
	if s.enclosed && (s.drafted != nil || s.out.Plan.OnLayer(path.Dir(s.scope.workspace))) {
		return env.With("GIT_DISCOVERY_ACROSS_FILESYSTEM=1")
	}
	return env
}
