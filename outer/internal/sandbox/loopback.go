//go:build linux

package sandbox

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/network/proxy"
	"github.com/airlock/airlock/shared/control"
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

// finishLimit bounds the wait for a peer that keeps its end open after the sandbox has ended.
const finishLimit = 500 * time.Millisecond

// forwards are the ports that are joined across the sandbox's edge.
type forwards struct {
	listeners []finishing
	running   sync.WaitGroup
}

// add joins each connection to a server on either loopback address.
func (f *forwards) add(p *proxy.Proxy, listeners []net.Listener, port uint16, dial func(context.Context, netip.AddrPort) (net.Conn, error)) {
	dialEither := func(ctx context.Context) (_ net.Conn, failures error) {
		for _, address := range loopbacks(port) {
			conn, err := dial(ctx, address)
			if err == nil {
				return conn, nil
			}
			failures = errors.Join(failures, err)
		}
		return nil, failures
	}
	for _, listener := range listeners {
		l := finishing{listener.(*net.TCPListener)}
		f.listeners = append(f.listeners, l)
		f.running.Go(func() { p.Forward(l, dialEither) })
	}
}

// finish delivers what the sandbox wrote just before it ended, as the kernel would have.
func (f *forwards) finish() {
	for _, l := range f.listeners {
		_ = l.SetDeadline(time.Now()) // It fails only if l is closed.
	}
	done := make(chan struct{})
	go func() {
		f.running.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(finishLimit):
	}
}

// finishing is a listener that, past its deadline, gives out the connections
// that are already queued and then counts as closed.
type finishing struct{ *net.TCPListener }

func (l finishing) Accept() (net.Conn, error) {
	conn, err := l.TCPListener.Accept()
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return conn, err
	}
	queued := -1
	if raw, err := l.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { queued, _, _ = unix.Accept4(int(fd), unix.SOCK_CLOEXEC) })
	}
	if queued < 0 {
		return nil, net.ErrClosed
	}
	file := os.NewFile(uintptr(queued), "queued")
	defer func() { _ = file.Close() }()
	return net.FileConn(file)
}

func dialHost(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address.String())
}

// socketInside has PID 1 make a socket, and prepares it here. A socket stays in
// the network in which it was made, whoever holds it.
func (n *network) socketInside(address netip.AddrPort, prepare func(fd int, address unix.Sockaddr) error) (*os.File, error) {
	want := &control.Socket{IPv6: address.Addr().Is6()}
	n.asking.Lock()
	fd, err := -1, n.sandbox.conn.Send(want)
	if err == nil {
		fd, err = n.sandbox.conn.ExpectFD(want)
	}
	n.asking.Unlock()
	if err != nil {
		return nil, err
	}

	var raw unix.Sockaddr = &unix.SockaddrInet6{Addr: address.Addr().As16(), Port: int(address.Port())}
	if address.Addr().Is4() {
		raw = &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
	}
	if err := prepare(fd, raw); err != nil {
		control.CloseFDs(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), address.String()), nil
}

func (n *network) listenInside(address netip.AddrPort) (net.Listener, error) {
	file, err := n.socketInside(address, func(fd int, address unix.Sockaddr) error {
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

func (n *network) dialInside(_ context.Context, address netip.AddrPort) (net.Conn, error) {
	file, err := n.socketInside(address, func(fd int, address unix.Sockaddr) error {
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
