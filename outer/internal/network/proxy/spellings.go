package proxy

import (
	"net/netip"
	"slices"

	"github.com/airlock/airlock/outer/internal/policy/hostrule"
)

// namesOf returns what a client that connects to t may have meant: first the
// name for which the address was made up, or else t itself and its names in /etc/hosts.
// The connection goes to the first. The others count only for the rules.
func (p *Proxy) namesOf(t hostrule.Target) []hostrule.Target {
	spellings := []hostrule.Target{t}
	addr, isAddr := t.Host.Addr()
	if name, madeUp := p.dns.Table.Name(addr); madeUp {
		spellings[0].Host = name
	} else if isAddr {
		for _, name := range p.network.listedNames(p.ctx, addr) {
			if listed, err := hostrule.NewTarget(name, t.Port); err == nil {
				spellings = append(spellings, listed)
			}
		}
	}
	return spellings
}

// deniedByName refuses an address for any of its names in /etc/hosts, whichever name led to it.
func (p *Proxy) deniedByName(rules hostrule.Set, addr netip.Addr, port uint16) *hostrule.Refusal {
	if len(rules.Deny) == 0 {
		return nil
	}
	return rules.Denied(decisive(rules, p.namesOf(hostrule.Target{Host: hostrule.AddrHost(addr), Port: port})))
}

// decisive returns the spelling of a target by which the rules judge it: one that is
// denied, or else one that is allowed, or else the one that its user would know it by.
func decisive(rules hostrule.Set, spellings []hostrule.Target) hostrule.Target {
	denied := func(t hostrule.Target) bool { return rules.Denied(t) != nil }
	for _, decides := range []func(hostrule.Target) bool{denied, rules.Lists} {
		if i := slices.IndexFunc(spellings, decides); i >= 0 {
			return spellings[i]
		}
	}
	if len(spellings) > 1 && !spellings[0].Host.IsLocalhost() {
		return spellings[1]
	}
	return spellings[0]
}
