//go:build linux

// Package rename lets a command in a draft rename a folder that the host has.
// An unprivileged overlay refuses that with EXDEV, until all of the folder is in its upper layer.
//
// PID 1 has the command's own user and mounts, and no capability. It acts only
// on a draft's filesystem, and leaves every other call to the kernel.
package rename

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/supervise/notify"
	"github.com/airlock/airlock/shared/control"
)

// Renamer answers the calls that Is accepts.
type Renamer struct {
	devices []uint64
	copying sync.Mutex
}

// New returns one for the overlays at these paths, or nil if there are none.
func New(drafts []string) *Renamer {
	var devices []uint64
	for _, dir := range drafts {
		if st := new(unix.Stat_t); unix.Stat(dir, st) == nil {
			devices = append(devices, st.Dev)
		}
	}
	if devices == nil {
		return nil
	}
	return &Renamer{devices: devices}
}

// Is reports whether a call renames.
func Is(call *notify.Call) bool { return strings.HasPrefix(call.Name(), "rename") }

// entry is a name in an open folder.
type entry struct {
	dir  int
	name string
}

func (e entry) lstat() (st unix.Stat_t, _ error) {
	err := unix.Fstatat(e.dir, e.name, &st, unix.AT_SYMLINK_NOFOLLOW)
	return st, err
}

func isFolder(st unix.Stat_t) bool { return st.Mode&unix.S_IFMT == unix.S_IFDIR }

// Answer carries out a call that renames a folder within a draft.
func (r *Renamer) Answer(call *notify.Call) {
	fromDir, fromPath, toDir, toPath, flags := call.Int(0), call.Args[1], call.Int(2), call.Args[3], uint(0)
	switch call.Name() {
	case "rename":
		fromDir, fromPath, toDir, toPath = unix.AT_FDCWD, call.Args[0], unix.AT_FDCWD, call.Args[1]
	case "renameat2":
		flags = uint(uint32(call.Args[4]))
	}
	from, err := locate(call, fromDir, fromPath)
	defer control.CloseFDs(from.dir)
	if err != nil || !r.isDraftFolder(from) && flags&unix.RENAME_EXCHANGE == 0 {
		call.Continue()
		return
	}
	to, err := locate(call, toDir, toPath)
	defer control.CloseFDs(to.dir)
	if err != nil || !r.isDraftFolder(from) && !r.isDraftFolder(to) || !onOneMount(from.dir, to.dir) {
		call.Continue()
		return
	}
	errno, _ := r.rename(call, from, to, flags).(unix.Errno)
	call.Return(errno)
}

func (r *Renamer) rename(call *notify.Call, from, to entry, flags uint) error {
	try := func() error {
		if err := call.Validate(); err != nil {
			return err
		}
		return unix.Renameat2(from.dir, from.name, to.dir, to.name, flags)
	}
	if err := try(); err != unix.EXDEV {
		return err
	}
	r.copying.Lock()
	defer r.copying.Unlock()
	err := lift(from)
	if flags&unix.RENAME_EXCHANGE != 0 {
		err = cmp.Or(err, lift(to))
	}
	if err == unix.ENOSPC || err == unix.EDQUOT {
		return err
	}
	return try() // Whatever else went wrong, this says EXDEV again.
}

// locate opens the folder of a path argument, as the caller would find it.
func locate(call *notify.Call, dirFD int, address uint64) (entry, error) {
	name, err := call.ReadPath(address)
	if err != nil {
		return entry{dir: -1}, err
	}
	start := "cwd"
	if dirFD != unix.AT_FDCWD && !path.IsAbs(name) {
		start = "fd/" + strconv.Itoa(dirFD)
	}
	base, err := unix.Open(call.Proc(start), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return entry{dir: -1}, err
	}
	defer control.CloseFDs(base)
	folder, _ := path.Split(strings.TrimRight(name, "/"))
	// Here /proc/self is PID 1, whose descriptors are not the caller's to use.
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS}
	dir, err := unix.Openat2(base, cmp.Or(folder, "."), &how)
	return entry{dir, strings.TrimRight(name[len(folder):], "/")}, err
}

func (r *Renamer) isDraftFolder(e entry) bool {
	var parent unix.Stat_t
	st, err := e.lstat()
	return err == nil && isFolder(st) && unix.Fstat(e.dir, &parent) == nil && slices.Contains(r.devices, parent.Dev)
}

func onOneMount(dir, other int) bool {
	var a, b unix.Statx_t
	return unix.Statx(dir, "", unix.AT_EMPTY_PATH, unix.STATX_MNT_ID, &a) == nil &&
		unix.Statx(other, "", unix.AT_EMPTY_PATH, unix.STATX_MNT_ID, &b) == nil && a.Mnt_id == b.Mnt_id
}
