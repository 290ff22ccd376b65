//go:build linux

package named

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
)

// The state is hidden from sandboxes, but not from one that was started with
// another HOME. So a client also shows a descriptor of its PID namespace, which
// must be the server's own. No process in a sandbox can get hold of that one.
const ownNamespace = "/proc/self/ns/pid"

func openPIDNamespace() (int, error) {
	fd, err := unix.Open(ownNamespace, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return fd, os.NewSyscallError("open "+ownNamespace, err)
}

func isOwnPIDNamespace(fd int) bool {
	var own unix.Stat_t
	shown, err := hostfs.Fstat(fd)
	return err == nil && unix.Stat(ownNamespace, &own) == nil && shown.ID.Device == own.Dev && shown.ID.Inode == own.Ino
}

func sameUser(socket int) bool {
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	return err == nil && int(peer.Uid) == os.Geteuid()
}
