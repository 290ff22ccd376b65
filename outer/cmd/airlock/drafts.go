//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/shared/fault"
)

// draftVerb is what follows `airlock draft`.
type draftVerb struct {
	flags          string // of those that only some take
	fewest, atMost int    // operands
	act            func(context.Context, *invocation, outer.Workspace, []string) error
}

func draftVerbs() map[string]draftVerb {
	return map[string]draftVerb{
		"list":  {"json all", 0, 0, listDrafts},
		"diff":  {"json stat", 1, math.MaxInt, diffDraft},
		"apply": {"json force", 1, math.MaxInt, applyDraft},
		"discard": {"", 1, 1, func(_ context.Context, _ *invocation, w outer.Workspace, args []string) error {
			return w.Discard(args[0])
		}},
	}
}

func draftCommand(in *invocation) (int, error) {
	if err := in.parse(math.MaxInt); err != nil {
		return 0, err
	} else if len(in.operands) == 0 {
		return 0, in.usage("draft needs one of list, diff, apply and discard")
	}
	name, args := in.operands[0], in.operands[1:]
	verb, known := draftVerbs()[name]
	switch {
	case !known:
		return 0, in.usage("draft has no %q: it takes list, diff, apply or discard", name)
	case len(args) < verb.fewest:
		return 0, in.usage("draft %s needs the name of a draft", name).WithHint("`airlock draft list` shows them")
	case len(args) > verb.atMost:
		return 0, in.usage("unexpected argument %q", args[verb.atMost])
	}
	for _, flag := range []string{"json", "stat", "force", "all"} {
		if in.enabled(flag) && !slices.Contains(strings.Fields(verb.flags), flag) {
			return 0, in.usage("--%s cannot go with draft %s", flag, name)
		}
	}
	return in.inWorkspace(func(ctx context.Context, w outer.Workspace) error { return verb.act(ctx, in, w, args) })
}

func undoCommand(in *invocation) (int, error) {
	if err := in.parseExactly(0); err != nil {
		return 0, err
	}
	return in.inWorkspace(func(ctx context.Context, w outer.Workspace) error {
		changes, err := w.Undo(ctx)
		w.Notices.(*progressLine).clear()
		return in.printSettled("undid", changes, err)
	})
}

// inWorkspace acts on the workspace that a run with the same policy would have.
func (in *invocation) inWorkspace(act func(context.Context, outer.Workspace) error) (int, error) {
	runtime.LockOSThread() // One thread makes every change, so that a tracer can stop at each in turn.
	ctx := untilSignal()
	p, err := in.policy()
	if err != nil {
		return 0, err
	}
	progress := newProgressLine()
	err = act(ctx, outer.Workspace{Dir: p.Workspace, Force: in.enabled("force"), Notices: progress, Progress: progress.show})
	progress.clear()
	if caught, ok := errors.AsType[caughtSignal](context.Cause(ctx)); ok && errors.Is(err, context.Canceled) {
		return 128 + int(caught), nil
	} else if errors.Is(err, unix.EPIPE) { // Like cat, print nothing.
		return 128 + int(unix.SIGPIPE), nil
	}
	return 0, err
}

// fromHere takes paths as a shell's user means them: from the current folder, if that is in the workspace.
func fromHere(w outer.Workspace, paths []string) []string {
	c := caller.Current()
	if workspace, err := hostfs.Lookup(c.Abs(w.Dir)); w.Dir == "" || err != nil || !plan.Within(c.Dir, workspace.Path) {
		return paths
	}
	absolute := make([]string, len(paths))
	for i, name := range paths {
		absolute[i] = c.Abs(name)
	}
	return absolute
}

func listDrafts(_ context.Context, in *invocation, w outer.Workspace, _ []string) error {
	list := w.Drafts
	if in.enabled("all") {
		list = outer.AllDrafts
	}
	drafts, err := list()
	if drafts == nil {
		return err
	} else if in.enabled("json") {
		return cmp.Or(printJSON(drafts), err)
	}
	var table string
	for _, d := range drafts {
		state := "idle"
		if d.Busy {
			state = "busy"
		}
		table += fmt.Sprintf("%s\t%s\t%s\t%s\n", fault.Printable(d.Name), state, d.Used.Local().Format(time.DateTime), fault.Printable(d.Workspace))
	}
	return cmp.Or(printColumns(table), err)
}

func diffDraft(ctx context.Context, in *invocation, w outer.Workspace, args []string) error {
	name, paths, progress := args[0], fromHere(w, args[1:]), w.Notices.(*progressLine)
	if !in.enabled("json") && !in.enabled("stat") {
		return page(progress, colourPatchLine(), func(out io.Writer) error { return w.Diff(ctx, out, name, paths...) })
	} else if in.enabled("json") && in.enabled("stat") {
		return in.usage("give either --stat or --json, not both")
	}
	changes, err := w.Changes(ctx, name, paths...)
	if progress.clear(); err != nil {
		return err
	} else if in.enabled("json") {
		return printJSON(changes)
	}
	return page(progress, colourStatLine, func(out io.Writer) error {
		var text strings.Builder
		for _, change := range changes {
			text.WriteString(fault.Printable(statLine(change)) + "\n")
		}
		_, err := io.WriteString(out, text.String())
		return err
	})
}

// statLine starts with ! if the change has a note, and then has A, M or D, as in git.
func statLine(c outer.Change) string {
	letters := map[outer.ChangeKind]string{outer.ChangeAdded: "A", outer.ChangeModified: "M", outer.ChangeRemoved: "D"}
	mark, name, facts := " ", c.Path, []string{}
	if c.Type == "folder" {
		name = path.Clean(name) + "/"
	}
	switch {
	case c.Count > 0:
		facts = append(facts, counted(c.Count, "change")+", "+diskSize(c.Size))
	case c.OldType != "":
		facts = append(facts, c.OldType+" to "+c.Type)
	case c.Type != "file" && c.Type != "folder":
		facts = append(facts, c.Type)
	case c.OldMode != c.NewMode && c.Kind == outer.ChangeModified:
		facts = append(facts, "mode "+c.OldMode+" to "+c.NewMode)
	}
	if c.Ignored {
		facts = append(facts, "ignored")
	}
	if notes := c.Notes(); notes != nil {
		mark, facts = "!", append(facts, notes...)
	}
	return strings.TrimSuffix(fmt.Sprintf("%s %s %s  (%s)", mark, letters[c.Kind], name, strings.Join(facts, "; ")), "  ()")
}

func applyDraft(ctx context.Context, in *invocation, w outer.Workspace, args []string) error {
	changes, err := w.Apply(ctx, args[0], fromHere(w, args[1:])...)
	w.Notices.(*progressLine).clear()
	return in.printSettled("applied", changes, err)
}

// printSettled says what an apply or an undo has done. As JSON it also lists the paths of a conflict.
func (in *invocation) printSettled(verb string, changes *outer.Changes, failure error) error {
	if changes != nil && in.enabled("json") {
		return cmp.Or(failure, printJSON(changes))
	} else if failure != nil {
		return failure
	}
	for _, line := range changes.Notices() {
		fault.Say(os.Stderr, line)
	}
	line := fmt.Sprintf("%s %s: %d added, %d modified, %d removed", verb, changes.Draft, changes.Added, changes.Modified, changes.Removed)
	if changes.Git > 0 {
		line += ", and " + counted(changes.Git, "change") + " in git's own data"
	}
	_, err := fmt.Println(fault.Printable(line))
	return err
}
