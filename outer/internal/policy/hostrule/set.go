package hostrule

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/airlock/airlock/shared/fault"
)

// Set holds all of a sandbox's rules. Deny wins, and the zero Set allows nothing.
type Set struct {
	Allow, Deny []Rule
	// Public also allows any target whose addresses are public.
	Public bool
}

// ParseSet reads the values of --allow-host and --deny-host.
func ParseSet(allow, deny []string) (Set, error) {
	allowed, badAllow := parseAll("--allow-host", allow)
	denied, badDeny := parseAll("--deny-host", deny)
	if err := cmp.Or(badAllow, badDeny); err != nil {
		return Set{}, err
	}
	return Set{Allow: allowed, Deny: denied}, nil
}

func parseAll(flag string, texts []string) (rules []Rule, _ error) {
	for _, text := range texts {
		rule, err := Parse(text)
		if err != nil {
			return nil, fault.New(fault.PolicyInvalid, "%s %s: %v", flag, text, err).
				WithHint("write HOST or HOST:PORT; *.example.com covers the subdomains")
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

// Refusal says why a connection may not be made.
type Refusal struct {
	Reason string
	Remedy string // the narrowest allow rule that would allow it; empty under a deny rule
}

const unlisted = "not in --allow-host"

// CheckName tests a name before a port is known, and returns nil if it may be resolved.
func (s Set) CheckName(name Host) *Refusal {
	for _, rule := range s.Deny {
		if rule.port == 0 && rule.matchesHost(name) {
			return deniedBy(rule)
		}
	}
	if !s.Public && !s.ListsName(name) {
		return &Refusal{Reason: unlisted, Remedy: name.String()}
	}
	return nil
}

// ListsName reports whether an allow rule covers name, on any port.
func (s Set) ListsName(name Host) bool {
	return slices.ContainsFunc(s.Allow, func(r Rule) bool { return r.matchesHost(name) })
}

// Lists reports whether an allow rule covers t.
func (s Set) Lists(t Target) bool {
	return slices.ContainsFunc(s.Allow, func(r Rule) bool { return r.Matches(t) })
}

// Check tests a target as it was asked for, and returns nil if it may be
// resolved. Each address must then pass CheckAddr, a literal one too.
func (s Set) Check(t Target) *Refusal {
	if refusal := s.Denied(t); refusal != nil {
		return refusal
	}
	if !s.Public && !s.Lists(t) {
		return &Refusal{Reason: unlisted, Remedy: t.String()}
	}
	return nil
}

// CheckAddr tests one address of a target that passed Check, and returns nil
// if it may be dialled. The addresses of this host's interfaces are in own.
func (s Set) CheckAddr(t Target, addr netip.Addr, own []netip.Addr) *Refusal {
	literal := Target{Host: AddrHost(addr), Port: t.Port}
	if refusal := s.Denied(literal); refusal != nil {
		return refusal
	}
	class := Classify(addr, own)
	refusal := &Refusal{Reason: fmt.Sprintf("%s is %s", literal.Host, class), Remedy: literal.String()}
	switch {
	case class == Public, class == Private && (s.Lists(t) || s.Lists(literal)):
		return nil
	case class == Private:
		refusal.Remedy = t.String()
	// Whoever runs a name's DNS chooses its addresses, so a rule for the name
	// cannot open a special one. Nor can a rule that leaves the port open.
	case slices.Contains(s.Allow, literal.Rule()):
		return nil
	}
	return refusal
}

// Denied returns the refusal of the deny rule that covers t, if one does.
func (s Set) Denied(t Target) *Refusal {
	spellings := []Target{t}
	for _, inner := range embeddedIPv4(t.Host.addr) {
		spellings = append(spellings, Target{Host: AddrHost(inner), Port: t.Port})
	}
	for _, rule := range s.Deny {
		if slices.ContainsFunc(spellings, rule.Matches) {
			return deniedBy(rule)
		}
	}
	return nil
}

func deniedBy(rule Rule) *Refusal { return &Refusal{Reason: "--deny-host " + rule.String()} }

// Loopback lists the ports of the host's loopback that the rules name. One
// for localhost opens nothing alone, but its user is to be told what is missing.
func (s Set) Loopback() (named []netip.AddrPort) {
	for _, allowed := range s.Allow {
		for _, rule := range allowed.WithLoopback() {
			if rule.host.addr.IsLoopback() && rule.port != 0 {
				named = append(named, netip.AddrPortFrom(rule.host.addr, rule.port))
			}
		}
	}
	return named
}
