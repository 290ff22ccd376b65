//go:build linux

package guard

import (
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
)

// isOpenForWriting asks for a read lease, which the kernel refuses while there is a writer.
// It cannot tell for another user's file, or where there are no leases.
func isOpenForWriting(name string) bool {
	fd, err := hostfs.Open(name, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return false
	}
	defer hostfs.Close(fd)
	if _, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK); err == nil {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK) // Else the close ends it.
		return false
	}
	return err == unix.EAGAIN && !onNetwork(fd)
}

// onNetwork is true where a lease is also refused for want of one from the server.
func onNetwork(fd int) bool {
	var fs unix.Statfs_t
	return unix.Fstatfs(fd, &fs) == nil &&
		slices.Contains([]uint32{unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC}, uint32(fs.Type))
}

// hostIsWriting reports whether a process in this PID namespace, which no command is, has a file open for writing.
func hostIsWriting(file *unix.Stat_t) bool {
	own, err := os.Readlink("/proc/self/ns/pid")
	processes, _ := filepath.Glob("/proc/[0-9]*") // The pattern is valid.
	return err == nil && slices.ContainsFunc(processes, func(process string) bool {
		if namespace, _ := os.Readlink(process + "/ns/pid"); namespace != own {
			return false
		}
		open, _ := filepath.Glob(process + "/fd/*")
		return slices.ContainsFunc(open, func(fd string) bool {
			var link unix.Stat_t    // Its mode is that of the descriptor.
			var target unix.Statx_t // Without a sync, no dead server can hold this up.
			return unix.Lstat(fd, &link) == nil && link.Mode&unix.S_IWUSR != 0 &&
				unix.Statx(unix.AT_FDCWD, fd, unix.AT_STATX_DONT_SYNC, unix.STATX_INO, &target) == nil &&
				target.Ino == file.Ino && unix.Mkdev(target.Dev_major, target.Dev_minor) == file.Dev
		})
	})
}
