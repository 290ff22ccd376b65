//go:build linux

package sandbox

import (
	"context"
	"fmt"

	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/outer/internal/state/toolcache"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/filecmd"
)

// prepareHost makes what the mounts need, which is all that a run changes there.
// If ctx ends first, the error is its own.
func (s *Sandbox) prepareHost(ctx context.Context) error {
	for _, step := range []func() error{
		func() error { return s.prepareCaches(ctx) }, // First, since doing without them changes the plan.
		func() error { return s.makeMasks(ctx) },
		s.holdPlaceholders,
		s.fitDescriptorLimit,
		s.noteGuards,
	} {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) prepareCaches(ctx context.Context) error {
	if s.spec.Survey.Cache == nil {
		return nil
	}
	var progress toolcache.Progress
	defer s.showProgress(&progress)()
	fd, err := state.Hold(ctx, s.spec.Survey.Cache.Dir)
	if fault.IsDiskFull(err) { // The command may be the one that makes room.
		return s.dropCaches(ctx, err)
	} else if err != nil {
		return err
	}
	s.held = append(s.held, fd)
	if !s.spec.options.StayUp { // Now, since it must not use up bubblewrap's time.
		s.spec.Survey.Warnings = append(s.spec.Survey.Warnings, s.seedWith(ctx, &progress, s.spec.Survey.Dir, s.spec.options.Argv)...)
	}
	return nil
}

func (s *Sandbox) dropCaches(ctx context.Context, cause error) error {
	warning := fmt.Sprintf("there are no private tool caches in this sandbox: %v", cause)
	s.notice(warning)
	if err := s.spec.plan(ctx, true); err != nil {
		return err
	}
	s.spec.Survey.Notices = append(s.spec.Survey.Notices, warning)
	return nil
}

func (s *Sandbox) makeMasks(ctx context.Context) error {
	fd, err := s.spec.state.HoldMasks(ctx)
	if err != nil {
		return err
	}
	s.held = append(s.held, fd)
	for _, mask := range s.spec.masks {
		if err := s.spec.state.MakeMask(mask); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) holdPlaceholders() (err error) {
	s.placeholders, err = placeholder.Hold(s.spec.state.Placeholders(), s.spec.Survey.Placeholders)
	return err
}

// seed offers the host's caches of the tools that a command may need. It stops when ctx ends.
func (s *Sandbox) seed(ctx context.Context, dir string, argv []string) (warnings []string) {
	return s.seedWith(ctx, new(toolcache.Progress), dir, argv)
}

func (s *Sandbox) seedWith(ctx context.Context, progress *toolcache.Progress, dir string, argv []string) (warnings []string) {
	if s.spec.Survey.Cache == nil || filecmd.Is(argv) {
		return nil
	}
	return s.spec.Survey.Cache.Seed(ctx, progress, []string{s.spec.Survey.Workspace, s.spec.Survey.Plan.At(dir).Source}, argv)
}
