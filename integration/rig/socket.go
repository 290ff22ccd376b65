//go:build linux

package rig

import (
	"testing"

	"golang.org/x/sys/unix"
)

// Listen makes a listener of the host's, and returns a count of the connections that reached it.
func Listen(t testing.TB, name string) (reached func() int) {
	t.Helper()
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	Must(t, err)
	t.Cleanup(func() { _ = unix.Close(fd) })
	Must(t, unix.Bind(fd, &unix.SockaddrUnix{Name: name}))
	Must(t, unix.Listen(fd, 128))
	return func() (n int) {
		for ; ; n++ {
			conn, _, err := unix.Accept4(fd, unix.SOCK_CLOEXEC)
			if err != nil {
				return n
			}
			_ = unix.Close(conn)
		}
	}
}
