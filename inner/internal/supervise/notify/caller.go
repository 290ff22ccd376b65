//go:build linux

package notify

import (
	"bytes"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
)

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
		pidfd, err = unix.PidfdOpen(int(c.Status().Number("Tgid", 10)), 0)
	}
	if err != nil {
		return -1, err
	}
	defer control.CloseFDs(pidfd)
	return unix.PidfdGetfd(pidfd, fd, 0)
}

// Status is the text of /proc/PID/status.
type Status string

// Status returns the calling thread's, which is empty once it is gone.
func (c *Call) Status() Status {
	text, _ := os.ReadFile(c.Proc("status"))
	return Status(text)
}

// Number returns a field, or zero.
func (s Status) Number(field string, base int) uint64 {
	_, rest, _ := strings.Cut(string(s), "\n"+field+":\t")
	text, _, _ := strings.Cut(rest, "\n")
	n, _ := strconv.ParseUint(text, base, 64)
	return n
}
