//go:build linux

package job

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// maxBuffered is the most that a pipe holds. It bounds the last round of
// copying, which a process that the command left behind could keep going.
const maxBuffered = 1 << 20

type buffer [64 << 10]byte

// buffers would otherwise be half of all that a short command allocates.
var buffers sync.Pool

// copier copies a command's output.
type copier struct {
	to   io.Writer
	from *os.File
	drop bool      // a blocked write can be left behind, as one to the caller's file or terminal can
	last chan bool // after each flush: whether that was the last
	done chan struct{}

	leftover int
	failure  error
}

func startCopier(to io.Writer, from *os.File, drop bool) *copier {
	c := &copier{to: to, from: from, drop: drop, last: make(chan bool), done: make(chan struct{}), leftover: -1}
	go c.run()
	return c
}

func (c *copier) run() {
	defer close(c.done)
	defer func() { _ = c.from.Close() }() // The writer then gets SIGPIPE, as on the host.
	pooled, _ := buffers.Get().(*buffer)
	if pooled == nil {
		pooled = new(buffer)
	}
	defer buffers.Put(pooled)
	buf := pooled[:]
	for {
		n, err := c.from.Read(buf)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			more := false
			if raw, err := c.from.SyscallConn(); err == nil && c.from.SetReadDeadline(time.Time{}) == nil {
				_ = raw.Control(func(fd uintptr) { more = c.flush(int(fd), buf) })
			}
			if !more {
				return
			}
		} else if err != nil || !c.write(buf[:n]) {
			return
		}
	}
}

// flush copies what is waiting, and reports whether to go on. The last one
// keeps the stream if it has not ended.
func (c *copier) flush(fd int, buf []byte) bool {
	for copied := 0; copied <= maxBuffered; {
		n, err := unix.Read(fd, buf)
		if err == unix.EAGAIN {
			break
		}
		if n <= 0 || !c.write(buf[:n]) {
			return false
		}
		copied += n
	}
	if last, wanted := <-c.last; !last {
		return wanted
	}
	c.leftover, _ = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
	return false
}

func (c *copier) write(data []byte) bool {
	_, err := c.to.Write(data)
	if !errors.Is(err, unix.EPIPE) {
		c.failure = err
	}
	return err == nil
}

// catchUp waits until all that has been written so far is copied, and reports
// false if giveUp came first.
func (c *copier) catchUp(last bool, giveUp <-chan struct{}) bool {
	_ = c.from.SetReadDeadline(time.Unix(1, 0)) // It fails only if the stream has ended.
	select {
	case c.last <- last:
	case <-c.done:
	case <-giveUp:
		return false
	}
	return true
}

var errUnread = errors.New("the rest of the command's output was dropped, since nothing was reading it")

// finish is called once the command has ended. It returns the stream's
// descriptor if others can still write to it, and else -1.
func (c *copier) finish(giveUp <-chan struct{}) (int, error) {
	if !c.drop {
		giveUp = nil // The caller may use its Writer again as soon as Wait returns.
	}
	if !c.catchUp(true, giveUp) {
		// If its write ever returns, it ends.
		close(c.last)
		go func() { _ = c.from.Close() }() // Close waits for a flush in progress.
		return -1, errUnread
	}
	<-c.done
	return c.leftover, c.failure
}
