//go:build linux

package sandbox

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/airlock/airlock/outer/internal/draft"
	"github.com/airlock/airlock/outer/internal/draft/journal"
	"github.com/airlock/airlock/outer/internal/draft/review"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/handoff"
)

// draftInterval is the least time for which a command in a draft may see the workspace as it was.
const draftInterval = time.Second

// openDraft settles an apply that was killed, and takes the policy's draft if it has one.
func (s *Spec) openDraft(ctx context.Context) error {
	name := s.scope.Policy().Draft
	workspace, unfit := s.scope.Workspace()
	store, err := draft.Find(s.scope.Trust.Caller, workspace, name != "" && unfit == nil && !s.options.DryRun)
	if err == nil && !s.options.DryRun {
		if notice := journal.Recover(ctx, store); notice != "" {
			s.options.notice(notice)
		}
	}
	if name == "" {
		return nil
	} else if err = cmp.Or(unfit, err); err != nil {
		return err
	}
	if !s.options.DryRun {
		if s.draft, err = store.Open(name, draft.Run); err == nil {
			err = s.draft.Refresh()
		}
	} else if s.draft, err = store.Open(name, draft.Look); errors.Is(err, fault.DraftMissing) {
		s.draft, err = store.Blank(name), nil
	}
	return err
}

func errNoDraft(why string) error {
	return fault.New(fault.FeatureUnavailable, "a draft needs an overlay, and %s", why).
		WithHint("`airlock doctor` says what this host lacks; without --draft and --undoable, commands write to the workspace directly")
}

func (s *Sandbox) prepareDraft(context.Context) (err error) {
	if drafted := s.survey.Drafted; drafted != nil {
		s.draft, err = s.spec.draft.Begin(s.survey.Plan.Drafted, drafted.Reserved, drafted.Indexes)
	}
	return err
}

// pin returns the descriptor to pass for a host path. For one in a draft that is its root's, which the mounter replaces.
func (s *Sandbox) pin(hostPath string) (int, error) {
	for _, root := range s.survey.Plan.Drafted {
		if plan.Within(hostPath, root) {
			hostPath = root
		}
	}
	return s.spec.scope.Pins.Open(hostPath, s.survey.Trust.Writable(hostPath))
}

// draftTasks has the mounter put the overlays in place, and open on them all that is to be mounted from there.
func (s *Sandbox) draftTasks() (tasks []string) {
	if s.draft == nil {
		return nil
	}
	files := s.spec.command.Files
	numbers := slices.Sorted(maps.Keys(files))
	for _, overlay := range s.draft.Overlays {
		// A folder that this policy hides has no descriptor, and needs no overlay.
		if i := slices.IndexFunc(numbers, func(fd int) bool { return plan.Within(files[fd], overlay.Root) }); i >= 0 {
			tasks = append(tasks, handoff.Overlay, strconv.Itoa(numbers[i]), overlay.Root, overlay.Upper, overlay.Work)
		}
	}
	for _, fd := range numbers {
		if s.survey.Plan.InDraft(files[fd]) {
			tasks = append(tasks, handoff.Reopen, strconv.Itoa(fd), files[fd])
		}
	}
	return tasks
}

// draftMounts returns where commands can write in the draft.
func draftMounts(p *plan.Plan) (dests []string) {
	for _, m := range p.Mounts {
		if m.Kind == plan.Bind && m.Access == plan.Write && m.IsDir && p.InDraft(m.Source) {
			dests = append(dests, m.Dest)
		}
	}
	return dests
}

func (s *Sandbox) startDraft() error {
	if s.draft == nil {
		return nil
	}
	return s.draft.Start()
}

// refreshDraft lets commands see the workspace as it is now. If it fails, more counts as a conflict, and never less.
func (s *Sandbox) refreshDraft() {
	if s.draft != nil {
		_ = s.draft.Record(s.mounter.RefreshDraft) // A command may have moved what it was reading.
	}
}

// keepDraftFresh spends at most a twentieth of the time on that, until the sandbox ends.
func (s *Sandbox) keepDraftFresh() {
	for pause := draftInterval; s.draft != nil; {
		select {
		case <-time.After(pause):
			began := time.Now()
			s.refreshDraft()
			pause = max(draftInterval, 20*time.Since(began))
		case <-s.process.Done():
			return
		}
	}
}

// endDraft records the last of what commands have covered.
func (s *Sandbox) endDraft() {
	if s.draft == nil {
		return
	}
	if err := s.draft.End(); err != nil {
		s.options.notice("the draft has this run's writes, but could not note what they replace: " + fault.From(err).Message)
	}
}

// changes ends a command's work in the draft, and sums the draft up if that is wanted.
func (s *Sandbox) changes(wanted bool) (*report.Changes, error) {
	if s.draft == nil || s.ready == nil {
		return nil, nil
	} else if s.options.StayUp {
		_ = s.draft.Record(nil) // The next one covers more.
	} else {
		s.endDraft()
	}
	if !wanted {
		return nil, nil
	}
	var summary *report.Changes
	err := review.Look(context.Background(), s.survey.Caller, s.spec.draft.Store(), s.survey.Policy.Draft, journal.Silent, func(r *review.Review) error {
		summary = r.Summary()
		summary.Direct = s.current().Drafted.Direct
		return nil
	})
	return summary, err
}

// Direct lists the grants that the sandbox's draft does not cover.
func (s *Sandbox) Direct() []string { return s.current().Drafted.Direct }
