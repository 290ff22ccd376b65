//go:build linux

package control

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/fault"
)

const (
	// MaxBody bounds a message.
	MaxBody = 1 << 20
	// maxPathList bounds one that lists each protected path.
	maxPathList = 64 << 20
	// MaxFDs is the kernel's bound on the descriptors in one message.
	MaxFDs = 253

	headerSize = 5 // the body's length, then the kind
)

func (k Kind) limit() int {
	if k == KindSetup || k == KindProtect || k == KindStage || k == KindWiden || k >= KindPrivate {
		return maxPathList
	}
	return MaxBody
}

// Conn carries messages and descriptors over a Unix stream socket.
// Any goroutine may send; one at a time may receive.
type Conn struct {
	file    *os.File
	raw     syscall.RawConn
	sending sync.Mutex
}

// Packet is a received message. Its receiver owns FDs.
type Packet struct {
	Kind Kind
	FDs  []int
	body []byte
}

// Pair returns a Conn and the descriptor of its other end.
func Pair() (*Conn, int, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, -1, os.NewSyscallError("socketpair", err)
	}
	conn, err := New(fds[0])
	if err != nil {
		CloseFDs(fds[1])
		return nil, -1, err
	}
	return conn, fds[1], nil
}

// New takes ownership of the socket fd.
func New(fd int) (*Conn, error) {
	if err := unix.SetNonblock(fd, true); err != nil {
		CloseFDs(fd)
		return nil, fmt.Errorf("control descriptor %d: %w", fd, err)
	}
	file := os.NewFile(uintptr(fd), "control connection")
	raw, err := file.SyscallConn()
	return &Conn{file: file, raw: raw}, err
}

// Close also wakes a blocked Send or Receive.
func (c *Conn) Close() { _ = c.file.Close() }

// SetDeadline bounds pending and later calls; the zero time lifts the bound.
func (c *Conn) SetDeadline(t time.Time) { _ = c.file.SetDeadline(t) }

// SendWithin is Send to a peer that may have stopped reading.
func (c *Conn) SendWithin(limit time.Duration, m Message) error {
	_ = c.file.SetWriteDeadline(time.Now().Add(limit)) // If it is closed, Send says so.
	return c.Send(m)
}

// Send sends m with copies of fds.
func (c *Conn) Send(m Message, fds ...int) error {
	body := Encode(m)
	if limit := m.Kind().limit(); len(body) > limit {
		return fault.New(fault.LimitExceeded, "a control message of %d bytes is past the limit of %d MiB", len(body), limit>>20).
			WithHint("pass long arguments or variables in a file")
	}
	if len(fds) > MaxFDs {
		return fault.New(fault.LimitExceeded, "%d descriptors are past the limit of %d", len(fds), MaxFDs).
			WithHint("pass fewer descriptors")
	}
	frame := binary.LittleEndian.AppendUint32(make([]byte, 0, headerSize+len(body)), uint32(len(body)))
	frame = append(append(frame, byte(m.Kind())), body...)
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}

	c.sending.Lock()
	defer c.sending.Unlock()
	var failed error
	err := c.raw.Write(func(fd uintptr) bool {
		for len(frame) > 0 {
			var n int
			if n, failed = unix.SendmsgN(int(fd), frame, rights, nil, unix.MSG_NOSIGNAL); failed != nil {
				return failed != unix.EAGAIN
			}
			frame, rights = frame[n:], nil
		}
		return true
	})
	return cmp.Or(err, failed)
}

// SendConn sends m with a copy of another connection.
func (c *Conn) SendConn(m Message, other *Conn) (failed error) {
	err := other.raw.Control(func(fd uintptr) { failed = c.Send(m, int(fd)) })
	return errors.Join(err, failed)
}

// Fail sends err in place of the expected answer. The peer may be gone by now.
func (c *Conn) Fail(err error) error { return c.Send((*Failure)(fault.From(err))) }

// Receive returns the next message, or io.EOF once the peer has closed.
func (c *Conn) Receive() (Packet, error) {
	var header [headerSize]byte
	n, fds, err := c.receiveWithFDs(header[:])
	if err == nil {
		_, err = io.ReadFull(c.file, header[n:])
	}
	p := Packet{Kind: Kind(header[4]), FDs: fds}
	if size := binary.LittleEndian.Uint32(header[:]); err == nil && int(size) > p.Kind.limit() {
		err = errMalformed
	} else if err == nil {
		p.body = make([]byte, size)
		_, err = io.ReadFull(c.file, p.body)
	}
	if err != nil {
		CloseFDs(fds...)
		return Packet{}, err
	}
	return p, nil
}

func (c *Conn) receiveWithFDs(buf []byte) (n int, fds []int, failed error) {
	rights := make([]byte, unix.CmsgSpace(4*MaxFDs))
	var size, flags int
	if err := c.raw.Read(func(fd uintptr) bool {
		n, size, flags, _, failed = unix.Recvmsg(int(fd), buf, rights, unix.MSG_CMSG_CLOEXEC)
		return failed != unix.EAGAIN
	}); err != nil {
		return 0, nil, err
	}
	switch {
	case failed == unix.ECONNRESET, failed == nil && n == 0:
		return 0, nil, io.EOF
	case failed != nil:
		return 0, nil, os.NewSyscallError("recvmsg", failed)
	}
	if messages, _ := unix.ParseSocketControlMessage(rights[:size]); len(messages) > 0 {
		fds, failed = unix.ParseUnixRights(&messages[0])
	}
	if flags&unix.MSG_CTRUNC != 0 {
		failed = os.NewSyscallError("recvmsg", unix.EMFILE)
	}
	return n, fds, failed
}

// Expect receives m and returns its descriptors. A Failure becomes the error.
func (c *Conn) Expect(m Message) ([]int, error) {
	p, err := c.Receive()
	if err != nil {
		return nil, err
	}
	if err := p.Decode(m); err != nil {
		CloseFDs(p.FDs...)
		return nil, err
	}
	return p.FDs, nil
}

// ExpectFD is Expect for a message that comes with exactly one descriptor.
func (c *Conn) ExpectFD(m Message) (int, error) {
	fds, err := c.Expect(m)
	if err != nil {
		return -1, err
	}
	if len(fds) != 1 {
		CloseFDs(fds...)
		return -1, errMalformed
	}
	return fds[0], nil
}

// Decode fills m, which must be of the packet's kind. A Failure becomes the error.
func (p Packet) Decode(m Message) error {
	if p.Kind == m.Kind() {
		return Decode(p.body, m)
	}
	var failure Failure
	if p.Kind == KindFailure && Decode(p.body, &failure) == nil {
		return (*fault.Error)(&failure)
	}
	return errMalformed
}

// CloseFDs closes descriptors that hold no unwritten data.
func CloseFDs(fds ...int) {
	for _, fd := range fds {
		_ = unix.Close(fd)
	}
}
