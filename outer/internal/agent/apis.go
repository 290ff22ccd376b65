package agent

import (
	"net/url"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/caller/environ"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/policy/hostrule"
	"github.com/airlock/airlock/shared/fault"
)

// Apply returns the policy and the command line of the agent, given the caller's settings, environment and arguments.
func (p *Preset) Apply(given policy.Policy, env environ.List, args []string) (_ policy.Policy, argv []string, _ error) {
	whole, err := given.Over(p.Policy)
	if err != nil {
		return given, nil, err
	}
	if given.Undoable && p.Policy.Draft != "" || given.Draft != "" && p.Policy.Undoable {
		whole.Draft, whole.Undoable = given.Draft, given.Undoable
	}
	env, argv = env.Grant(env, whole.Env), slices.Clone(p.Command)
	for _, api := range p.APIs {
		if api.BaseURL != "" && env.Get(api.BaseURL) != "" {
			if api, err = api.atBaseURL(&whole, env.Get(api.BaseURL)); err != nil {
				return given, nil, err
			}
			argv = append(argv, api.BaseURLArgs...)
		}
		if err := api.allow(&whole, env); err != nil {
			return given, nil, err
		}
	}
	return whole, append(argv, args...), nil
}

// atBaseURL returns the API with that endpoint as its only host, and passes the variable in.
func (api API) atBaseURL(p *policy.Policy, value string) (API, error) {
	endpoint, err := url.Parse(value)
	var target hostrule.Target
	if err == nil {
		target, err = hostrule.ParseTarget(endpoint.Host, map[string]uint16{"http": 80, "https": 443}[endpoint.Scheme])
	}
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" { // The value may hold a password.
		return api, fault.New(fault.PolicyInvalid, "%s is not an http or https URL", api.BaseURL).WithHint("correct it, or unset it to use the vendor's own hosts")
	}
	if endpoint.User != nil {
		endpoint.User = nil
		value = endpoint.String()
	}
	if !sets(p, api.BaseURL) {
		p.Env = append(p.Env, api.BaseURL+"="+value)
	}
	api.Hosts, api.OtherHosts, api.BaseURLArgs = nil, nil, slices.Clone(api.BaseURLArgs)
	for _, rule := range target.Rule().WithLoopback() {
		api.Hosts = append(api.Hosts, rule.String())
	}
	for i, arg := range api.BaseURLArgs {
		api.BaseURLArgs[i] = expand(arg, environ.List{api.BaseURL + "=" + value})
	}
	return api, nil
}

// allow adds the hosts, and a secret for each key about which the caller has not decided.
func (api API) allow(p *policy.Policy, env environ.List) error {
	for _, key := range api.Keys {
		switch {
		case env.Get(key) == "", sets(p, key), len(api.Hosts) == 0:
		case slices.ContainsFunc(p.Secrets, func(s policy.Secret) bool { return s.Name == key }):
		case p.Net == policy.NetHost:
			return fault.New(fault.PolicyInvalid, "%s cannot be kept outside under --net host", key).
				WithHint("use --net public; or let the agent read it, with --env %s", key)
		default:
			p.Secrets = append(p.Secrets, policy.Secret{Name: key, Hosts: api.Hosts})
		}
	}
	for _, host := range slices.Concat(api.Hosts, api.OtherHosts) {
		if p.Net != policy.NetHost && !slices.Contains(p.AllowHosts, host) {
			p.AllowHosts = append(p.AllowHosts, host)
		}
	}
	return nil
}

func sets(p *policy.Policy, variable string) bool {
	return slices.ContainsFunc(p.Env, func(setting string) bool { return strings.HasPrefix(setting+"=", variable+"=") })
}
