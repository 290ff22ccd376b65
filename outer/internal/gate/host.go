//go:build linux

package gate

import (
	"slices"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
	"github.com/airlock/airlock/outer/internal/survey/git"
	"github.com/airlock/airlock/outer/internal/trust"
)

// host answers the rules' questions about paths outside a share. It only looks.
type host struct{ *share }

func (host) Exists(hostPath string) bool {
	entry, err := hostfs.Lookup(hostPath)
	return err != nil || entry.Exists
}

func (h host) Writable(hostPath string) bool {
	entry, err := hostfs.Lookup(hostPath)
	return err == nil && len(entry.Links) == 0 && h.gate.canWrite(entry.Path)
}

// canWrite counts a submodule's folder that is gated.
func (g *Gate) canWrite(hostPath string) bool {
	if s := g.shareOf(hostPath); s != nil && s.IsWorktree {
		return true
	}
	return g.survey.Load().Plan.CanWrite(hostPath)
}

// isReadOnlyIn reports whether a path is protected within a working tree that takes writes.
func (g *Gate) isReadOnlyIn(top, hostPath string) bool {
	rule := g.survey.Load().Plan.At(hostPath)
	if rule.Shows(hostPath) && rule.Access == plan.Write {
		return false // The usual case, without a search.
	}
	return g.survey.Load().Trust.Writable(top) && !g.canWrite(hostPath) && len(g.survey.Load().Plan.ReadableAt(hostPath)) > 0
}

func (h host) OnHost(inside string) string {
	if rule := h.gate.survey.Load().Plan.At(inside); rule.FromHost() {
		return rule.Source
	}
	return ""
}

func (h host) Trusts(hostPath string) bool {
	model := h.gate.survey.Load().Trust
	var look hostfs.Reader
	entry := look.Lookup(hostPath)
	repo := git.At(&look, entry.Path)
	if look.Err() != nil || repo.Dir == "" || model.FirstLink(trust.Suspect, slices.Concat(entry.Links, repo.Links)) != "" {
		return false
	}
	suspect := func(name string) bool { return model.Is(trust.Granted|trust.Recorded, name) }
	if !slices.ContainsFunc([]string{repo.Top, repo.Dir, repo.Common}, suspect) || slices.Contains(model.WritableRoots, repo.Common) {
		return true
	}
	return h.gate.isHarmless(entry.Path)
}

// isHarmless reports whether a repository that an earlier run may have made is guarded, and holds nothing that git would run.
func (g *Gate) isHarmless(top string) bool {
	repo := git.At(new(hostfs.Reader), top)
	if around := g.shareOf(repo.Dir); !g.survey.Load().Git.Guarded[top] || repo.Dir != repo.DotGit() && !repo.Bare() || around != nil && around.Path != repo.Dir {
		return false
	}
	nests := func(name string) bool { return host{}.Exists(repo.Dir + name) }
	if g.canWrite(repo.Dir) || slices.ContainsFunc([]string{"/commondir", "/modules", "/worktrees"}, nests) || git.RunsCode(top) != "" {
		return false
	}
	// The user's own config holds there too.
	return !slices.ContainsFunc(g.survey.Load().Git.NewFinder().Relative(repo.Common), func(input git.Input) bool {
		entry, err := hostfs.Lookup(top + "/" + input.Path)
		return err != nil || len(entry.Links) > 0 || entry.Exists && !placeholder.Is(entry)
	})
}

func (h host) MayServe(gitFolder, top string) bool {
	owner := h.owner()
	if owner == nil || h.gate.shareOf(gitFolder) != owner {
		return false
	}
	v, done := owner.view()
	defer done()
	return v.MayServe(owner.relative(gitFolder), top)
}

func (h host) Tops(gitFolder string) []string {
	h.gate.mu.Lock()
	defer h.gate.mu.Unlock()
	return h.gate.tops[gitFolder]
}
