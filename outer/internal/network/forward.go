//go:build linux

package network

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
)

// finishLimit bounds the wait for a peer that keeps its end open after the sandbox has ended.
const finishLimit = 500 * time.Millisecond

// forward joins listeners on one side of the sandbox to a loopback port on the other.
type forward struct {
	listeners []net.Listener
	port      uint16
	dial      func(context.Context, netip.AddrPort) (net.Conn, error)
	relay     func(*proxy.Proxy, net.Listener, proxy.Dialer)
}

// dialEither reaches a server on either loopback address.
func (f forward) dialEither(ctx context.Context) (_ net.Conn, failures error) {
	for _, address := range loopbacks(f.port) {
		conn, err := f.dial(ctx, address)
		if err == nil {
			return conn, nil
		}
		failures = errors.Join(failures, err)
	}
	return nil, failures
}

func closeForwards(unserved []forward) {
	for _, f := range unserved {
		closeAll(f.listeners)
	}
}

// forwarder serves forwards.
type forwarder struct {
	listeners []drainingListener
	running   sync.WaitGroup
}

func (f *forwarder) serve(p *proxy.Proxy, next forward) {
	for _, listener := range next.listeners {
		l := drainingListener{listener.(*net.TCPListener)}
		f.listeners = append(f.listeners, l)
		f.running.Go(func() { next.relay(p, l, next.dialEither) })
	}
}

// finish delivers what the sandbox wrote just before it ended, as the kernel would have.
func (f *forwarder) finish() {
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

// drainingListener past its deadline gives out the connections
// that are already queued and then counts as closed.
type drainingListener struct{ *net.TCPListener }

func (l drainingListener) Accept() (net.Conn, error) {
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
