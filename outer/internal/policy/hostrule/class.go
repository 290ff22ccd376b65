package hostrule

import (
	"bytes"
	"net/netip"
	"slices"
)

// Class is a kind of address. Its text completes "the address is ...".
type Class string

// All classes but Ordinary reach services that trust local callers.
const (
	Ordinary    Class = "an ordinary address"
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
	if inner, ok := embeddedIPv4(addr); ok {
		return Classify(inner, own)
	}
	return Ordinary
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

// embeddedIPv4 returns the address to which a translator or a tunnel would
// deliver what is sent to addr.
func embeddedIPv4(addr netip.Addr) (netip.Addr, bool) {
	b := addr.As16()
	under := func(prefix ...byte) bool { return bytes.HasPrefix(b[:], prefix) }
	switch {
	case !addr.Is6(), addr.IsLoopback(), addr.IsUnspecified():
		return netip.Addr{}, false
	case under(0x20, 0x02): // 6to4
		return netip.AddrFrom4([4]byte(b[2:6])), true
	case under(0, 0x64, 0xff, 0x9b), // NAT64, well-known and local-use
		under(0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 0, 0), // IPv4-translated
		under(0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0):       // IPv4-compatible
		return netip.AddrFrom4([4]byte(b[12:])), true
	}
	return netip.Addr{}, false
}
