//go:build linux

package fileop

import (
	"math/rand/v2"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/process"
)

// draft is new content that is not yet in its place. Where the system allows,
// it has no name until it is complete, so that even SIGKILL leaves nothing.
type draft struct {
	file *os.File
	dir  int
	name string // in dir
	// link gives the file a name. It is nil if the file was made with one.
	link func(name string) error
}

// newDraft starts a file in dir, with the permissions of old if there is one.
func newDraft(dir int, old *node) (*draft, error) {
	mode := uint32(0o666)
	if old != nil {
		mode = old.stat.Mode & 0o777 // Any write drops set-user-ID and set-group-ID.
	}
	d := &draft{dir: dir, name: ".airlock-" + strconv.FormatUint(rand.Uint64(), 36)}
	fd, err := d.openNameless(mode)
	if err != nil {
		fd, err = d.openNamed(mode)
	}
	if err != nil {
		return nil, err
	}
	if d.file = os.NewFile(uintptr(fd), d.name); old != nil {
		_ = unix.Fchmod(fd, mode) // It undoes the umask. Some filesystems have no modes to keep.
	}
	return d, nil
}

func (d *draft) openNameless(mode uint32) (int, error) {
	fd, err := openAt(d.dir, ".", unix.O_TMPFILE|unix.O_WRONLY, mode)
	if err != nil {
		return -1, err
	}
	for _, link := range []func(string) error{
		func(name string) error {
			return unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(fd), d.dir, name, unix.AT_SYMLINK_FOLLOW)
		},
		func(name string) error { return unix.Linkat(fd, "", d.dir, name, unix.AT_EMPTY_PATH) }, // Without /proc, from Linux 6.10.
	} {
		// A name that is taken tries the way out without using it.
		if link(".") == unix.EEXIST {
			d.link = link
			return fd, nil
		}
	}
	_ = unix.Close(fd)
	return -1, unix.EOPNOTSUPP
}

func (d *draft) openNamed(mode uint32) (int, error) {
	caught := process.CatchSignals()
	fd, err := openAt(d.dir, d.name, unix.O_CREAT|unix.O_EXCL|unix.O_WRONLY, mode)
	go func() {
		sig := (<-caught).(unix.Signal)
		d.discard()
		os.Exit(128 + int(sig))
	}()
	return fd, err
}

// commit puts the draft in place. A rename replaces a link that has appeared
// there meanwhile, and does not follow it.
func (d *draft) commit(dir int, name string) error {
	err := d.file.Sync() // Some filesystems find out only now that they are full.
	if err == nil && d.link != nil {
		err = d.link(d.name)
	}
	if err != nil {
		return err
	}
	return unix.Renameat(d.dir, d.name, dir, name)
}

// discard removes the draft's name, if it has one.
func (d *draft) discard() { _ = unix.Unlinkat(d.dir, d.name, 0) }
