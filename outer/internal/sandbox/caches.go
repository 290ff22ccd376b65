//go:build linux

package sandbox

import (
	"context"
	"fmt"
	"time"

	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/outer/internal/state/toolcache"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/filecmd"
)

const (
	firstProgress = time.Second
	nextProgress  = 5 * time.Second
)

// prepareCaches locks the private tool caches, or plans again without them.
func (s *Sandbox) prepareCaches(ctx context.Context) error {
	if s.survey.Cache == nil {
		return nil
	}
	var progress toolcache.Progress
	if show := s.options.Progress; show != nil {
		defer showProgress(show, &progress)()
	}
	lock, err := state.Hold(ctx, s.survey.Cache.Dir)
	if fault.IsDiskFull(err) { // The command may be the one that makes room.
		return s.dropCaches(ctx, err)
	} else if err != nil {
		return err
	}
	s.locks = append(s.locks, lock)
	if !s.options.StayUp { // Now, since it must not use up bubblewrap's time.
		s.warnings = append(s.warnings, s.seedCaches(ctx, &progress, s.survey.Dir, s.options.Argv)...)
	}
	return nil
}

func (s *Sandbox) dropCaches(ctx context.Context, cause error) error {
	notice := fmt.Sprintf("there are no private tool caches in this sandbox: %v", cause)
	s.options.notice(notice)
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
	return s.survey.Cache.Seed(ctx, progress, []string{s.survey.Workspace, s.current().Plan.At(dir).Source}, argv)
}

// showProgress shows the state of work that takes long, until stop is called.
func showProgress(show func(string), work fmt.Stringer) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for wait := firstProgress; ; wait = nextProgress {
			select {
			case <-time.After(wait):
				show(work.String())
			case <-stopped:
				return
			}
		}
	}()
	return func() { stopped <- struct{}{} } // It waits for a line that is being shown.
}
