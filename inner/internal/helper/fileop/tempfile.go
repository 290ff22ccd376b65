//go:build linux

package fileop

import (
	"math/rand/v2"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/process"
)

// tempFile is new content that is not yet in its place. Where the system allows,
// it has no name until it is complete, so that even SIGKILL leaves nothing.
type tempFile struct {
	file *os.File
	dir  int
	name string // in dir
	// link gives the file a name. It is nil if the file was made with one.
	link func(name string) error
}

// newTempFile starts a file in dir, with the permissions of old if there is one.
func newTempFile(dir int, old *node) (*tempFile, error) {
	mode := uint32(0o666)
	if old != nil {
		mode = old.stat.Mode & 0o777 // Any write drops set-user-ID and set-group-ID.
	}
	t := &tempFile{dir: dir, name: ".airlock-" + strconv.FormatUint(rand.Uint64(), 36)}
	fd, err := t.openUnnamed(mode)
	if err != nil {
		fd, err = t.openNamed(mode)
	}
	if err != nil {
		return nil, err
	}
	if t.file = os.NewFile(uintptr(fd), t.name); old != nil {
		_ = unix.Fchmod(fd, mode) // It undoes the umask. Some filesystems have no modes to keep.
	}
	return t, nil
}

func (t *tempFile) openUnnamed(mode uint32) (int, error) {
	fd, err := openAt(t.dir, ".", unix.O_TMPFILE|unix.O_WRONLY, mode)
	if err != nil {
		return -1, err
	}
	for _, link := range []func(string) error{
		func(name string) error {
			return unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(fd), t.dir, name, unix.AT_SYMLINK_FOLLOW)
		},
		func(name string) error { return unix.Linkat(fd, "", t.dir, name, unix.AT_EMPTY_PATH) }, // Without /proc, from Linux 6.10.
	} {
		// Linking to a name that exists tests the method without creating anything.
		if link(".") == unix.EEXIST {
			t.link = link
			return fd, nil
		}
	}
	_ = unix.Close(fd)
	return -1, unix.EOPNOTSUPP
}

func (t *tempFile) openNamed(mode uint32) (int, error) {
	caught := process.CatchSignals()
	fd, err := openAt(t.dir, t.name, unix.O_CREAT|unix.O_EXCL|unix.O_WRONLY, mode)
	go func() {
		sig := (<-caught).(unix.Signal)
		t.discard()
		os.Exit(128 + int(sig))
	}()
	return fd, err
}

// commit puts the file in place. A rename replaces a link that has appeared
// there meanwhile, and does not follow it.
func (t *tempFile) commit(dir int, name string) error {
	err := t.file.Sync() // Some filesystems find out only now that they are full.
	if err == nil && t.link != nil {
		err = t.link(t.name)
	}
	if err != nil {
		return err
	}
	return unix.Renameat(t.dir, t.name, dir, name)
}

// discard removes the file's name, if it has one.
func (t *tempFile) discard() { _ = unix.Unlinkat(t.dir, t.name, 0) }
