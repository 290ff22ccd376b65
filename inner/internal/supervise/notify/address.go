//go:build linux

package notify

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Address is a copy of a struct sockaddr.
type Address []byte

func (a Address) family() uint16 {
	if len(a) < 2 {
		return unix.AF_UNSPEC
	}
	return binary.NativeEndian.Uint16(a)
}

// Unix returns a Unix address's path, or its abstract name with the leading NUL.
func (a Address) Unix() (name string, abstract, ok bool) {
	if a.family() != unix.AF_UNIX || len(a) == 2 || len(a) > unix.SizeofSockaddrUnix {
		return "", false, false
	}
	if name = string(a[2:]); name[0] == 0 {
		return name, true, true
	}
	name, _, _ = strings.Cut(name, "\x00")
	return name, false, true
}

// Inet returns an IP address and port.
func (a Address) Inet() (netip.AddrPort, bool) {
	var ip netip.Addr
	switch {
	case a.family() == unix.AF_INET && len(a) >= 8:
		ip = netip.AddrFrom4([4]byte(a[4:8]))
	case a.family() == unix.AF_INET6 && len(a) >= 24:
		ip = netip.AddrFrom16([16]byte(a[8:24])).Unmap()
	default:
		return netip.AddrPort{}, false
	}
	return netip.AddrPortFrom(ip, binary.BigEndian.Uint16(a[2:])), true
}

// WithPort returns a copy of an IP address with another port.
func (a Address) WithPort(port uint16) Address {
	changed := slices.Clone(a)
	binary.BigEndian.PutUint16(changed[2:], port)
	return changed
}

// UnixAddress returns the address of a path.
func UnixAddress(path string) Address {
	return append(binary.NativeEndian.AppendUint16(nil, unix.AF_UNIX), path...)
}
