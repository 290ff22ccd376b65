//go:build linux

package sandbox

import (
	"context"

	"github.com/airlock/airlock/outer/internal/bwrap"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/shared/mountinfo"
)

// What the survey finds is nearly always the mounter's to make. So bubblewrap is started first, with
// the line that the grants alone call for. That decides nothing: it is used only if the survey comes to the very same line.

// early is a bubblewrap that was started on a guess. It has no process if there was none to make.
type early struct {
	line
	started
	pins   hostfs.Pins
	mounts mountinfo.Watch // from before it was started
}

// startEarly comes before the survey, not beside it: the programs that it starts take longer than all the rest.
func (s *Spec) startEarly(ctx context.Context, options survey.Options, files map[string][]byte) {
	e := &early{pins: hostfs.Pins{}, mounts: mountinfo.NewWatch()}
	s.early = e
	guess := survey.Guess(ctx, s.scope, options)
	if guess == nil {
		return
	}
	// Whatever fails here fails again in its turn, and is reported then.
	var err error
	if e.line, err = s.assemble(guess, bwrap.Layout{Source: func(m *plan.Mount) string { return m.Source }, Files: files}); err == nil {
		e.started, _ = s.start(e.line, nil, func(hostPath string) (int, error) { return e.pins.Open(hostPath, false) })
	}
}

// takeEarly returns the bubblewrap that was started early, if that is the one to start now.
// Either way its pins become the scope's, and it fails if one is no longer what its path leads to.
func (s *Spec) takeEarly() (started, error) {
	e := s.early
	if e == nil {
		return started{}, nil
	}
	err := s.scope.Pins.Adopt(e.pins)
	// A mount that the survey has set off, as under autofs, would reach it too late to be made read-only.
	if err != nil || e.process == nil || e.denyList != s.denyList || !e.command.SameLine(s.command) || e.mounts.Changed() {
		e.hangUp() // It ends while the right one starts.
		return started{}, err
	}
	s.early = nil
	e.release()
	return e.started, nil
}

// dropEarly waits for the end of one that was not taken.
func (s *Spec) dropEarly() {
	if e := s.early; e != nil {
		e.closeProcess()
		e.release()
		s.early = nil
	}
}

func (e *early) release() {
	e.pins.Close()
	e.mounts.Close()
}
