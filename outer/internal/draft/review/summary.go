//go:build linux

package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/draft"
	"github.com/airlock/airlock/outer/internal/report"
)

// maxListed bounds each list of a summary.
const maxListed = 1000

// Summary says what an apply of the whole draft would do.
func (r *Review) Summary() *report.Changes {
	return r.summarize(r.divide(nil))
}

func (r *Review) summarize(taken, withheld []*item) *report.Changes {
	summary := report.NewChanges(r.draft.Name)
	summary.Kept = true
	for _, it := range taken {
		if count(summary, it.Old, it.New, it.gitFolder != ""); it.Conflict && len(summary.Conflicts) < maxListed {
			summary.Conflicts = append(summary.Conflicts, label(r.workspace, it.path))
		}
	}
	listed := map[*item]bool{}
	for _, it := range withheld {
		if listed[it] = true; !listed[it.parent] && len(summary.Withheld) < maxListed {
			summary.Withheld = append(summary.Withheld, report.Withheld{Path: label(r.workspace, it.path), Why: it.withheld.why})
		}
	}
	return summary
}

func count(summary *report.Changes, before, after draft.Stat, isGit bool) {
	switch kind := kindOf(before, after); {
	case isGit:
		summary.Git++
	case kind == report.Added:
		summary.Added++
	case kind == report.Removed:
		summary.Removed++
	default:
		summary.Modified++
	}
}

func kindOf(before, after draft.Stat) report.ChangeKind {
	if !before.Exists() {
		return report.Added
	} else if !after.Exists() {
		return report.Removed
	}
	return report.Modified
}

// entry is a change as it is shown.
type entry struct {
	*item
	shown report.Change
	// sum is the host folder whose line stands for it, if one does.
	sum string
}

// entries returns the chosen changes: first what the host would run, and last what git ignores.
func (r *Review) entries(ctx context.Context, paths []string) (entries []entry, _ selection, _ error) {
	chosen, err := r.choose(paths)
	if err != nil {
		return nil, nil, err
	}
	items := slices.DeleteFunc(slices.Clone(r.items), func(it *item) bool { return !chosen.has(it) })
	ignored, err := r.findIgnored(ctx, items)
	if err != nil {
		return nil, nil, err
	}
	for _, it := range items {
		e := entry{item: it, shown: r.describe(it), sum: ignored[it]}
		if e.shown.Ignored = e.sum != ""; e.shown.Withheld != "" {
			e.sum = r.withheldRepository(it)
		} else if it.gitFolder != "" {
			e.sum = it.gitFolder
		}
		if slices.ContainsFunc(chosen, func(name string) bool { return len(name) >= len(e.sum) && selection{name}.has(it) }) {
			e.sum = "" // The user has asked for what is in it.
		}
		entries = append(entries, e)
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return a.rank() - b.rank() })
	return entries, chosen, nil
}

// withheldRepository returns the git folder that is withheld whole with a change in it, or "".
func (r *Review) withheldRepository(it *item) (top string) {
	for ; it != nil && it.withheld.why != ""; it = it.parent {
		if isGitData(it) {
			top = it.path
		}
	}
	return top
}

func (e entry) rank() int {
	switch isNotable := e.shown.Runs != "" || e.shown.Withheld != ""; {
	case isNotable && !e.shown.Ignored:
		return 0
	case e.shown.Ignored && isNotable:
		return 3
	case e.shown.Ignored:
		return 4
	case e.gitFolder != "":
		return 2
	default:
		return 1
	}
}

func (r *Review) describe(it *item) report.Change {
	c := report.Change{
		Path: label(r.workspace, it.path), Kind: kindOf(it.Old, it.New), OldMode: octal(it.Old), NewMode: octal(it.New),
		Withheld: it.withheld.why, Conflict: it.Conflict,
	}
	types := map[uint32]string{unix.S_IFREG: "file", unix.S_IFDIR: "folder", unix.S_IFLNK: "symlink", unix.S_IFIFO: "fifo"}
	if c.Type = cmp.Or(types[cmp.Or(it.New.Type(), it.Old.Type())], "other"); it.New.IsRegular() {
		c.Size = it.New.Size
	}
	if c.Kind == report.Modified && it.Old.Type() != it.New.Type() {
		c.OldType = cmp.Or(types[it.Old.Type()], "other")
	}
	if !isGitData(it) {
		c.Runs = r.whyRun(it)
	}
	return c
}

func octal(st draft.Stat) string {
	if !st.Exists() {
		return ""
	}
	return fmt.Sprintf("%04o", st.Perm())
}

// List returns the changes at the given paths, or all. Git's data, and what git ignores, are summed by folder.
func (r *Review) List(ctx context.Context, paths []string) ([]report.Change, error) {
	entries, _, err := r.entries(ctx, paths)
	return r.lines(entries), err
}

func (r *Review) lines(entries []entry) []report.Change {
	type key struct {
		folder   string
		withheld bool
	}
	lines, sums, runs := []report.Change{}, map[key]int{}, map[int][]report.Change{}
	for _, e := range entries {
		if e.sum == "" || e.sum == e.path && !e.Old.IsDir() && !e.New.IsDir() {
			lines = append(lines, e.shown)
			continue
		}
		at, known := sums[key{e.sum, e.shown.Withheld != ""}]
		if !known {
			at, sums[key{e.sum, e.shown.Withheld != ""}] = len(lines), len(lines)
			lines = append(lines, report.Change{Path: label(r.workspace, e.sum), Kind: e.shown.Kind, Type: "folder", Ignored: e.shown.Ignored, Withheld: e.shown.Withheld})
		}
		line := &lines[at]
		if line.Count, line.Size, line.Conflict = line.Count+1, line.Size+e.shown.Size, line.Conflict || e.Conflict; line.Kind != e.shown.Kind {
			line.Kind = report.Modified
		}
		if e.shown.Runs != "" {
			runs[at] = append(runs[at], e.shown)
		}
	}
	for at, changes := range runs { // An install script runs sooner than an executable.
		first := changes[max(0, slices.IndexFunc(changes, func(c report.Change) bool { return c.Runs == installScript }))]
		if lines[at].Runs = first.Path + ", " + first.Runs; len(changes) > 1 {
			lines[at].Runs += fmt.Sprintf(", and %d more", len(changes)-1)
		}
	}
	slices.SortStableFunc(lines, func(a, b report.Change) int { return min(len(b.Runs+b.Withheld), 1) - min(len(a.Runs+a.Withheld), 1) })
	return lines
}
