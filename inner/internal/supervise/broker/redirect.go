//go:build linux

package broker

import (
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/supervise/notify"
	"github.com/airlock/airlock/shared/control"
)

// Redirector carries out a [control.Redirect]. It enforces nothing: a connection
// that it misses goes nowhere. The zero Redirector takes no call.
type Redirector struct {
	order    atomic.Pointer[control.Redirect]
	restarts restarts
}

// Follow applies an order to all later calls.
func (r *Redirector) Follow(order *control.Redirect) { r.order.Store(order) }

// Connect carries out connect(fd, address, size) if it is one to redirect, and
// otherwise leaves the call unanswered and returns false.
func (r *Redirector) Connect(call *notify.Call) (answered bool) {
	order := r.order.Load()
	if order == nil {
		return false
	}
	address, err := call.ReadAddress()
	to, isInet := address.Inet()
	if err != nil || !isInet || !covers(order, to) && to.Port() != order.Port {
		return false
	}
	errno := withSocket(call, func(socket, family int) error {
		kind, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_TYPE)
		if answered = kind == unix.SOCK_STREAM && (family == unix.AF_INET || family == unix.AF_INET6); !answered {
			return nil
		}
		return r.restarts.once(call, socket, family, func() error {
			if !covers(order, to) {
				return unix.ECONNREFUSED // The outer stage's listener is no server of the sandbox's.
			}
			if mayBeInside(order, to) {
				if err := establish(call, socket, address, pollInterval); err != unix.ECONNREFUSED {
					return err
				}
			}
			return redirect(call, socket, address.WithPort(order.Port), to.Port())
		})
	})
	if answered {
		call.Return(errno)
	}
	return answered
}

// Serves reports whether the call is a connect to the outer stage's DNS, or a
// resolver's test of whether an address has a route. Neither is denied.
func (r *Redirector) Serves(call *notify.Call) bool {
	if r.order.Load() == nil {
		return false
	}
	address, _ := call.ReadAddress()
	to, isInet := address.Inet()
	return isInet && (to.Port() == control.DNSPort || netip.PrefixFrom(control.OwnAddresses()[0], control.MadeUpBits).Contains(to.Addr()))
}

func covers(order *control.Redirect, to netip.AddrPort) bool {
	return !staysInside(to.Addr()) || to.Port() == control.DNSPort || slices.Contains(order.Loopback, to.String())
}

// mayBeInside reports whether a server inside could listen at to, and so comes first.
func mayBeInside(order *control.Redirect, to netip.AddrPort) bool {
	return to.Port() != order.Port && (staysInside(to.Addr()) || slices.Contains(order.Machine, to.Addr().String()))
}

func staysInside(addr netip.Addr) bool {
	own := control.OwnAddresses()
	return addr.IsLoopback() || addr.IsUnspecified() || slices.Contains(own[:], addr)
}

// establish waits for the connection even on a socket that does not block.
// It returns EINPROGRESS if that takes longer than limit.
func establish(call *notify.Call, socket int, address notify.Address, limit time.Duration) error {
	err := connect(call, socket, address)
	if err == unix.EINPROGRESS && await(socket, unix.POLLOUT, limit) {
		return rawConnect(socket, address) // This collects the result.
	}
	return err
}

// redirect leaves the socket connected to the target, or else as it was.
func redirect(call *notify.Call, socket int, outer notify.Address, port uint16) error {
	err := establish(call, socket, outer, answerLimit)
	switch err {
	case nil:
		err = ask(call, socket, port)
	case unix.EINPROGRESS:
		err = unix.ETIMEDOUT
	case unix.EISCONN, unix.EALREADY:
		return err
	}
	if err != nil {
		_ = rawConnect(socket, make(notify.Address, unix.SizeofSockaddrInet6)) // AF_UNSPEC ends any connection, and leaves an error.
	}
	// After these, a caller may poll for the outcome, and must find that error.
	if err != nil && err != unix.EINTR && err != restart && err != unix.EINPROGRESS {
		_, _ = unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_ERROR)
	}
	return err
}

func await(socket int, events int16, limit time.Duration) bool {
	for end := time.Now().Add(limit); ; {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(socket), Events: events}}, max(0, int(time.Until(end).Milliseconds())))
		if err != unix.EINTR {
			return n > 0
		}
	}
}
