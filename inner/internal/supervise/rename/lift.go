//go:build linux

package rename

import (
	"cmp"
	"math/rand/v2"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
)

// lift replaces a folder with an equal one that lies wholly in the overlay's upper layer.
func lift(folder entry) error {
	st, err := folder.lstat()
	if err != nil || !isFolder(st) {
		return err
	}
	// All that is slow or may fail comes first, while every name is still in its place.
	if err := copyUp(folder); err != nil {
		return err
	}
	aside := entry{folder.dir, ".airlock-rename-" + strconv.FormatUint(rand.Uint64(), 36)}
	if err = move(folder, aside); err != nil {
		_ = move(aside, folder) // The first error is the one to tell.
		return err
	}
	return unix.Renameat(aside.dir, aside.name, folder.dir, folder.name)
}

// copyUp has the overlay copy a tree, by setting the times that it already has.
func copyUp(e entry) error {
	st, err := e.lstat()
	if err == nil && isFolder(st) {
		err = within(e, st, func(dir int, names []string) (err error) {
			for i := 0; i < len(names) && err == nil; i++ {
				err = copyUp(entry{dir, names[i]})
			}
			return err
		})
	}
	return cmp.Or(err, setTimes(e, st))
}

func setTimes(e entry, st unix.Stat_t) error {
	return unix.UtimesNanoAt(e.dir, e.name, []unix.Timespec{st.Atim, st.Mtim}, unix.AT_SYMLINK_NOFOLLOW)
}

// move renames a tree, entry by entry where the overlay refuses a folder.
func move(from, to entry) error {
	refused := unix.Renameat2(from.dir, from.name, to.dir, to.name, unix.RENAME_NOREPLACE)
	if refused != unix.EXDEV && refused != unix.EEXIST && refused != unix.EACCES {
		return refused
	}
	st, err := from.lstat()
	if err != nil || !isFolder(st) {
		return cmp.Or(err, refused)
	} else if err := unix.Mkdirat(to.dir, to.name, 0o700); err != nil && err != unix.EEXIST {
		return err
	}
	target, err := openFolder(to, unix.O_RDONLY)
	if err != nil {
		return err
	}
	defer control.CloseFDs(target)
	if err := within(from, st, func(dir int, names []string) (err error) {
		for i := 0; i < len(names) && err == nil; i++ {
			err = move(entry{dir, names[i]}, entry{target, names[i]})
		}
		return err
	}); err != nil {
		return err
	}
	return cmp.Or(unix.Fchmod(target, st.Mode&0o7777), setTimes(to, st), unix.Unlinkat(from.dir, from.name, unix.AT_REMOVEDIR))
}

func openFolder(e entry, flags int) (int, error) {
	return unix.Openat2(e.dir, e.name, &unix.OpenHow{
		Flags: uint64(flags | unix.O_DIRECTORY | unix.O_CLOEXEC), Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_NO_XDEV,
	})
}

// within lists a folder for act, and keeps it open to its owner meanwhile: a rename needs no such rights.
func within(e entry, st unix.Stat_t, act func(dir int, names []string) error) error {
	held, err := openFolder(e, unix.O_PATH)
	if err != nil {
		return err
	}
	defer control.CloseFDs(held)
	if name, mode := "/proc/self/fd/"+strconv.Itoa(held), st.Mode&0o7777; mode&0o700 != 0o700 {
		if err := unix.Chmod(name, mode|0o700); err != nil {
			return err
		}
		defer func() { _ = unix.Chmod(name, mode) }() // It has just worked.
	}
	fd, err := openFolder(entry{held, "."}, unix.O_RDONLY)
	if err != nil {
		return err
	}
	dir := os.NewFile(uintptr(fd), e.name)
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	if err != nil {
		return err
	}
	return act(fd, names)
}
