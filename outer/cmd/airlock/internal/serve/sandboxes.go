//go:build linux

package serve

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/outer/internal/policy"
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
	if notice := box.Notice(); notice != "" {
		result["notice"] = notice
	}
	return result, nil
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

func (c *call) allow(p place) (any, error) {
	box, err := c.find(p.Sandbox)
	more, policyErr := p.policy()
	if err = cmp.Or(err, policyErr, checkAllowable(p.Policy)); err != nil {
		return nil, err
	}
	return nil, box.Allow(outer.Network{
		AllowHosts: more.AllowHosts, DenyHosts: more.DenyHosts, Publish: more.Publish, HostPorts: more.HostPorts, AllowRegistries: more.AllowRegistries,
	})
}

// checkAllowable refuses the settings that `airlock allow` does not take.
func checkAllowable(object json.RawMessage) error {
	var given map[string]json.RawMessage
	if json.Unmarshal(object, &given) != nil || len(given) == 0 {
		return fault.New(outer.ErrPolicyInvalid, "there is nothing to allow").WithHint(`give a policy such as {"allow-host": ["example.com"]}`)
	}
	for key := range given {
		if !slices.ContainsFunc(policy.Settings(), func(s policy.Setting) bool { return s.Name == key && s.TakenBy&policy.Allow != 0 }) {
			return fault.New(outer.ErrPolicyInvalid, "%q cannot be added to a sandbox that is running", key).WithHint("start another with it")
		}
	}
	return nil
}

// orEmpty keeps a list from being null in JSON.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
