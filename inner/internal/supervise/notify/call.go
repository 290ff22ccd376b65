//go:build linux

package notify

import (
	"bytes"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/confine/filter"
	"github.com/airlock/airlock/inner/internal/process"
	"github.com/airlock/airlock/shared/control"
)

// Call is a system call that waits for an answer.
type Call struct {
	notification
	listener *Listener
}

// notification is the kernel's struct seccomp_notif.
type notification struct {
	id     uint64
	thread uint32
	_      uint32
	Number int32
	_      uint32
	_      uint64
	Args   [6]uint64
}

// response is the kernel's struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

// Name is the system call's name.
func (c *Call) Name() string { return filter.CallName(c.Number) }

// Thread is the id of the calling thread.
func (c *Call) Thread() int { return int(c.thread) }

// Int returns an argument as the kernel reads an int.
func (c *Call) Int(arg int) int { return int(int32(c.Args[arg])) }

// WaitKillable reports whether the caller waits for the answer through signals.
func (c *Call) WaitKillable() bool { return c.listener.installed.WaitKillable }

// Validate returns nil only if the caller still waits. Then all that was learned
// through its thread id until now was about it, not about a thread that reused the id.
func (c *Call) Validate() error {
	if errno := c.listener.retry(c.listener.idValid, unsafe.Pointer(&c.id)); errno != 0 {
		return errno
	}
	return nil
}

// Return ends the call with errno, or with success for zero.
func (c *Call) Return(errno unix.Errno) { c.send(response{errno: -int32(errno)}) }

// Continue lets the kernel carry the call out. The caller can change what the
// arguments point to meanwhile, so this must never follow a check that enforces.
func (c *Call) Continue() { c.send(response{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}) }

func (c *Call) send(r response) {
	r.id = c.id
	_ = c.listener.retry(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r)) // It fails only if nobody waits.
}

// pidfdThread is PIDFD_THREAD, from Linux 6.9.
const pidfdThread = unix.O_EXCL

// Proc returns the path of name in the calling thread's folder under /proc.
func (c *Call) Proc(name string) string { return "/proc/" + strconv.Itoa(c.Thread()) + "/" + name }

// Read fills buf from the caller's memory.
func (c *Call) Read(address uint64, buf []byte) error {
	if len(buf) == 0 {
		return nil
	}
	local := unix.Iovec{Base: &buf[0]}
	local.SetLen(len(buf))
	n, err := unix.ProcessVMReadv(c.Thread(), []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(address), Len: len(buf)}}, 0)
	if err == nil && n < len(buf) {
		return unix.EFAULT
	}
	return err
}

// ReadPath copies a C string from the caller's memory.
func (c *Call) ReadPath(address uint64) (string, error) {
	const chunk = 256 // Divides a page, so that no read runs into one that is not mapped.
	var path []byte
	var buf [chunk]byte
	for len(path) < unix.PathMax {
		part := buf[:chunk-address%chunk]
		if err := c.Read(address, part); err != nil {
			return "", err
		}
		if end := bytes.IndexByte(part, 0); end >= 0 {
			return string(append(path, part[:end]...)), nil
		}
		path, address = append(path, part...), address+uint64(len(part))
	}
	return "", unix.ENAMETOOLONG
}

// ReadAddress copies the socket address that connect or bind was given.
func (c *Call) ReadAddress() (Address, error) {
	const longest = 128 // struct sockaddr_storage
	size := c.Int(2)
	if size < 0 || size > longest {
		return nil, unix.EINVAL
	}
	address := make(Address, size)
	return address, c.Read(c.Args[1], address)
}

// Descriptor returns a duplicate of one of the caller's descriptors.
func (c *Call) Descriptor(fd int) (int, error) {
	pidfd, err := unix.PidfdOpen(c.Thread(), pidfdThread)
	if err == unix.EINVAL {
		pidfd, err = unix.PidfdOpen(c.Thread(), 0)
	}
	if err == unix.EINVAL || err == unix.ENOENT { // Not its process's first thread.
		pidfd, err = unix.PidfdOpen(int(process.StatusOf(c.Thread()).Number("Tgid", 10)), 0)
	}
	if err != nil {
		return -1, err
	}
	defer control.CloseFDs(pidfd)
	return unix.PidfdGetfd(pidfd, fd, 0)
}
