package control

import (
	"net/netip"
	"time"
)

// Redirect has PID 1 send to the outer stage each TCP connection that would
// leave the sandbox. It replaces any earlier one.
//
// Every address is local in the sandbox's network, so PID 1 keeps the address
// that the caller asked for, and connects to Port there. Before the call returns:
//
//	PID 1: the port that was asked for, in two bytes, high byte first;
//	       then one byte, which is not zero if the socket blocks
//	outer: one byte, which is zero or the errno of the call
//
// That grants nothing. Any command can do the same, and the outer stage decides.
type Redirect struct {
	Port uint16
	// Loopback lists ADDRESS:PORT that are redirected too, when nothing inside listens there.
	Loopback []string
	// Machine lists the addresses that /etc/hosts gives the machine's own name. There too, a server inside comes first.
	Machine []string
}

func (*Redirect) Kind() Kind { return KindRedirect }

// ConnectTimeout is how long the outer stage takes at most to reach a server, and so to answer.
const ConnectTimeout = 30 * time.Second

// DNSPort is served by the outer stage at every address, once there is a Redirect.
const DNSPort = 53

// MadeUpBits is the prefix length of the network around the sandbox's own IPv4
// address. Its other addresses stand for names.
const MadeUpBits = 15

// OwnAddresses are the sandbox's besides loopback, once there is a Redirect.
// With none of a family, getaddrinfo would not look a name up for it.
func OwnAddresses() [2]netip.Addr {
	return [2]netip.Addr{netip.AddrFrom4([4]byte{198, 18, 0, 1}), netip.AddrFrom16([16]byte{0xfd, 0xa1, 0x71, 0x0c, 15: 1})}
}
