// Package hostrule decides which hosts a sandbox may connect to.
//
//	target, err := hostrule.ParseTarget("Example.COM.:443", 0)
//	refusal := rules.Check(target)               // before any lookup
//	refusal = rules.CheckAddr(target, addr, own) // for each address to be dialled
//
// It does no I/O. It decides where a connection goes, never what it carries.
package hostrule

import (
	"errors"
	"net/netip"
	"strings"
)

// Rule is a host, or the subdomains of a name, on one port or on all.
// The zero Rule matches nothing.
type Rule struct {
	host       Host
	subdomains bool
	port       uint16 // zero means any
}

// Parse reads HOST[:PORT], where HOST is a name, *.NAME or an address.
// Its errors do not repeat the text.
func Parse(text string) (Rule, error) {
	switch {
	case strings.Contains(text, "://"):
		return Rule{}, errors.New("write a host such as example.com or example.com:443, not a URL")
	case strings.Contains(text, "/"):
		return Rule{}, errors.New("write one host, without a path or a prefix length")
	}
	hostText, port, err := splitPort(text)
	if err != nil {
		return Rule{}, err
	}
	if hostText == "*" {
		return Rule{}, errors.New("a bare * is not a host: --net public gives every public one")
	}
	hostText, subdomains := strings.CutPrefix(hostText, "*.")
	if strings.Contains(hostText, "*") || strings.HasPrefix(hostText, ".") {
		return Rule{}, errors.New("write subdomains as *.example.com")
	}
	host, err := ParseHost(hostText)
	if err != nil {
		return Rule{}, err
	}
	if subdomains && host.addr.IsValid() {
		return Rule{}, errors.New("an address has no subdomains")
	}
	return Rule{host: host, subdomains: subdomains, port: port}, nil
}

// Matches reports whether the rule covers t.
func (r Rule) Matches(t Target) bool {
	return (r.port == 0 || r.port == t.Port) && r.matchesHost(t.Host)
}

func (r Rule) matchesHost(host Host) bool {
	if r.subdomains {
		return strings.HasSuffix(host.name, "."+r.host.name)
	}
	return r != Rule{} && r.host == host
}

// WithLoopback returns r, and if that is localhost:PORT, also the rules for the
// addresses without which it would reach nothing.
func (r Rule) WithLoopback() []Rule {
	if !r.host.IsLocalhost() || r.host.addr.IsValid() || r.port == 0 {
		return []Rule{r}
	}
	return []Rule{r, {host: AddrHost(netip.AddrFrom4([4]byte{127, 0, 0, 1})), port: r.port}, {host: AddrHost(netip.IPv6Loopback()), port: r.port}}
}

// String is the canonical spelling, which Parse reads back to an equal Rule.
func (r Rule) String() string {
	text := r.host.String()
	if r.port != 0 {
		text = Target{Host: r.host, Port: r.port}.String()
	}
	if r.subdomains {
		return "*." + text
	}
	return text
}
