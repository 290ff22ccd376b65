package hostrule

import (
	"bytes"
	"net/netip"
	"slices"
)

// Class is a kind of address. Its text completes "the address is ...".
type Class string

// All classes but Public and Private reach services that trust local callers.
const (
	Public      Class = "a public address"
	Private     Class = "a private or reserved address"
	Unspecified Class = "an unspecified address"
	Loopback    Class = "a loopback address"
	Metadata    Class = "a cloud metadata address"
	LinkLocal   Class = "a link-local address"
	Multicast   Class = "a multicast or broadcast address"
	ThisHost    Class = "an address of this host"
)

// Classify returns the class of addr, given the addresses of this host's
// interfaces. An IPv6 address that stands for an IPv4 one has that one's class.
func Classify(addr netip.Addr, own []netip.Addr) Class {
	host := AddrHost(addr)
	addr = host.addr
	switch {
	case !addr.IsValid(), addr.IsUnspecified(), addr.Is4() && addr.As4()[0] == 0:
		return Unspecified
	case addr.IsLoopback():
		return Loopback
	case isMetadata(addr):
		return Metadata
	case addr.IsLinkLocalUnicast():
		return LinkLocal
	case addr.IsMulticast(), addr == netip.AddrFrom4([4]byte{255, 255, 255, 255}):
		return Multicast
	case slices.ContainsFunc(own, func(a netip.Addr) bool { return AddrHost(a) == host }):
		return ThisHost
	}
	embedded, class := embeddedIPv4(addr), Public
	if len(embedded) == 0 && !isPublic(addr) {
		return Private
	}
	for _, inner := range embedded { // The strictest reading counts.
		if next := Classify(inner, own); class == Public || class == Private && next != Public {
			class = next
		}
	}
	return class
}

// isPublic leaves the ranges for documentation public: nothing is behind them.
func isPublic(addr netip.Addr) bool {
	within := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(addr) }
	if addr.Is6() {
		return within("2000::/3") && !within("2001::/32") // Teredo
	}
	return !addr.IsPrivate() && !slices.ContainsFunc([]string{"100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4"}, within)
}

func isMetadata(addr netip.Addr) bool {
	switch addr.String() {
	case "169.254.169.254", // nearly every cloud
		"169.254.170.2", "169.254.170.23", "fd00:ec2::23", "fd00:ec2::254", // AWS
		"fd20:ce::254",                      // Google
		"168.63.129.16",                     // Azure
		"100.100.100.200",                   // Alibaba
		"192.0.0.192", "fd00:c1::a9fe:a9fe", // Oracle
		"fd00:a9fe:a9fe::1", // Akamai
		"fd00:42::42":       // Scaleway
		return true
	}
	return false
}

// embeddedIPv4 returns the addresses to which a translator or a tunnel could
// deliver what is sent to addr.
func embeddedIPv4(addr netip.Addr) []netip.Addr {
	b := addr.As16()
	under := func(prefix ...byte) bool { return bytes.HasPrefix(b[:], prefix) }
	switch {
	case !addr.Is6(), addr.IsLoopback(), addr.IsUnspecified():
		return nil
	case under(0x20, 0x02): // 6to4
		return []netip.Addr{netip.AddrFrom4([4]byte(b[2:6]))}
	case under(0, 0x64, 0xff, 0x9b, 0, 1):
		return localNAT64(b)
	case under(0, 0x64, 0xff, 0x9b), // NAT64, well-known
		under(0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 0, 0), // IPv4-translated
		under(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0):       // IPv4-compatible
		return []netip.Addr{netip.AddrFrom4([4]byte(b[12:]))}
	}
	return nil
}

// localNAT64 reads an address in 64:ff9b:1::/48 under each prefix length of
// RFC 6052, since only the network knows which it uses. A wrong length mostly
// yields what no translator would forward to, and that is left out.
func localNAT64(b [16]byte) (readings []netip.Addr) {
	packed := slices.Concat(b[:8], b[9:])      // The address skips byte 8.
	for _, start := range []int{6, 7, 8, 11} { // /48, /56, /64 and /96
		if first := packed[start]; first != 0 && first < 224 {
			readings = append(readings, netip.AddrFrom4([4]byte(packed[start:])))
		}
	}
	return readings
}
