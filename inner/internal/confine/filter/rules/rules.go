//go:build linux

// Package rules says what the seccomp filters do, and assembles them into
// ../pieces_generated.go. No binary links it: its library's tables would slow every start.
package rules

import (
	"slices"
	"strings"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"golang.org/x/sys/unix"
)

const (
	refuse  = seccomp.ActionErrno | seccomp.Action(unix.EPERM)
	missing = seccomp.ActionErrno | seccomp.Action(unix.ENOSYS)
	busy    = seccomp.ActionErrno | seccomp.Action(unix.EBUSY)
	succeed = seccomp.ActionErrno // errno zero: the call is skipped and reports success
	notify  = seccomp.ActionUserNotify

	newNamespace = unix.CLONE_NEWNS | unix.CLONE_NEWCGROUP | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC |
		unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET

	socketFlags = unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK
)

// piece is a run of rules, of which package filter joins some into a program.
type piece struct {
	name  string
	rules []rule
}

func pieces() []piece {
	// Listing the good types also catches SOCK_RAW, which means datagram here.
	connectionless := isNot(1, unix.SOCK_STREAM, unix.SOCK_SEQPACKET).ignoring(socketFlags)
	return []piece{
		{"main", slices.Concat(mainRules(), subvolumeRules())},
		{"refuseDatagramPairs", []rule{when(refuse, "socketpair", connectionless)}},
		{"refuseUnixDatagrams", []rule{when(refuse, "socket", is(0, unix.AF_UNIX), connectionless)}},
		{"refuseUnixSockets", []rule{when(refuse, "socket", is(0, unix.AF_UNIX))}},

		{"listener", []rule{
			// A newer listener would get the calls first. The kernel forbids one only
			// while PID 1's is open, and that closes a moment before the commands die.
			when(busy, "seccomp", anyBit(1, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)),
			// Until it executes, a child of PID 1 has a copy of the listener to take.
			always(refuse, "pidfd_getfd"),
		}},
		{"notifyWatched", []rule{always(notify, Watched()...)}},
		{"notifyUnixSockets", []rule{when(notify, "socket", is(0, unix.AF_UNIX))}},
		{"notifyConnect", []rule{always(notify, "connect")}},
		{"notifyListen", []rule{always(notify, "listen")}},
		{"notifyRenames", []rule{always(notify, "rename", "renameat", "renameat2")}},
		{"keepDumpable", []rule{when(succeed, "prctl", is(0, unix.PR_SET_DUMPABLE), is(1, 0))}},
	}
}

// Watched names the calls that --explain needs to see.
func Watched() []string {
	return strings.Fields(`bind chmod chown connect creat fchmodat fchmodat2 fchownat link linkat mkdir mkdirat mknod mknodat
		open openat openat2 rename renameat renameat2 rmdir setxattr symlink symlinkat truncate unlink unlinkat utimensat`)
}

// mainRules lists what is always refused. All else is allowed.
func mainRules() []rule {
	return []rule{
		// io_uring makes sockets and connections that no filter sees.
		always(refuse, "io_uring_setup", "io_uring_enter", "io_uring_register"),

		// clone3 keeps its flags in memory; without it, libc falls back to clone.
		always(missing, "clone3"),
		when(refuse, "clone", anyBit(0, newNamespace)),
		when(refuse, "unshare", anyBit(0, newNamespace|unix.CLONE_NEWTIME)),
		always(refuse, "setns", "mount", "umount2", "pivot_root", "mount_setattr", "move_mount",
			"open_tree", "open_tree_attr", "fsopen", "fsconfig", "fsmount", "fspick", "open_by_handle_at"),

		// Kernel facilities that are not namespaced.
		always(refuse, "add_key", "request_key", "keyctl", "bpf", "perf_event_open", "userfaultfd", "syslog",
			"init_module", "finit_module", "delete_module", "kexec_load", "kexec_file_load", "iopl", "ioperm"),

		// These inject input into a terminal.
		when(refuse, "ioctl", is(1, unix.TIOCSTI, unix.TIOCLINUX)),

		when(refuse, "socket", isNot(0, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK, unix.AF_UNIX)),
		when(refuse, "socket", is(0, unix.AF_NETLINK), isNot(2, unix.NETLINK_ROUTE)),
		when(refuse, "socketpair", isNot(0, unix.AF_UNIX)),
	}
}

// The type bytes of the filesystems' ioctl numbers.
const (
	btrfsType    = 0x94
	bcachefsType = 0xbc
)

// harmlessBtrfs reach no further than the files that they are given.
// Some began in btrfs and now serve every filesystem.
var harmlessBtrfs = []uint32{
	unix.FICLONE,
	unix.FICLONERANGE,
	unix.FIDEDUPERANGE,
	0x81009431, // FS_IOC_GETFSLABEL
	0x00009408, // BTRFS_IOC_SYNC
	0x5000940e, // BTRFS_IOC_SUBVOL_CREATE
	0x50009418, // BTRFS_IOC_SUBVOL_CREATE_V2
	0x80089419, // BTRFS_IOC_SUBVOL_GETFLAGS
	0x81f8943c, // BTRFS_IOC_GET_SUBVOL_INFO
	0xd0009412, // BTRFS_IOC_INO_LOOKUP, which without a capability gives only the subvolume's id
	0xc0109414, // BTRFS_IOC_SPACE_INFO
	0x8400941f, // BTRFS_IOC_FS_INFO
	0xd000941e, // BTRFS_IOC_DEV_INFO
	0x80189439, // BTRFS_IOC_GET_FEATURES
}

// subvolumeRules refuse the ioctls that work on whole subvolumes, beneath the
// mounts: a snapshot of the home shows its hidden files, and a subvolume can be
// listed or destroyed by its id. Both filesystems keep adding such calls, so
// the harmless ones are listed.
func subvolumeRules() []rule {
	return []rule{
		when(refuse, "ioctl", append(ioctlType(btrfsType), isNot(1, harmlessBtrfs...))...),
		when(refuse, "ioctl", ioctlType(bcachefsType)...),
	}
}

// ioctlType tests the type byte bit by bit, since the assembler cannot mask.
func ioctlType(kind uint32) []test {
	const shift, mask = 8, 0xff00
	tests := []test{noBit(1, mask&^(kind<<shift))}
	for bits := kind << shift; bits != 0; bits &= bits - 1 {
		tests = append(tests, anyBit(1, bits&-bits))
	}
	return tests
}
