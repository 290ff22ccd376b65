//go:build linux

package network

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/shared/fault"
)

func loopbacks(port uint16) [2]netip.AddrPort {
	return [2]netip.AddrPort{
		netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port),
		netip.AddrPortFrom(netip.IPv6Loopback(), port),
	}
}

// onBothLoopbacks listens on IPv4, and on IPv6 unless there is none.
func onBothLoopbacks(port uint16, listen func(netip.AddrPort) (net.Listener, error)) (listeners []net.Listener, _ error) {
	for _, address := range loopbacks(port) {
		listener, err := listen(address)
		if err == nil {
			listeners = append(listeners, listener)
		} else if address.Addr().Is4() || errors.Is(err, unix.EADDRINUSE) {
			closeAll(listeners)
			return nil, err
		}
	}
	return listeners, nil
}

func closeAll(listeners []net.Listener) {
	for _, listener := range listeners {
		_ = listener.Close() // Nothing has been accepted.
	}
}

func portInUse(what string, port uint16, where string, err error) error {
	var errno unix.Errno
	if errors.As(err, &errno) {
		err = errno
	}
	hint := "stop what is using the port, or choose another; --publish takes HOSTPORT:PORT"
	if errno == unix.EACCES {
		hint = "only root may listen below port 1024; choose another with --publish HOSTPORT:PORT"
	}
	return fault.New(fault.PortInUse, "%s: cannot listen on port %d %s: %v", what, port, where, err).WithHint("%s", hint)
}

func listenHost(address netip.AddrPort) (net.Listener, error) {
	return (&net.ListenConfig{Control: withoutPacing}).Listen(context.Background(), "tcp", address.String())
}

func dialHost(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	return (&net.Dialer{Control: withoutPacing}).DialContext(ctx, "tcp", address.String())
}

func withoutPacing(_, _ string, socket syscall.RawConn) error { return socket.Control(stopPacing) }

// stopPacing is for loopback, which has no congestion to avoid. Where the default is BBR, its timers cost a
// fifth of the speed. They outlast a later change, so this comes before any connection. Every kernel offers Reno.
func stopPacing(socket uintptr) {
	_ = unix.SetsockoptString(int(socket), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno") // It fails for a datagram socket.
}

// socketInside gets a socket from the sandbox, and binds or connects it here.
func (n *Network) socketInside(address netip.AddrPort, kind int, prepare func(fd int, address unix.Sockaddr) error) (*os.File, error) {
	family := unix.AF_INET6
	var raw unix.Sockaddr = &unix.SockaddrInet6{Addr: address.Addr().As16(), Port: int(address.Port())}
	if address.Addr().Is4() {
		family, raw = unix.AF_INET, &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
	}
	fd, err := n.sandbox.Socket(family, kind)
	if err != nil {
		return nil, err
	}
	stopPacing(uintptr(fd))
	if err := prepare(fd, raw); err != nil {
		hostfs.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), address.String()), nil
}

func (n *Network) listenInside(address netip.AddrPort) (net.Listener, error) {
	file, err := n.socketInside(address, unix.SOCK_STREAM, func(fd int, address unix.Sockaddr) error {
		if err := errors.Join(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1), unix.Bind(fd, address)); err != nil {
			return err
		}
		return unix.Listen(fd, unix.SOMAXCONN)
	})
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return net.FileListener(file)
}

func (n *Network) dialInside(_ context.Context, address netip.AddrPort) (net.Conn, error) {
	file, err := n.socketInside(address, unix.SOCK_STREAM, func(fd int, address unix.Sockaddr) error {
		// On loopback it ends at once, unless the server's queue is full.
		err := unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &unix.Timeval{Sec: 30})
		for again := err == nil; again; again = err == unix.EINTR {
			err = unix.Connect(fd, address)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return net.FileConn(file)
}
