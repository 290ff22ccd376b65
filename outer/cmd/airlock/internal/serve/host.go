//go:build linux

package serve

import (
	"encoding/json"
	"strings"

	"github.com/airlock/airlock/outer"
)

func (c *call) doctor(p withPolicy) (any, error) {
	policy, err := p.policy()
	if err != nil {
		return nil, err
	}
	checkup := outer.Doctor(c.Context, policy)
	return checkup, c.Context.Err() // A checkup that was cut short says nothing about the host.
}

func (*call) pin(p withPolicy) (any, error) {
	policy, err := p.policy()
	if err == nil {
		policy, err = outer.Pin(policy)
	}
	if err != nil {
		return nil, err
	}
	pinned, err := policy.Marshal()
	return json.RawMessage(pinned), err
}

func (c *call) dryRun(p commandParams) (any, error) {
	cmd, _, err := c.command(p)
	if err != nil {
		return nil, err
	}
	var plan strings.Builder
	err = cmd.DryRun(&plan)
	return object{"plan": text(plan.String())}, err
}

func (*call) agents(struct{}) (any, error) {
	agents, err := outer.Agents("")
	return object{"agents": agents}, err
}

type cleanParams struct {
	Drafts bool `json:"drafts"`
}

func (c *call) clean(p cleanParams) (any, error) {
	freed, err := outer.Free()
	drafts := 0
	if err == nil && p.Drafts {
		drafts, err = outer.DiscardAll(c.Context)
	}
	return object{"bytes": freed.Bytes, "layers": freed.Layers, "caches": freed.Caches, "drafts": drafts, "in_use": freed.InUse}, err
}
