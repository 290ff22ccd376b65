//go:build linux

package gate

import (
	"encoding/binary"
	"io"
	"log"
	"runtime"
	"sync"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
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

// connection carries requests from the kernel, and answers back. Git sends hundreds
// in a row, each after the answer to the last, and waking a thread costs more than
// most answers. So one reader answers them itself, and stays awake between them.
type connection struct {
	fd       int
	protocol *fuse.ProtocolServer
	readers  sync.WaitGroup
}

func newConnection(fd int, fs fuse.RawFileSystem) (*connection, error) {
	return &connection{fd: fd, protocol: fuse.NewProtocolServer(fs, &fuse.MountOptions{
		MaxWrite: maxWrite, MaxBackground: 16, ExtraCapabilities: fuse.CAP_ATOMIC_O_TRUNC, DisabledCapabilities: fuse.CAP_AUTO_INVAL_DATA | fuse.CAP_PASSTHROUGH,
		DisableXAttrs: true, DisableReadDirPlus: true, Logger: log.New(io.Discard, "", 0),
	})}, unix.SetNonblock(fd, true)
}

// serve returns once the last mount is gone, and no request is being answered.
func (c *connection) serve() {
	c.readers.Go(c.read)
	c.readers.Wait()
	hostfs.Close(c.fd)
}

// read answers requests until one is so slow that another reader has taken over.
// A change may itself wait for a request, such as the mounter's.
func (c *connection) read() {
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
		if c.answer(request[:n], answer[:]); !next.Stop() {
			return
		}
		c.readers.Done()
	}
}

func (c *connection) next(request []byte) (int, error) {
	for since := time.Now(); ; {
		n, err := unix.Read(c.fd, request)
		if err != unix.EAGAIN && err != unix.EINTR && err != unix.ENOENT { // The last is for one that was withdrawn.
			return n, err
		} else if time.Since(since) > busyWait || runtime.NumCPU() == 1 {
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(c.fd), Events: unix.POLLIN}}, -1) // The read tells what is wrong.
		}
	}
}

func (c *connection) answer(request, answer []byte) {
	n, result := c.protocol.HandleRequest([][]byte{request}, [][]byte{answer})
	if !result.Ok() { // Without an answer the command would wait for ever.
		var in fuse.InHeader
		_, _ = binary.Decode(request, binary.NativeEndian, &in) // The kernel always sends one.
		n, _ = binary.Encode(answer, binary.NativeEndian, fuse.OutHeader{Length: uint32(binary.Size(fuse.OutHeader{})), Status: -int32(result), Unique: in.Unique})
	}
	if n > 0 {
		_, _ = unix.Write(c.fd, answer[:n]) // It fails if nobody waits any more.
	}
}
