//go:build linux

// Package review decides what of a draft may reach the host, and takes it there.
package review

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/draft"
	"github.com/airlock/airlock/outer/internal/draft/journal"
	"github.com/airlock/airlock/outer/internal/gate"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/shared/fault"
)

// Review is a draft's changes, each judged against the host as it is now.
type Review struct {
	draft     *draft.Draft
	workspace string
	items     []*item // each folder before what it holds
	byPath    map[string]*item

	pins   hostfs.Pins
	survey *survey.Survey
	batch  *gate.Batch
	packed packedFiles
}

// item is a change, and what is to become of it.
type item struct {
	draft.Change
	path   string // the host's
	parent *item  // the change to its folder, if there is one

	withheld withholding
	// gitFolder is set if the gate's rules decide, and ruling is what they say.
	gitFolder string
	ruling    gate.Ruling
	hides     string // the packed value of a ref that it adds a loose file for
	merged    bool   // the ruling's content has the host's lines too
	needless  bool   // the host can do without it
}

// withholding is why a change stays in the draft. The zero value lets it through.
type withholding struct {
	why string
	// name is the protected path. Naming it, or something in it, lifts the protection; if it is empty, nothing does.
	name string
}

// Look calls act with the review of a draft, which a sandbox may be using.
func Look(ctx context.Context, c caller.Caller, store draft.Store, name string, progress journal.Progress, act func(*Review) error) error {
	d, err := store.Open(name, draft.Look)
	if err != nil {
		return err
	}
	defer d.Close()
	r, err := newReview(ctx, c, d, progress)
	defer r.close()
	if err != nil {
		return err
	}
	return act(r)
}

// newReview returns one that must be closed, even after an error.
func newReview(ctx context.Context, c caller.Caller, d *draft.Draft, progress journal.Progress) (*Review, error) {
	r := &Review{draft: d, workspace: d.Store().Workspace, byPath: map[string]*item{}, packed: packedFiles{}}
	changes, err := d.Changes(ctx, func(done int) { progress("comparing", done, 0) })
	if err != nil || len(changes) == 0 {
		return r, err
	}
	for _, change := range changes {
		it := &item{Change: change, path: change.Path()}
		it.parent, r.byPath[it.path], r.items = r.byPath[path.Dir(it.path)], it, append(r.items, it)
	}
	if err = r.takeSurvey(ctx, c); err == nil {
		err = r.judge(ctx, progress)
	}
	r.items = slices.DeleteFunc(r.items, func(it *item) bool { return it.needless && it.withheld.why == "" })
	return r, err
}

// takeSurvey finds what a sandbox without a draft would protect. No policy of the run's can make that less.
func (r *Review) takeSurvey(ctx context.Context, c caller.Caller) error {
	scope, err := survey.Resolve(c, policy.Policy{Workspace: r.workspace, Git: policy.GitCommit})
	dir, stateErr := state.Find(c, false)
	if r.pins = scope.Pins; err != nil || stateErr != nil {
		return cmp.Or(err, stateErr)
	}
	if r.survey, err = survey.Take(ctx, scope, survey.Options{State: dir, NoCaches: true, Delegate: true}); err == nil {
		r.batch, err = gate.NewBatch(r.survey, r.pins, r.holdSubmodule)
	}
	return err
}

func (r *Review) close() {
	if r.batch != nil {
		r.batch.Close()
	}
	r.pins.Close()
}

// label is how the user knows a host path.
func label(workspace, hostPath string) string { return strings.TrimPrefix(hostPath, workspace+"/") }

// selection is the host paths that the user has named. An empty one stands for the whole draft.
type selection []string

// choose takes paths that are absolute, or relative to the workspace.
func (r *Review) choose(paths []string) (chosen selection, _ error) {
	for _, given := range paths {
		name := path.Clean(given)
		if !path.IsAbs(name) {
			name = path.Join(r.workspace, name)
		}
		if part, _ := r.draft.PartAt(name); part == nil { // The user may know the workspace through a symlink.
			if dir, err := hostfs.Lookup(path.Dir(name)); err == nil {
				name = path.Join(dir.Path, path.Base(name))
			}
		}
		if part, _ := r.draft.PartAt(name); part == nil || given == "" {
			return nil, fault.New(fault.PolicyInvalid, "%q is not in the workspace %s", given, r.workspace).WithHint("name paths that `airlock draft diff --stat %s` lists", r.draft.Name)
		}
		chosen = append(chosen, name)
	}
	return chosen, nil
}

func (s selection) has(it *item) bool {
	return len(s) == 0 || slices.ContainsFunc(s, func(name string) bool { return plan.Within(it.path, name) })
}

// lifts reports whether the user has named a withheld change itself, and not merely a folder above its protected name.
func (s selection) lifts(it *item) bool {
	return it.withheld.name != "" && slices.ContainsFunc(s, func(name string) bool { return plan.Within(it.path, name) && plan.Within(name, it.withheld.name) })
}
