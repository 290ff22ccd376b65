//go:build linux

package sandbox

import (
	"context"
	"fmt"
	"sync"
	"time"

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

// showProgress shows the state of work that takes long, until stop is called.
func showProgress(show func(string), work fmt.Stringer) (stop func()) {
	var mu sync.Mutex
	var timer *time.Timer // nil once stopped
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(firstProgress, func() {
		mu.Lock()
		defer mu.Unlock()
		if timer != nil && show != nil {
			show(work.String())
			timer.Reset(nextProgress)
		}
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		timer.Stop()
		timer = nil
	}
}
