//go:build linux

package broker

import (
	"encoding/binary"
	"math"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// From linux/unix_diag.h and net/tcp_states.h.
const (
	showName    = 1
	showFile    = 2
	attrName    = 0
	attrFile    = 1
	stateIdle   = 7  // TCP_CLOSE
	stateListen = 10 // TCP_LISTEN
	messageSize = 16 // struct unix_diag_msg
)

// socketID names a socket. Its cookie, unlike its inode, is never used again.
type socketID struct {
	inode  uint32
	cookie uint64
}

// binding is where a socket is bound.
type binding struct {
	name          string
	device, inode uint32 // of its file; zero for an abstract name
	kind          int    // such as SOCK_STREAM
	listening     bool
}

// diag asks the kernel about the Unix sockets of this network namespace.
type diag struct {
	fd  int
	buf []byte
}

// request is a netlink header and a struct unix_diag_req.
type request struct {
	header unix.NlMsghdr
	family uint8
	_      [3]uint8
	states uint32
	inode  uint32
	show   uint32
	cookie [2]uint32
}

func identify(socket int) (socketID, error) {
	var st unix.Stat_t
	if err := unix.Fstat(socket, &st); err != nil {
		return socketID{}, err
	}
	cookie, err := unix.GetsockoptUint64(socket, unix.SOL_SOCKET, unix.SO_COOKIE)
	return socketID{uint32(st.Ino), cookie}, err
}

// open opens d, and proves on a sample socket that the kernel answers.
func (d *diag) open(sample int) (err error) {
	if d.fd, err = unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG); err != nil {
		return err
	}
	d.buf = make([]byte, 32<<10)
	id, err := identify(sample)
	if _, alive := d.lookup(id); err == nil && !alive {
		return unix.ENOENT
	}
	return err
}

// lookup returns where a socket is bound, if it is alive.
func (d *diag) lookup(id socketID) (binding, bool) {
	found := d.ask(0, request{states: math.MaxUint32, inode: id.inode, cookie: [2]uint32{uint32(id.cookie), uint32(id.cookie >> 32)}})
	if len(found) != 1 {
		return binding{}, false
	}
	return found[0], true
}

// idle returns the bindings of sockets that neither listen nor are connected.
func (d *diag) idle() []binding { return d.ask(unix.NLM_F_DUMP, request{states: 1 << stateIdle}) }

func (d *diag) ask(flags uint16, r request) (found []binding) {
	const size = unsafe.Sizeof(r)
	r.header = unix.NlMsghdr{Len: uint32(size), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST | flags}
	r.family, r.show = unix.AF_UNIX, showName|showFile
	if _, err := unix.Write(d.fd, (*[size]byte)(unsafe.Pointer(&r))[:]); err != nil {
		return nil
	}
	// The kernel queues each part of its answer before the last call returns.
	// Reading to the end leaves nothing that a later question could mistake.
	for {
		n, _, err := unix.Recvfrom(d.fd, d.buf, unix.MSG_DONTWAIT)
		if err != nil {
			return found
		}
		messages, _ := syscall.ParseNetlinkMessage(d.buf[:n])
		for _, m := range messages {
			if m.Header.Type == unix.SOCK_DIAG_BY_FAMILY && len(m.Data) >= messageSize {
				found = append(found, parseBinding(m.Data))
			}
		}
	}
}

func parseBinding(message []byte) binding {
	b := binding{kind: int(message[1]), listening: message[2] == stateListen}
	attrs, order := message[messageSize:], binary.NativeEndian
	for len(attrs) >= unix.SizeofNlAttr {
		size, kind := int(order.Uint16(attrs)), order.Uint16(attrs[2:])
		if size < unix.SizeofNlAttr || size > len(attrs) {
			break
		}
		switch value := attrs[unix.SizeofNlAttr:size]; {
		case kind == attrName:
			b.name = string(value)
		case kind == attrFile && len(value) == 8:
			b.inode, b.device = order.Uint32(value), order.Uint32(value[4:])
		}
		attrs = attrs[min((size+3)&^3, len(attrs)):]
	}
	return b
}
