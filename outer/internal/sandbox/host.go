//go:build linux

package sandbox

import (
	"context"
	"fmt"

	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/outer/internal/state/toolcache"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/filecmd"
)

// hostFiles is what a sandbox holds on the host for its mounts.
type hostFiles struct {
	state        state.Dir
	locks        []int
	placeholders *placeholder.Set
}

func (h *hostFiles) lockCache(ctx context.Context, dir string) error {
	fd, err := state.Hold(ctx, dir)
	if err == nil {
		h.locks = append(h.locks, fd)
	}
	return err
}

func (h *hostFiles) makeMasks(ctx context.Context, masks map[string]state.Mask) error {
	fd, err := h.state.HoldMasks(ctx)
	if err != nil {
		return err
	}
	h.locks = append(h.locks, fd)
	for _, mask := range masks {
		if err := h.state.MakeMask(mask); err != nil {
			return err
		}
	}
	return nil
}

func (h *hostFiles) makePlaceholders(specs []placeholder.Spec) (err error) {
	h.placeholders, err = placeholder.Hold(h.state.Placeholders(), specs)
	return err
}

func (h *hostFiles) release() {
	h.placeholders.Release()
	placeholder.Reclaim(h.state.Placeholders())
	control.CloseFDs(h.locks...)
}

// prepareCaches locks the private tool caches, or plans again without them.
func (s *Sandbox) prepareCaches(ctx context.Context) error {
	if s.survey.Cache == nil {
		return nil
	}
	var progress toolcache.Progress
	defer showProgress(s.options.Progress, &progress)()
	err := s.host.lockCache(ctx, s.survey.Cache.Dir)
	if fault.IsDiskFull(err) { // The command may be the one that makes room.
		return s.dropCaches(ctx, err)
	}
	if err == nil && !s.options.StayUp { // Now, since it must not use up bubblewrap's time.
		s.warnings = append(s.warnings, s.seedCaches(ctx, &progress, s.survey.Dir, s.options.Argv)...)
	}
	return err
}

func (s *Sandbox) dropCaches(ctx context.Context, cause error) error {
	notice := fmt.Sprintf("there are no private tool caches in this sandbox: %v", cause)
	s.notice(notice)
	err := s.spec.plan(ctx, true)
	s.useSurvey(s.spec.Survey)
	s.notices = append(s.notices, notice)
	return err
}

// seedCaches offers the host's caches of the tools that a command may need. It stops when ctx ends.
func (s *Sandbox) seedCaches(ctx context.Context, progress *toolcache.Progress, dir string, argv []string) (warnings []string) {
	if s.survey.Cache == nil || filecmd.Is(argv) {
		return nil
	}
	return s.survey.Cache.Seed(ctx, progress, []string{s.survey.Workspace, s.survey.Plan.At(dir).Source}, argv)
}
