//go:build linux

package review

import (
	"cmp"
	"context"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/draft/journal"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/survey"
)

// This file decides what is withheld.

func (r *Review) judge(ctx context.Context, progress journal.Progress) error {
	var turns [3][]*item
	guarded := r.guardedPaths()
	repos := repositories{r, map[string]bool{}, map[string]bool{}}
	for _, it := range r.items {
		if it.gitFolder = r.batch.Folder(it.path); it.gitFolder != "" {
			turn := r.batch.Turn(it.path)
			turns[turn] = append(turns[turn], it)
			continue
		}
		inRepository, err := repos.check(it)
		if err != nil {
			return err
		}
		it.withheld = innermost(inRepository, r.settingsOn(it), guarded.check(it, r.survey.Plan))
	}
	gitItems := slices.Concat(turns[:]...)
	for i, it := range gitItems {
		progress("checking git's files", i, len(gitItems))
		if err := cmp.Or(ctx.Err(), r.judgeByRules(ctx, it)); err != nil {
			return err
		}
	}
	for _, it := range r.items {
		if packed := r.packedRefsFor(it); packed != nil && packed.withheld.why != "" {
			it.withheld = withholding{"packed-refs, which may be to take its place, is withheld", it.path}
		}
		switch parent := it.parent; {
		case it.New.IsSpecial():
			it.withheld = withholding{why: "sockets and devices are never applied"}
		case it.TooDeep:
			it.withheld = withholding{"its path is too long for what it holds to be checked", it.path}
		case parent == nil, parent.Old.IsDir() && parent.New.IsDir():
		case parent.withheld.why != "" && (it.withheld.why == "" || it.gitFolder != ""):
			it.withheld = parent.withheld
		case parent.needless:
			it.withheld, it.needless = withholding{}, true
		}
	}
	return nil
}

// innermost picks the protection that takes the most exact name to lift.
func innermost(all ...withholding) withholding {
	strength := func(w withholding) int {
		if w.why != "" && w.name == "" {
			return math.MaxInt
		}
		return len(w.name)
	}
	return slices.MaxFunc(all, func(a, b withholding) int { return cmp.Compare(strength(a), strength(b)) })
}

// settingsOn finds an agent's or an editor's settings, at any depth. They may go with the folder that they are for.
func (r *Review) settingsOn(it *item) withholding {
	for name := it.Name; name != "."; name = path.Dir(name) {
		if base := path.Base(name); survey.IsSettings(base) {
			if project := r.byPath[it.Part.Host.Abs(path.Dir(name))]; project != nil && !project.New.IsDir() {
				continue
			}
			return withholding{"settings that run code", it.Part.Host.Abs(name)}
		} else if strings.HasPrefix(base, journal.StagingPrefix) {
			return withholding{why: "Airlock's own name"}
		}
	}
	return withholding{}
}

// guardedPaths are the host paths that are protected beyond the plan's rules, and the folders above any that is.
type guardedPaths struct {
	workspace string
	named     map[string]string // with the reason
	above     map[string]bool
}

func (r *Review) guardedPaths() guardedPaths {
	g := guardedPaths{workspace: r.workspace, named: r.survey.Unguarded.Names(), above: map[string]bool{}}
	for _, name := range r.draft.Reserved {
		g.named[string(name)] = "--read names it"
	}
	addAbove := func(name string) {
		for name = path.Dir(name); !g.above[name]; name = path.Dir(name) {
			g.above[name] = true
		}
	}
	for name := range g.named {
		addAbove(name)
	}
	for _, m := range r.survey.Plan.Mounts {
		if m.Access != plan.Write {
			addAbove(m.Dest)
		}
	}
	return g
}

func (g guardedPaths) check(it *item, p *plan.Plan) withholding {
	if rule, _ := p.Governing(it.path); rule.Access != plan.Write && (rule.Gate != plan.GateSubmodule || rule.Dest == it.path || isGitData(it)) {
		return withholding{cmp.Or(rule.Origin.Name, "it is read-only in a sandbox"), max(rule.Dest, it.Part.Host.Path, gitFolderOn(it))}
	} else if !plan.Within(it.path, g.workspace) {
		return withholding{"git's own data", it.path}
	}
	for name := it.path; name != it.Part.Host.Path; name = path.Dir(name) {
		if why, found := g.named[name]; found {
			return withholding{why, name}
		}
	}
	if g.above[it.path] && (it.New.IsLink() || it.Old.IsLink()) {
		return withholding{"a protected path leads through it", it.path}
	}
	return withholding{}
}
