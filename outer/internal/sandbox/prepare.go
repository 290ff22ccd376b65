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
	if s.Cache == nil {
		return nil
	}
	var progress toolcache.Progress
	defer s.showProgress(&progress)()
	fd, err := state.Hold(ctx, s.Cache.Dir)
	if fault.IsDiskFull(err) { // The command may be the one that makes room.
		return s.dropCaches(ctx, err)
	} else if err != nil {
		return err
	}
	s.held = append(s.held, fd)
	if !s.options.StayUp { // Now, since it must not use up bubblewrap's time.
		s.Warnings = append(s.Warnings, s.seedWith(ctx, &progress, s.Dir, s.options.Argv)...)
	}
	return nil
}

func (s *Sandbox) dropCaches(ctx context.Context, cause error) error {
	warning := fmt.Sprintf("there are no private tool caches in this sandbox: %v", cause)
	s.Notices = append(s.Notices, warning)
	s.notice(warning)
	if err := s.DropCaches(); err != nil {
		return err
	}
	before050, err := s.Bwrap.Before050(ctx, false)
	if err != nil {
		return err
	}
	return s.assemble(before050)
}

func (s *Sandbox) makeMasks(ctx context.Context) error {
	fd, err := s.state.HoldMasks(ctx)
	if err != nil {
		return err
	}
	s.held = append(s.held, fd)
	for _, mask := range s.masks {
		if err := s.state.MakeMask(mask); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sandbox) holdPlaceholders() (err error) {
	s.placeholders, err = placeholder.Hold(s.state.Placeholders(), s.Placeholders)
	return err
}

// seed offers the host's caches of the tools that a command may need. It stops when ctx ends.
func (s *Sandbox) seed(ctx context.Context, dir string, argv []string) (warnings []string) {
	return s.seedWith(ctx, new(toolcache.Progress), dir, argv)
}

func (s *Sandbox) seedWith(ctx context.Context, progress *toolcache.Progress, dir string, argv []string) (warnings []string) {
	if s.Cache == nil || filecmd.Is(argv) {
		return nil
	}
	return s.Cache.Seed(ctx, progress, []string{s.Workspace, s.Plan.At(dir).Source}, argv)
}
