//go:build linux

package proxy

import (
	"cmp"
	"errors"
	"io"
	"net"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// For each io.Copy between sockets Go holds a 1 MiB pipe, even while it waits.
// Once a user's pipes total 64 MiB (fs.pipe-user-pages-soft), Linux shrinks
// every new one of that user, in any process. So a few dozen idle tunnels would
// harm the host. So only bytes that have arrived are spliced, and only
// through a few pipes at once.
const (
	maxPipes  = 8
	minSplice = 4 << 10 // below this a plain read is as cheap
)

var pipesInUse atomic.Int32

// splice waits for input on src and moves up to limit bytes of it inside the
// kernel. It moves none when the caller should read and write instead.
func splice(dst, src net.Conn, limit int64) (int64, error) {
	from, ok := src.(*net.TCPConn)
	if !ok || limit < minSplice {
		return 0, nil
	}
	queued, err := awaitInput(from)
	if err != nil || queued < minSplice {
		return 0, err
	}
	defer pipesInUse.Add(-1)
	if pipesInUse.Add(1) > maxPipes {
		return 0, nil
	}
	return io.CopyN(dst, from, min(limit, int64(queued)))
}

// awaitInput blocks until a read would not, and returns how much is queued.
func awaitInput(conn *net.TCPConn) (queued int, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	waitErr := raw.Read(func(fd uintptr) bool {
		if queued, err = unix.IoctlGetInt(int(fd), unix.SIOCINQ); err != nil || queued > 0 {
			return true
		}
		// An empty queue may also mean the end of the stream, or a reset.
		var probe [1]byte
		_, _, err = unix.Recvfrom(int(fd), probe[:], unix.MSG_PEEK|unix.MSG_DONTWAIT)
		return !errors.Is(err, unix.EAGAIN)
	})
	return queued, cmp.Or(waitErr, err)
}

// queues reports whether a TCP connection still stands, how many bytes its peer
// has yet to acknowledge, and how many of the peer's are waiting to be read.
func queues(conn net.Conn) (open bool, unsent, unread int) {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return false, 0, 0
	}
	if raw, err := tcp.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // These fail only on a closed connection.
			_, err := unix.Getpeername(int(fd))
			open = err == nil
			unsent, _ = unix.IoctlGetInt(int(fd), unix.SIOCOUTQ)
			unread, _ = unix.IoctlGetInt(int(fd), unix.SIOCINQ)
		})
	}
	return open, unsent, unread
}
