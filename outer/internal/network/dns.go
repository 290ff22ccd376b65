//go:build linux

package network

import (
	"errors"
	"net"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/network/names"
)

const (
	maxQuery     = 1232 // the most that resolvers send over UDP
	maxQuestions = 256  // answered at once; the rest wait in the socket
)

func (n *Network) listenForDNS(address netip.AddrPort) (*net.UDPConn, error) {
	file, err := n.socketInside(address, unix.SOCK_DGRAM, func(fd int, raw unix.Sockaddr) error {
		if address.Addr().Is4() {
			return errors.Join(unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_PKTINFO, 1), unix.Bind(fd, raw))
		}
		// FREEBIND lets a response come from an address that only a route makes local.
		return errors.Join(unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_RECVPKTINFO, 1), unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_FREEBIND, 1), unix.Bind(fd, raw))
	})
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	conn, err := net.FilePacketConn(file)
	udp, _ := conn.(*net.UDPConn)
	return udp, err
}

// serveDNS answers at whichever address resolv.conf names, until conn is closed.
func serveDNS(conn *net.UDPConn, server *names.Server) {
	answering := make(chan struct{}, maxQuestions)
	for {
		query, destination := make([]byte, maxQuery), make([]byte, unix.CmsgSpace(unix.SizeofInet6Pktinfo))
		size, destinationSize, _, client, err := conn.ReadMsgUDPAddrPort(query, destination)
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			continue
		}
		answering <- struct{}{}
		go func() {
			defer func() { <-answering }()
			if response := server.Answer(query[:size]); response != nil {
				// A resolver accepts it only from the address that it asked. If it is lost, that asks again.
				_, _, _ = conn.WriteMsgUDPAddrPort(response, destination[:destinationSize], client)
			}
		}()
	}
}
