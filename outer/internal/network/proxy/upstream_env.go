package proxy

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/caller/environ"
	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

// upstreams is the host's proxy settings, read much as curl reads them.
type upstreams struct {
	http, https *upstream // nil means direct

	exemptAll      bool
	exemptHosts    []hostrule.Rule
	exemptNetworks []netip.Prefix
}

func readUpstreams(env environ.List) upstreams {
	all := readUpstream(env, "ALL_PROXY")
	u := upstreams{
		http:  cmp.Or(readUpstream(env, "HTTP_PROXY"), all),
		https: cmp.Or(readUpstream(env, "HTTPS_PROXY"), all),
	}
	_, exempt := getenvEitherCase(env, "NO_PROXY")
	for entry := range strings.FieldsSeq(strings.ReplaceAll(exempt, ",", " ")) {
		u.exempt(entry)
	}
	return u
}

// exempt adds one entry of NO_PROXY. Like other clients, it skips what it cannot read.
func (u *upstreams) exempt(entry string) {
	u.exemptAll = u.exemptAll || entry == "*"
	if prefix, err := netip.ParsePrefix(entry); err == nil {
		u.exemptNetworks = append(u.exemptNetworks, prefix)
	}
	host := strings.TrimPrefix(strings.TrimPrefix(entry, "*"), ".")
	for _, text := range []string{host, "*." + host} {
		if rule, err := hostrule.Parse(text); err == nil {
			u.exemptHosts = append(u.exemptHosts, rule)
		}
	}
}

// choose returns the proxy through which to reach target, or nil.
func (u upstreams) choose(target hostrule.Target, kind traffic) *upstream {
	addr, _ := target.Host.Addr()
	switch {
	case u.exemptAll,
		target.Host.IsLocalhost(), // To another proxy that would be its own machine.
		slices.ContainsFunc(u.exemptHosts, func(r hostrule.Rule) bool { return r.Matches(target) }),
		slices.ContainsFunc(u.exemptNetworks, func(p netip.Prefix) bool { return p.Contains(addr) }):
		return nil
	case kind == rawTCP:
		return u.https
	default:
		return u.http
	}
}

// getenvEitherCase returns a variable as it is spelled, and its value. Lower case wins.
func getenvEitherCase(env environ.List, upper string) (name, value string) {
	lower := strings.ToLower(upper)
	if value := env.Get(lower); value != "" {
		return lower, value
	}
	return upper, env.Get(upper)
}
