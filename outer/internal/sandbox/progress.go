//go:build linux

package sandbox

import (
	"fmt"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	firstProgress = time.Second
	nextProgress  = 5 * time.Second
)

// showProgress tells a user at a terminal about work that takes long, until stop is called.
func (s *Sandbox) showProgress(work fmt.Stringer) (stop func()) {
	var mu sync.Mutex
	var timer *time.Timer // nil once stopped
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(firstProgress, func() {
		mu.Lock()
		defer mu.Unlock()
		if _, err := unix.IoctlGetTermios(unix.Stderr, unix.TCGETS); err == nil && timer != nil {
			s.notice(work.String())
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

func (s *Sandbox) notice(line string) {
	if s.spec.options.Notice != nil {
		s.spec.options.Notice(line)
	}
}
