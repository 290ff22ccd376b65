//go:build linux

package glob

import (
	"encoding/binary"
	"errors"
	"os"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// place is a name in a folder. Only matches have their whole path spelled out.
type place struct {
	parent *folder // nil for the root
	name   string
}

func (p place) path() string { return string(p.appendPath(nil)) }

func (p place) appendPath(path []byte) []byte {
	if p.parent != nil && p.parent.parent != nil {
		path = p.parent.appendPath(path)
	}
	return append(append(path, '/'), p.name...)
}

// folder is one folder that the walk enters.
type folder struct {
	place
	pathSize int
	state    state
	entries  int // how many it holds; zero if it was not listed

	fd    int
	users atomic.Int32 // its own visit, and subfolders that have yet to be opened
}

// open opens f through its parent's descriptor and never through a link, so
// that swapping a folder for a link cannot lead the walk elsewhere.
// It reports whether the folder may be listed.
func (f *folder) open() (readable bool, err error) {
	at, name := unix.AT_FDCWD, "/"
	if f.parent != nil {
		at, name = f.parent.fd, f.name
	}
	openWith := func(mode int) error {
		return retry(func() (err error) {
			f.fd, err = unix.Openat(at, name, mode|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
			return err
		})
	}
	if err = openWith(unix.O_RDONLY); denied(err) {
		return false, openWith(unix.O_PATH)
	}
	return true, err
}

func (f *folder) release() {
	if f != nil && f.users.Add(-1) == 0 {
		_ = unix.Close(f.fd) // Nothing was written.
	}
}

// typeOf returns the DT_ type of an entry, without following it.
func (f *folder) typeOf(name string) (uint8, error) {
	var stat unix.Stat_t
	err := retry(func() error { return unix.Fstatat(f.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) })
	return uint8(stat.Mode & unix.S_IFMT >> 12), err
}

// foreign reports whether f is sure to be someone else's, whose mode a sandbox cannot change.
func (f *folder) foreign() bool {
	var stat unix.Stat_t
	if err := unix.Fstat(f.fd, &stat); err != nil {
		return denied(err) // FUSE refuses even this to all but the mount's owner.
	}
	return int(stat.Uid) != os.Geteuid()
}

// read returns the next batch of records, or "" at the end. As one string, the
// batch yields its names without an allocation for each.
func (f *folder) read(buffer []byte) (string, error) {
	var size int
	err := retry(func() (err error) {
		size, err = unix.Getdents(f.fd, buffer)
		return err
	})
	if err != nil {
		return "", err
	}
	return string(buffer[:size]), nil
}

// cutRecord takes the first struct linux_dirent64 off a batch.
func cutRecord(batch string) (name string, entryType uint8, rest string) {
	const sizeAt, typeAt, nameAt = 16, 18, 19
	size := binary.NativeEndian.Uint16([]byte{batch[sizeAt], batch[sizeAt+1]})
	name = batch[nameAt:size]
	return name[:strings.IndexByte(name, 0)], batch[typeAt], batch[size:]
}

// retry repeats a call that a signal interrupts, as happens on FUSE and CIFS.
func retry(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func denied(err error) bool { return errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM) }

// vanished reports whether an entry is gone, or is no longer a folder.
func vanished(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}
