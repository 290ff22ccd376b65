package proxy

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

// chain is the caller's own proxy settings, read much as curl reads them.
type chain struct {
	http, https *upstream // nil means direct

	exemptAll      bool
	exemptHosts    []hostrule.Rule
	exemptNetworks []netip.Prefix
}

func readChain(environ []string) chain {
	all := readUpstream(environ, "ALL_PROXY")
	c := chain{
		http:  cmp.Or(readUpstream(environ, "HTTP_PROXY"), all),
		https: cmp.Or(readUpstream(environ, "HTTPS_PROXY"), all),
	}
	_, exempt := eitherCase(environ, "NO_PROXY")
	for entry := range strings.FieldsSeq(strings.ReplaceAll(exempt, ",", " ")) {
		c.exempt(entry)
	}
	return c
}

// exempt adds one entry of NO_PROXY. Like other clients, it skips what it cannot read.
func (c *chain) exempt(entry string) {
	c.exemptAll = c.exemptAll || entry == "*"
	if prefix, err := netip.ParsePrefix(entry); err == nil {
		c.exemptNetworks = append(c.exemptNetworks, prefix)
	}
	host := strings.TrimPrefix(strings.TrimPrefix(entry, "*"), ".")
	for _, text := range []string{host, "*." + host} {
		if rule, err := hostrule.Parse(text); err == nil {
			c.exemptHosts = append(c.exemptHosts, rule)
		}
	}
}

// choose returns the proxy through which to reach target, or nil.
func (c chain) choose(target hostrule.Target, kind traffic) *upstream {
	addr, _ := target.Host.Addr()
	switch {
	case c.exemptAll,
		target.Host.IsLocalhost(), // To another proxy that would be its own machine.
		slices.ContainsFunc(c.exemptHosts, func(r hostrule.Rule) bool { return r.Matches(target) }),
		slices.ContainsFunc(c.exemptNetworks, func(p netip.Prefix) bool { return p.Contains(addr) }):
		return nil
	case kind == opaque:
		return c.https
	default:
		return c.http
	}
}

// eitherCase returns a variable as it is spelled, and its value. Lower case wins.
func eitherCase(environ []string, upper string) (name, value string) {
	lower := strings.ToLower(upper)
	if value := getenv(environ, lower); value != "" {
		return lower, value
	}
	return upper, getenv(environ, upper)
}

// getenv takes the last of repeated entries, as os/exec does.
func getenv(environ []string, name string) string {
	for _, entry := range slices.Backward(environ) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}
