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

// Check tests a target as it was asked for, and returns nil if it may be
// resolved. Each address must then pass CheckAddr, a literal one too.
func (s Set) Check(t Target) *Refusal {
	if refusal := s.denied(t); refusal != nil {
		return refusal
	}
	if !slices.ContainsFunc(s.Allow, func(r Rule) bool { return r.Matches(t) }) {
		return &Refusal{Reason: "not in --allow-host", Remedy: t.String()}
	}
	return nil
}

// CheckAddr tests one address of a target that passed Check, and returns nil
// if it may be dialled. The addresses of this host's interfaces are in own.
func (s Set) CheckAddr(t Target, addr netip.Addr, own []netip.Addr) *Refusal {
	literal := Target{Host: AddrHost(addr), Port: t.Port}
	if refusal := s.denied(literal); refusal != nil {
		return refusal
	}
	// Whoever runs a name's DNS chooses its addresses, so a rule for the name
	// cannot open a special one. Nor can a rule that leaves the port open.
	class := Classify(addr, own)
	if class == Ordinary || slices.Contains(s.Allow, Rule{host: literal.Host, port: literal.Port}) {
		return nil
	}
	return &Refusal{Reason: fmt.Sprintf("%s is %s", literal.Host, class), Remedy: literal.String()}
}

func (s Set) denied(t Target) *Refusal {
	translated := t
	if inner, ok := embeddedIPv4(t.Host.addr); ok {
		translated.Host = AddrHost(inner)
	}
	for _, rule := range s.Deny {
		if rule.Matches(t) || rule.Matches(translated) {
			return &Refusal{Reason: "--deny-host " + rule.String()}
		}
	}
	return nil
}
