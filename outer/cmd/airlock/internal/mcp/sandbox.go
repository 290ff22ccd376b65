//go:build linux

package mcp

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"strings"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/shared/fault"
)

// sandbox is started once. A second start would apply the policy to a workspace that the model has
// edited, and so might show what this one hides, such as the target of a symlink that is now gone.
type sandbox struct {
	name    string // for `airlock allow`
	running *outer.Sandbox
	ended   chan struct{}
	failure error // why it has ended, unless it was stopped
}

func startSandbox(ctx context.Context, p outer.Policy, notices io.Writer) (_ *sandbox, err error) {
	if p.IdleTimeout != 0 {
		p.IdleTimeout = 0
		fault.Say(notices, "idle-timeout is ignored: the sandbox lasts as long as this server")
	}
	s := &sandbox{name: "mcp-" + strings.ToLower(rand.Text()[:6]), ended: make(chan struct{})}
	if s.running, err = outer.Start(ctx, s.name, p); err != nil {
		return nil, err
	}
	// With no host allowed there would be no proxy, and a denial could name neither the host nor a narrow flag.
	if p.Net != outer.NetHost {
		if err := s.running.OnRefusedHost(func(context.Context, string) bool { return false }); err != nil {
			return nil, errors.Join(err, s.running.Stop())
		}
	}
	if notice := s.running.Notice(); notice != "" {
		fault.Say(notices, notice)
	}
	go s.watch(notices)
	return s, nil
}

// use returns the sandbox, unless it has ended.
func (s *sandbox) use() (*outer.Sandbox, error) {
	select {
	case <-s.ended:
	default:
		return s.running, nil
	}
	cause := fault.New(fault.SandboxDead, "the sandbox was stopped")
	if s.failure != nil {
		*cause = *fault.From(s.failure)
	}
	return nil, cause.WithHint("ask the user to check why, and to restart this server")
}

func (s *sandbox) watch(notices io.Writer) {
	defer close(s.ended)
	if s.failure = s.running.Wait(); s.failure != nil {
		fault.Print(notices, s.failure)
	}
	for _, warning := range s.running.Warnings() {
		fault.Say(notices, "warning: "+warning)
	}
}

// stop must follow the last use.
func (s *sandbox) stop() {
	_ = s.running.Stop() // watch reports how it ended.
	<-s.ended
}
