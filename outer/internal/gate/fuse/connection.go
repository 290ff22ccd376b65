//go:build linux

package fuse

import (
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
)

const (
	maxWrite = 256 << 10
	// slowRequest is how long one request may hold up the others.
	slowRequest = 5 * time.Millisecond
	// busyWait is how long the reader looks for another request before it sleeps.
	busyWait = 30 * time.Microsecond
)

// message has room for the most data, and its headers.
type message [maxWrite + 4096]byte

var messages = sync.Pool{New: func() any { return new(message) }}

// Connection carries requests from the kernel, and answers back. Git sends hundreds
// in a row, each after the answer to the last, and waking a thread costs more than
// most answers. So one reader answers them itself, and stays awake between them.
type Connection struct {
	fd      int
	fs      FileSystem
	readers sync.WaitGroup
}

// NewConnection takes a descriptor of /dev/fuse that has been mounted.
func NewConnection(fd int, fs FileSystem) (*Connection, error) {
	return &Connection{fd: fd, fs: fs}, unix.SetNonblock(fd, true)
}

// Serve returns once the last mount is gone, and no request is being answered. It closes the descriptor.
func (c *Connection) Serve() {
	c.readers.Go(c.read)
	c.readers.Wait()
	hostfs.Close(c.fd)
}

// read answers requests until one is so slow that another reader has taken over.
// A change may itself wait for a request, such as the mounter's.
func (c *Connection) read() {
	request, answer := messages.Get().(*message), messages.Get().(*message)
	defer messages.Put(request)
	defer messages.Put(answer)
	for {
		n, err := c.next(request[:])
		if err != nil {
			return
		}
		c.readers.Add(1)
		next := time.AfterFunc(slowRequest, func() {
			defer c.readers.Done()
			c.read()
		})
		if reply := respond(c.fs, request[:n], answer); reply != nil {
			_, _ = unix.Write(c.fd, reply) // It fails if nobody waits any more.
		}
		if !next.Stop() {
			return
		}
		c.readers.Done()
	}
}

func (c *Connection) next(request []byte) (int, error) {
	for since := time.Now(); ; {
		n, err := unix.Read(c.fd, request)
		if err != unix.EAGAIN && err != unix.EINTR && err != unix.ENOENT { // The last is for one that was withdrawn.
			return n, err
		} else if time.Since(since) > busyWait || runtime.NumCPU() == 1 {
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(c.fd), Events: unix.POLLIN}}, -1) // The read tells what is wrong.
		}
	}
}
