//go:build linux

package proxy

import (
	"net"

	"golang.org/x/sys/unix"
)

// stopPacing is for a connection on loopback, which has no congestion to avoid.
// Where the host's default is BBR, its pacing timers slow a download by several
// percent. Reno has none, and every kernel offers it.
func stopPacing(conn net.Conn) {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return
	}
	if raw, err := tcp.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // A failure costs only speed.
			_ = unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno")
		})
	}
}
