//go:build linux

package sandbox

import (
	"fmt"
	"sync"
	"time"
)

const (
	firstProgress = time.Second
	nextProgress  = 5 * time.Second
)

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
