//go:build linux

package sandbox

import (
	"context"

	"github.com/airlock/airlock/outer/internal/placeholder"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/shared/filecmd"
)

// prepareHost makes what the mounts need, which is all that a run changes there.
func (s *Sandbox) prepareHost(ctx context.Context) (err error) {
	hold := func(fd int, err error) error {
		if err == nil {
			s.held = append(s.held, fd)
		}
		return err
	}
	if err := hold(s.state.HoldMasks()); err != nil {
		return err
	}
	for _, mask := range s.masks {
		if err := s.state.MakeMask(mask); err != nil {
			return err
		}
	}
	if s.Cache != nil {
		if err := hold(state.Hold(s.Cache.Dir)); err != nil {
			return err
		}
	}
	if !s.options.StayUp { // Now, since it must not use up bubblewrap's time.
		s.Warnings = append(s.Warnings, s.seed(ctx, s.Dir, s.options.Argv)...)
	}
	if s.placeholders, err = placeholder.Hold(s.state.Placeholders(), s.Placeholders); err != nil {
		return err
	}
	return s.noteGuards()
}

// seed offers the host's caches of the tools that a command may need.
func (s *Sandbox) seed(ctx context.Context, dir string, argv []string) (warnings []string) {
	if s.Cache == nil || filecmd.Is(argv) || ctx.Err() != nil {
		return nil
	}
	return s.Cache.Seed([]string{s.Workspace, s.Plan.At(dir).Source}, argv)
}
