//go:build linux

// Package broker connects sockets on behalf of the commands. The Redirector
// sends TCP to the outer stage. The Broker makes every other connect, on kernels
// whose Landlock cannot tell the sandbox's Unix sockets from the host's.
//
// The Broker never lets a call continue. It copies the address once, duplicates the
// socket, and connects the duplicate to the very object that it checked, so
// nothing that the caller changes meanwhile can matter. That goes for every
// address family: a TCP socket could be swapped for a Unix one.
package broker

import (
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/supervise/notify"
	"github.com/airlock/airlock/shared/control"
)

// Broker connects to sockets that listen inside the sandbox or were granted.
type Broker struct {
	granted   map[fileID]bool
	listeners listeners
	probe     int // a datagram socket that never sends
	restarts  restarts
	probing   sync.Mutex
}

type fileID struct{ device, inode uint64 }

// New returns a Broker, or the reason why this kernel cannot have one.
func New(allowSockets []string) (*Broker, error) {
	b := &Broker{granted: map[fileID]bool{}, listeners: listeners{known: map[socketID]binding{}}}
	for _, path := range allowSockets {
		// It stays open, so that its inode number cannot pass to another socket.
		fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		var st unix.Stat_t
		if err == nil {
			err = unix.Fstat(fd, &st)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		b.granted[fileID{st.Dev, st.Ino}] = true
	}
	var err error
	if b.probe, err = unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0); err != nil {
		return nil, fmt.Errorf("cannot make a Unix socket (%w)", err)
	}
	if err := b.listeners.diag.open(b.probe); err != nil {
		return nil, fmt.Errorf("the kernel's unix_diag is unavailable (%w)", err)
	}
	return b, nil
}

// Listen carries out listen(fd, backlog), and remembers a Unix socket as the sandbox's own.
func (b *Broker) Listen(call *notify.Call) {
	call.Return(withSocket(call, func(socket, family int) error {
		if family == unix.AF_UNIX {
			// First, so that no client finds it listening and yet unknown.
			if err := b.listeners.add(socket); err != nil {
				return err
			}
		}
		return unix.Listen(socket, call.Int(1))
	}))
}

// Connect carries out connect(fd, address, size).
func (b *Broker) Connect(call *notify.Call) {
	call.Return(withSocket(call, func(socket, family int) error {
		return b.restarts.once(call, socket, family, func() error { return b.connect(call, socket, family) })
	}))
}

func (b *Broker) connect(call *notify.Call, socket, family int) error {
	address, err := call.ReadAddress()
	if err != nil {
		return err
	}
	if family == unix.AF_UNIX {
		var file int
		if address, file, err = b.check(call, socket, address); err != nil {
			return err
		}
		defer control.CloseFDs(file)
	}
	return connect(call, socket, address)
}

// withSocket runs act on a duplicate of the call's socket. The family is the
// duplicate's own, whatever the address claims.
func withSocket(call *notify.Call, act func(socket, family int) error) unix.Errno {
	socket, err := call.Descriptor(call.Int(0))
	if err != nil {
		return errnoOf(err)
	}
	defer control.CloseFDs(socket)
	family, err := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_DOMAIN)
	if err != nil {
		return errnoOf(err)
	}
	if err := call.Validate(); err != nil {
		return errnoOf(err)
	}
	return errnoOf(act(socket, family))
}

// errnoOf is zero only for nil.
func errnoOf(err error) unix.Errno {
	if err == nil {
		return 0
	}
	errno := unix.EIO
	errors.As(err, &errno)
	return errno
}
