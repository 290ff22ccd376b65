//go:build linux

package network

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/shared/control"
)

// RedirectPort is one at which no server inside could listen, so it takes none from them.
const RedirectPort = 1

// redirection is what clients need that know nothing of the proxy.
type redirection struct {
	port     uint16
	listener net.Listener
	dns      *net.UDPConn
}

// openRedirection makes every address local in the sandbox's network, and listens at all of them.
func (n *Network) openRedirection(hostPorts []uint16) (_ *redirection, err error) {
	r := &redirection{port: RedirectPort}
	for slices.Contains(hostPorts, r.port) {
		r.port++
	}
	hasIPv6, err := n.claimAddresses()
	if err != nil {
		return nil, err
	}
	everywhere := netip.IPv4Unspecified()
	if hasIPv6 {
		everywhere = netip.IPv6Unspecified() // It takes IPv4 too.
	}
	if r.listener, err = n.listenInside(netip.AddrPortFrom(everywhere, r.port)); err != nil {
		return nil, err
	}
	if r.dns, err = n.listenForDNS(netip.AddrPortFrom(everywhere, control.DNSPort)); err != nil {
		return nil, errors.Join(err, r.listener.Close())
	}
	return r, nil
}

// claimAddresses gives the loopback interface the sandbox's own addresses, and a
// route for all others. The kernel lets this process, which owns the namespace, and no command.
func (n *Network) claimAddresses() (hasIPv6 bool, _ error) {
	socket, err := n.sandbox.Socket(unix.AF_NETLINK, unix.SOCK_RAW)
	if err != nil {
		return false, err
	}
	defer hostfs.Close(socket)
	own := control.OwnAddresses()
	if err := claim(socket, unix.AF_INET, own[0]); err != nil {
		return false, err
	}
	return claim(socket, unix.AF_INET6, own[1]) == nil, nil
}

func claim(socket int, family uint8, own netip.Addr) error {
	const loopbackIndex = 1
	address := unix.IfAddrmsg{Family: family, Prefixlen: uint8(own.BitLen()), Flags: unix.IFA_F_NODAD, Index: loopbackIndex}
	if err := askKernel(socket, unix.RTM_NEWADDR, address, attribute(unix.IFA_LOCAL, own.AsSlice())); err != nil {
		return err
	}
	route := unix.RtMsg{Family: family, Table: unix.RT_TABLE_MAIN, Protocol: unix.RTPROT_STATIC, Scope: unix.RT_SCOPE_HOST, Type: unix.RTN_LOCAL}
	return askKernel(socket, unix.RTM_NEWROUTE, route,
		attribute(unix.RTA_OIF, binary.NativeEndian.AppendUint32(nil, loopbackIndex)), attribute(unix.RTA_PREFSRC, own.AsSlice()))
}

// attribute encodes a value whose size is a multiple of four.
func attribute(kind uint16, value []byte) []byte {
	head, _ := binary.Append(nil, binary.NativeEndian, unix.RtAttr{Len: uint16(unix.SizeofRtAttr + len(value)), Type: kind})
	return append(head, value...)
}

// askKernel sends one rtnetlink request, and returns its result.
func askKernel(socket int, kind uint16, fixed any, attributes ...[]byte) error {
	body, _ := binary.Append(nil, binary.NativeEndian, fixed) // These structs have a fixed size.
	body = append(body, slices.Concat(attributes...)...)
	head, _ := binary.Append(nil, binary.NativeEndian, unix.NlMsghdr{
		Len: uint32(unix.SizeofNlMsghdr + len(body)), Type: kind, Flags: unix.NLM_F_REQUEST | unix.NLM_F_ACK | unix.NLM_F_CREATE | unix.NLM_F_REPLACE,
	})
	// With a destination, the kernel judges the sender alone, and not PID 1, which made the socket.
	if err := unix.Sendto(socket, append(head, body...), 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return os.NewSyscallError("sendto", err)
	}
	var answer [unix.SizeofNlMsghdr + 4]byte // The rest repeats the request.
	if _, _, err := unix.Recvfrom(socket, answer[:], unix.MSG_DONTWAIT); err != nil {
		return os.NewSyscallError("recvfrom", err)
	} else if errno := -int32(binary.NativeEndian.Uint32(answer[unix.SizeofNlMsghdr:])); errno != 0 {
		return os.NewSyscallError("rtnetlink", unix.Errno(errno))
	}
	return nil
}
