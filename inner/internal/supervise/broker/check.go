//go:build linux

package broker

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/supervise/notify"
	"github.com/airlock/airlock/shared/control"
)

// check returns the address that is safe to connect to in place of the one that
// the caller gave. For a path, that names the descriptor returned with it.
func (b *Broker) check(call *notify.Call, socket int, unsafeAddress notify.Address) (_ notify.Address, file int, err error) {
	name, abstract, ok := unsafeAddress.Unix()
	kind, err := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_TYPE)
	switch {
	case !ok || err != nil:
		return nil, -1, unix.EINVAL
	case abstract && b.listeners.haveName(name, kind):
		return unsafeAddress, -1, nil
	case abstract:
		return nil, -1, unix.ECONNREFUSED // As in a network namespace of its own.
	}

	if file, err = unix.Open(asCaller(call, name), unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
		return nil, -1, err
	}
	address := notify.UnixAddress("/proc/self/fd/" + strconv.Itoa(file))
	if err := b.checkFile(file, address); err != nil {
		control.CloseFDs(file)
		return nil, -1, err
	}
	return address, file, nil
}

// asCaller returns the path by which PID 1 reaches what the caller means.
// Both have the same root, since no command can change its own.
func asCaller(call *notify.Call, path string) string {
	if !strings.HasPrefix(path, "/") {
		return call.Proc("cwd/" + path)
	}
	if rest, ok := strings.CutPrefix(path, "/dev/fd/"); ok {
		return call.Proc("fd/" + rest)
	}
	for _, self := range []string{"/proc/self/", "/proc/thread-self/"} {
		if rest, ok := strings.CutPrefix(path, self); ok {
			return call.Proc(rest)
		}
	}
	return path
}

// checkFile allows or refuses an open socket file, and fails as connect itself would.
func (b *Broker) checkFile(file int, address notify.Address) error {
	var st unix.Stat_t
	var fs unix.Statfs_t
	if err := unix.Fstat(file, &st); err != nil {
		return err
	}
	if b.granted[fileID{st.Dev, st.Ino}] {
		return nil
	}
	if err := unix.Fstatfs(file, &fs); err != nil {
		return err
	}
	if fs.Flags&unix.ST_RDONLY != 0 && st.Mode&unix.S_IFMT == unix.S_IFSOCK {
		return unix.EACCES // Nothing inside could have bound it.
	}
	if b.listeners.haveFile(file, &st) {
		return nil
	}
	return b.refusalErrno(file, &st, address)
}

// refusalErrno picks the errno for a file at which nothing inside listens. Servers
// rely on ECONNREFUSED to clear a stale socket away, and clients to try again.
func (b *Broker) refusalErrno(file int, st *unix.Stat_t, address notify.Address) error {
	// A datagram socket learns whether anything is bound there, and no listener notices.
	b.probing.Lock()
	err := rawConnect(b.probe, address)
	b.probing.Unlock()
	if err == unix.ECONNREFUSED || b.listeners.aboutToListen(file, st) {
		return unix.ECONNREFUSED
	}
	return unix.EACCES
}
