package hostrule

import (
	"errors"
	"net/netip"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

const (
	maxLabel = 63
	maxName  = 253
	// maxSpelling bounds the work of punycode, which is quadratic.
	maxSpelling = maxName * utf8.UTFMax
)

// Host is a name or an address in its one canonical spelling, so that == compares hosts.
type Host struct {
	name string     // lower-case ASCII without a trailing dot, or empty
	addr netip.Addr // unmapped and without a zone, or invalid
}

// ParseHost normalises a name, an IPv4 address or an IPv6 address without brackets.
func ParseHost(text string) (Host, error) {
	switch {
	case text == "":
		return Host{}, errors.New("the host is empty")
	case len(text) > maxSpelling:
		return Host{}, errors.New("the name is too long")
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return Host{}, errors.New("the host contains a control byte or invalid UTF-8")
	}
	addr, err := netip.ParseAddr(text)
	switch {
	case err == nil && addr.Zone() != "":
		return Host{}, errors.New("an IPv6 zone is not supported")
	case err == nil:
		return AddrHost(addr), nil
	case strings.Contains(text, ":"):
		return Host{}, errors.New("the host is not a valid IPv6 address")
	}
	name, err := normalizeName(text)
	return Host{name: name}, err
}

// AddrHost returns the Host for an address.
func AddrHost(addr netip.Addr) Host { return Host{addr: addr.Unmap().WithZone("")} }

// Addr returns the address, unless the host is a name.
func (h Host) Addr() (netip.Addr, bool) { return h.addr, h.addr.IsValid() }

// IsLocalhost reports whether the host names the local machine.
func (h Host) IsLocalhost() bool {
	return h.addr.IsLoopback() || h.addr.IsUnspecified() ||
		h.name == "localhost" || strings.HasSuffix(h.name, ".localhost")
}

// String is the name, or the address without brackets.
func (h Host) String() string {
	if h.addr.IsValid() {
		return h.addr.String()
	}
	return h.name
}

func normalizeName(name string) (string, error) {
	if strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		var err error
		if name, err = idna.Lookup.ToASCII(name); err != nil {
			return "", errors.New("the host is not a valid international name")
		}
	}
	// The checks follow the mapping, which can produce dots and digits.
	name = strings.TrimSuffix(strings.ToLower(name), ".")
	if len(name) > maxName {
		return "", errors.New("the name is too long")
	}
	var last string
	for last = range strings.SplitSeq(name, ".") {
		if last == "" || len(last) > maxLabel {
			return "", errors.New("each part of a name must have 1 to 63 characters")
		}
		if !onlyOf(last, "abcdefghijklmnopqrstuvwxyz0123456789-_") {
			return "", errors.New("a name may contain only letters, digits, hyphens, underscores and dots")
		}
	}
	switch {
	case name[0] == '-': // It would read as a flag when pasted from a hint.
		return "", errors.New("a name cannot start with a hyphen")
	case isNumber(last):
		return "", errors.New("the address is ambiguous: write IPv4 as four decimal numbers")
	}
	return name, nil
}

// isNumber reports whether inet_aton would read label as part of an address,
// as it does with 0x7f.1 and 2130706433.
func isNumber(label string) bool {
	if digits, ok := strings.CutPrefix(label, "0x"); ok {
		return onlyOf(digits, "0123456789abcdef")
	}
	return onlyOf(label, "0123456789")
}

func onlyOf(text, alphabet string) bool { return strings.Trim(text, alphabet) == "" }
