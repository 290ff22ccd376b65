//go:build linux

package mountinfo

import "golang.org/x/sys/unix"

// Watch notices mounts and unmounts. It must be closed.
type Watch struct{ fd int }

// NewWatch begins to watch. If it cannot, the table counts as changed.
func NewWatch() Watch {
	fd, _ := unix.Open(File, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return Watch{fd}
}

// Changed reports whether the table has changed since NewWatch. It answers truly only once.
func (w Watch) Changed() bool {
	ready, err := unix.Poll([]unix.PollFd{{Fd: int32(w.fd), Events: unix.POLLPRI}}, 0)
	return w.fd < 0 || err != nil || ready > 0
}

// Close ends the watch.
func (w Watch) Close() { _ = unix.Close(w.fd) }
