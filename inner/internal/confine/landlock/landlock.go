//go:build linux

// Package landlock restricts writes a second time, in case a mount fails to,
// and keeps signals and Unix sockets within the sandbox.
//
// It makes the three system calls itself because it must confine exactly one
// thread: PID 1's other threads stay outside its domain, which is what lets
// them signal and serve the commands within it.
package landlock

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
)

// The versions of the kernel interface that brought what is used here.
const (
	abiRefer      = 2
	abiTruncate   = 3
	abiScopes     = 6
	abiAllThreads = 8
	// ABISockets can tell sockets that were bound inside from the host's.
	ABISockets = 9
)

// allThreads is LANDLOCK_RESTRICT_SELF_TSYNC.
const allThreads = 1 << 3

const folderRights = unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
	unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG |
	unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK |
	unix.LANDLOCK_ACCESS_FS_MAKE_SYM | unix.LANDLOCK_ACCESS_FS_REFER

// Rules is what stays allowed.
type Rules struct {
	Writable     []string // writes work at and beneath these
	Inherited    []int    // those open for writing may be reopened, as /dev/stdout does
	UnixSockets  control.SocketMode
	AllowSockets []string
	MayWiden     bool // other threads may come to be confined too, with more to write to
}

// ABI returns the kernel's Landlock version, or zero if it is of no use.
// Version 1 is not: it forbids every rename and link between two folders.
func ABI() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 || version < abiRefer {
		return 0
	}
	return int(version)
}

// Restrict confines the calling thread and all that it starts, using what the
// given version offers. Under version zero there is nothing to do.
// It returns the ruleset if the rules may widen, and else nil.
func Restrict(abi int, rules Rules) (*Ruleset, error) {
	if abi == 0 {
		return nil, nil
	}
	r := &Ruleset{fileRights: unix.LANDLOCK_ACCESS_FS_WRITE_FILE}
	if abi >= abiTruncate {
		r.fileRights |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	attr, sockets := isolation(abi, rules)
	if rules.MayWiden && abi >= abiAllThreads {
		if err := isolateProcess(attr, sockets); err != nil {
			return nil, err
		}
		attr, sockets = unix.LandlockRulesetAttr{}, nil
	}
	attr.Handled_access_fs |= r.fileRights | folderRights
	if err := r.create(attr, sockets); err != nil {
		return nil, err
	}
	for _, path := range rules.Writable {
		if err := r.allowPath(path, r.fileRights, folderRights); err != nil {
			return nil, err
		}
	}
	for _, fd := range rules.Inherited {
		if err := r.allowReopening(fd); err != nil {
			return nil, err
		}
	}
	if rules.MayWiden {
		return r, r.Enforce()
	}
	defer control.CloseFDs(r.fd)
	return nil, r.Enforce()
}

// isolation returns the part of a ruleset that keeps signals and Unix sockets within its domain, and the exceptions.
func isolation(abi int, rules Rules) (attr unix.LandlockRulesetAttr, sockets []string) {
	if abi >= abiScopes {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
		if rules.UnixSockets != control.SocketsAny {
			attr.Scoped |= unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
		}
	}
	if rules.UnixSockets == control.SocketsPrivate {
		attr.Handled_access_fs, sockets = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX, rules.AllowSockets
	}
	return attr, sockets
}

// isolateProcess makes that part a domain of its own, around every thread. The
// commands before a grant and those after it can then reach each other's servers.
func isolateProcess(attr unix.LandlockRulesetAttr, sockets []string) error {
	var r Ruleset
	attr.Handled_access_fs |= unix.LANDLOCK_ACCESS_FS_REFER // Each domain forbids it unless it has a rule.
	if err := r.create(attr, sockets); err != nil {
		return err
	}
	defer control.CloseFDs(r.fd)
	if err := r.allowPath("/", 0, unix.LANDLOCK_ACCESS_FS_REFER); err != nil {
		return err
	}
	return r.enforce(allThreads)
}

// Ruleset is the rules that a thread was confined with. Adding to it changes no domain that exists.
type Ruleset struct {
	fd         int
	fileRights uint64
	scopes     uint64
}

func (r *Ruleset) create(attr unix.LandlockRulesetAttr, sockets []string) error {
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return fmt.Errorf("cannot create the Landlock ruleset: %w", errno)
	}
	r.fd, r.scopes = int(fd), attr.Scoped
	for _, path := range sockets {
		if err := r.allowPath(path, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX, 0); err != nil {
			return err
		}
	}
	return nil
}

// Enforce confines the calling thread and all that it starts.
func (r *Ruleset) Enforce() error { return r.enforce(0) }

func (r *Ruleset) enforce(flags uintptr) error {
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, uintptr(r.fd), flags, 0); errno != 0 {
		return fmt.Errorf("cannot enforce the Landlock ruleset: %w", errno)
	}
	return nil
}

// ScopesSignals reports whether each thread that enforces r is kept from signalling another's commands.
func (r *Ruleset) ScopesSignals() bool { return r.scopes&unix.LANDLOCK_SCOPE_SIGNAL != 0 }

// AllowWrites adds a writable mount. Commands are running, and may have put a symlink on the way to it.
func (r *Ruleset) AllowWrites(path string) error {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err == nil {
		defer control.CloseFDs(fd)
		err = r.allowObject(fd, r.fileRights, folderRights)
	}
	return ruleFailed(path, err)
}

func (r *Ruleset) allowPath(path string, rights, ifFolder uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err == nil {
		defer control.CloseFDs(fd)
		err = r.allowObject(fd, rights, ifFolder)
	}
	return ruleFailed(path, err)
}

func ruleFailed(path string, err error) error {
	if err != nil {
		return fmt.Errorf("cannot add the Landlock rule for %s: %w", path, err)
	}
	return nil
}

func (r *Ruleset) allowObject(fd int, rights, ifFolder uint64) error {
	var st unix.Stat_t
	if unix.Fstat(fd, &st) == nil && st.Mode&unix.S_IFMT == unix.S_IFDIR {
		rights |= ifFolder
	}
	return r.allow(fd, rights)
}

func (r *Ruleset) allowReopening(fd int) error {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err == nil && flags&unix.O_ACCMODE != unix.O_RDONLY {
		err = r.allow(fd, r.fileRights)
	}
	// EBADFD is a pipe or a socket, which Landlock does not govern.
	if err != nil && err != unix.EBADFD {
		return fmt.Errorf("cannot add the Landlock rule for descriptor %d: %w", fd, err)
	}
	return nil
}

func (r *Ruleset) allow(fd int, rights uint64) error {
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(r.fd), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
