//go:build linux

package guard

import (
	"encoding/binary"
	"path"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/shared/control"
)

// creations records which watched names have been given to a new file, even
// for a moment. Only a hidden path in a writable folder needs that, so most
// runs never open an inotify descriptor.
type creations struct {
	inotify []int // at most one
	names   map[watchedName][]string
	created map[string]bool
	missed  bool // an event may have gone unrecorded
}

// watchedName is an entry in a watched folder. It leads to one or more watched paths.
type watchedName struct {
	folder int32
	name   string
}

// watch watches a path, and each of its parents that lies below root.
func (c *creations) watch(hostPath, root string) {
	if c.inotify == nil {
		fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
		if err != nil { // The user's instances are used up. Any removal then counts as a loss.
			c.missed = true
			return
		}
		c.inotify, c.names, c.created = []int{fd}, map[watchedName][]string{}, map[string]bool{}
	}
	for p := hostPath; p != root && plan.Within(p, root); p = path.Dir(p) {
		folder, err := unix.InotifyAddWatch(c.inotify[0], path.Dir(p), unix.IN_CREATE|unix.IN_MOVED_TO|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW)
		key := watchedName{int32(folder), path.Base(p)}
		c.names[key], c.missed = append(c.names[key], hostPath), c.missed || err != nil
	}
}

// read takes in the events that are waiting.
func (c *creations) read() {
	var buf [4096]byte
	// The bound is for a command that creates files as fast as they are read.
	for reads := 0; c.inotify != nil; reads++ {
		n, err := unix.Read(c.inotify[0], buf[:])
		if err != nil || reads == 1024 {
			c.missed = c.missed || err != unix.EAGAIN
			return
		}
		for events := buf[:n]; len(events) > 0; {
			folder, mask := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(events[12:])
			for _, hostPath := range c.names[watchedName{folder, unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end])}] {
				c.created[hostPath] = true
			}
			c.missed, events = c.missed || mask&unix.IN_Q_OVERFLOW != 0, events[end:]
		}
	}
}

// close does not wait for the kernel to tear the watches down, which takes
// milliseconds. It leaves the descriptor in a socket that refers only to itself,
// and since Linux 6.8 a kernel thread collects those.
func (c *creations) close() {
	if c.inotify == nil {
		return
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err == nil {
		_ = unix.Sendmsg(pair[0], []byte{0}, unix.UnixRights(c.inotify[0], pair[1]), nil, 0) // If it fails, the close below waits.
		defer control.CloseFDs(pair[1], pair[0])
	}
	control.CloseFDs(c.inotify...)
	c.inotify, c.missed = nil, true
}
