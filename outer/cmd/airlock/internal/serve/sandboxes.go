//go:build linux

package serve

import (
	"context"
	"errors"
	"time"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/shared/fault"
)

// sandbox is one that the client has a number for.
type sandbox struct {
	*outer.Sandbox
	number   int
	attached bool
	ended    context.Context // never done for an attached one
	warnings []string        // once it has ended
}

func (s *server) add(box *sandbox) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastSandbox++
	box.number, s.sandboxes[s.lastSandbox] = s.lastSandbox, box
}

func (s *server) remove(box *sandbox) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sandboxes, box.number)
}

func (s *server) find(number *int) (*sandbox, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case number == nil:
		return nil, missing("sandbox")
	case *number < 1 || *number > s.lastSandbox:
		return nil, invalid("there is no sandbox %d: start and attach give the numbers", *number)
	case s.sandboxes[*number] == nil:
		return nil, fault.New(outer.ErrSandboxDead, "the sandbox has ended").WithHint("start another")
	default:
		return s.sandboxes[*number], nil
	}
}

type withSandbox struct {
	Sandbox *int `json:"sandbox"`
}

// place says where a command runs: in a sandbox that is up, or in one of its own.
type place struct {
	withSandbox
	withPolicy
}

// locate returns the sandbox that p names, or else nil and p's policy.
func (s *server) locate(p place) (box *sandbox, own outer.Policy, err error) {
	switch {
	case p.Sandbox == nil:
		own, err = p.policy()
	case !isNull(p.Policy):
		err = invalid(`give either "sandbox" or "policy", not both`)
	default:
		box, err = s.find(p.Sandbox)
	}
	return box, own, err
}

type startParams struct {
	withPolicy
	Name       text     `json:"name"`
	Ask        bool     `json:"ask"`
	AskTimeout duration `json:"ask_timeout"`
}

func (c *call) start(p startParams) (any, error) {
	policy, err := p.policy()
	if err != nil {
		return nil, err
	}
	askTimeout := time.Duration(p.AskTimeout)
	if askTimeout > maxAskTimeout {
		return nil, invalid(`"ask_timeout" may be at most %v`, maxAskTimeout)
	}
	started, err := outer.Start(c.Context, string(p.Name), policy)
	if err != nil {
		return nil, err
	}
	ended, end := context.WithCancel(context.Background())
	box := &sandbox{Sandbox: started, ended: ended}
	if c.add(box); p.Ask {
		err := box.OnRefusedHost(func(ctx context.Context, target string) bool { return c.ask(ctx, box, target, askTimeout) })
		if err != nil {
			end()
			c.remove(box)
			return nil, errors.Join(err, box.Stop())
		}
	}
	c.Afterwards = func() { // So that the client has the number before it hears of the end.
		defer end()
		c.keep(box)
	}
	result := object{"sandbox": box.number}
	box.addNotice(result)
	return result, nil
}

// addNotice adds the line that the start, or the latest grant, has for the user.
func (box *sandbox) addNotice(result object) {
	if notice := box.Notice(); notice != "" {
		result["notice"] = notice
	}
}

// keep waits for the end of a sandbox, which comes with the connection's at the latest, and tells the client.
func (s *server) keep(box *sandbox) {
	defer context.AfterFunc(s.conn.Context(), func() { _ = box.Stop() })() // Wait reports how it ended.
	err := box.Wait()
	box.warnings = orEmpty(box.Warnings())
	s.remove(box)
	event := object{"sandbox": box.number, "warnings": box.warnings}
	if err != nil {
		event["error"] = fault.From(err)
	}
	s.conn.Notify("ended", event)
}

type attachParams struct {
	Name text `json:"name"`
}

func (c *call) attach(p attachParams) (any, error) {
	attached, err := outer.Attach(string(p.Name))
	if err != nil {
		return nil, err
	}
	box := &sandbox{Sandbox: attached, attached: true, ended: context.Background()}
	c.add(box)
	return object{"sandbox": box.number}, nil
}

func (c *call) stop(p withSandbox) (any, error) {
	box, err := c.find(p.Sandbox)
	if err == nil {
		err = box.Stop()
	}
	switch {
	case errors.Is(err, outer.ErrSandboxDead):
		return object{"warnings": []string{}}, nil
	case err != nil:
		return nil, err
	case box.attached:
		c.remove(box)
		return object{"warnings": orEmpty(box.Warnings())}, nil
	default:
		<-box.ended.Done()
		return object{"warnings": box.warnings}, nil
	}
}

func (*call) list(struct{}) (any, error) {
	listings, err := outer.List()
	return orEmpty(listings), err
}

// orEmpty keeps a list from being null in JSON.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
