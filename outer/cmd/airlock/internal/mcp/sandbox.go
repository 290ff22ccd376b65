//go:build linux

package mcp

import (
	"context"
	"crypto/rand"
	"io"
	"strings"
	"sync"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/shared/fault"
)

// sandbox starts again after it has ended, since a model cannot restart its server.
type sandbox struct {
	name    string // for `airlock allow`
	policy  outer.Policy
	notices io.Writer

	mu      sync.Mutex
	current *outer.Sandbox
	ended   chan struct{} // closed once current has ended
	why     string        // it did
}

func newSandbox(p outer.Policy, notices io.Writer) *sandbox {
	return &sandbox{name: "mcp-" + strings.ToLower(rand.Text()[:6]), policy: p, notices: notices}
}

// use returns the running sandbox, and a note for the model if it has had to replace an earlier one.
func (s *sandbox) use(ctx context.Context) (_ *outer.Sandbox, note string, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil {
		select {
		case <-s.ended:
			note = "The sandbox had ended (" + s.why + ") and was started again. Its /tmp and background processes are gone."
		default:
			return s.current, "", nil
		}
	}
	started, err := outer.Start(ctx, s.name, s.policy)
	if err != nil {
		return nil, "", err
	}
	if notice := started.Notice(); notice != "" {
		fault.Say(s.notices, notice)
	}
	s.current, s.ended = started, make(chan struct{})
	go s.watch(started, s.ended)
	return started, note, nil
}

func (s *sandbox) watch(running *outer.Sandbox, ended chan<- struct{}) {
	defer close(ended)
	s.why = "it was idle, or was stopped"
	if err := running.Wait(); err != nil {
		s.why = err.Error()
		fault.Print(s.notices, err)
	}
	for _, warning := range running.Warnings() {
		fault.Say(s.notices, "warning: "+warning)
	}
}

// stop must follow the last use.
func (s *sandbox) stop() {
	_ = s.current.Stop() // watch reports how it ended.
	<-s.ended
}
