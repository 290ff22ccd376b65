//go:build linux

package serve

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/shared/fault"
)

func (c *call) allow(p place) (any, error) {
	box, err := c.find(p.Sandbox)
	more, policyErr := p.policy()
	if err = cmp.Or(err, policyErr, checkAllowable(p.Policy)); err != nil {
		return nil, err
	}
	result := object{}
	if len(more.Write)+len(more.Read) > 0 { // First, since it has more reasons to be refused.
		if err := box.Grant(outer.Paths{Write: more.Write, Read: more.Read}); err != nil {
			return nil, err
		}
		box.addNotice(result)
	}
	if len(more.AllowHosts)+len(more.DenyHosts)+len(more.Publish)+len(more.HostPorts)+len(more.AllowRegistries) > 0 {
		err = box.Allow(outer.Network{
			AllowHosts: more.AllowHosts, DenyHosts: more.DenyHosts, Publish: more.Publish, HostPorts: more.HostPorts, AllowRegistries: more.AllowRegistries,
		})
	}
	return result, err
}

// checkAllowable refuses the settings that `airlock allow` does not take.
func checkAllowable(settings json.RawMessage) error {
	var given map[string]json.RawMessage
	if json.Unmarshal(settings, &given) != nil || len(given) == 0 {
		return fault.New(outer.ErrPolicyInvalid, "there is nothing to allow").WithHint(`give a policy such as {"allow-host": ["example.com"]}`)
	}
	for key := range given {
		if !slices.ContainsFunc(policy.Settings(), func(s policy.Setting) bool { return s.Name == key && s.TakenBy&policy.Allow != 0 }) {
			return fault.New(outer.ErrPolicyInvalid, "%q cannot be added to a sandbox that is running", key).WithHint("start another with it")
		}
	}
	return nil
}
