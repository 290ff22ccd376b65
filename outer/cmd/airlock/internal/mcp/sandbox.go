//go:build linux

package mcp

import (
	"context"
	"crypto/rand"
	"errors"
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
	failure error         // why, unless it was idle or stopped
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
		default:
			return s.current, "", nil
		}
		// After a lost protection, a new sandbox might show what this one was stopped to hide.
		if s.failure != nil && !errors.Is(s.failure, outer.ErrSandboxDead) {
			return nil, "", fault.From(s.failure).WithHint("the sandbox was stopped; ask the user to check that, and to restart this server")
		}
		note = "The sandbox had ended, and was started again. Its /tmp, its background processes and what was allowed later are gone."
	}
	started, err := outer.Start(ctx, s.name, s.policy)
	if err != nil {
		return nil, "", err
	}
	// With no host allowed there would be no proxy, and a denial could name neither the host nor a narrow flag.
	if s.policy.Net != outer.NetHost {
		if err := started.OnRefusedHost(func(context.Context, string) bool { return false }); err != nil {
			return nil, "", errors.Join(err, started.Stop())
		}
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
	if s.failure = running.Wait(); s.failure != nil {
		fault.Print(s.notices, s.failure)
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
