//go:build linux

package placeholder

import (
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
)

// journal lists a run's placeholders, and is locked for as long as the run lives.
type journal struct {
	path string
	fd   int
}

func newJournal(dir string) (*journal, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	for {
		name := path.Join(dir, strconv.FormatUint(rand.Uint64(), 36))
		fd, err := hostfs.Open(name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
		if err != nil {
			return nil, &os.PathError{Op: "create", Path: name, Err: err}
		}
		j := &journal{name, fd}
		if !j.lock() { // Another run took it for a dead one's.
			hostfs.Close(fd)
			continue
		}
		return j, nil
	}
}

func (j *journal) add(paths []string) error {
	if _, err := unix.Write(j.fd, []byte(strings.Join(paths, "\x00")+"\x00")); err != nil {
		return &os.PathError{Op: "write", Path: j.path, Err: err}
	}
	return nil
}

func (j *journal) lock() bool {
	return unix.Flock(j.fd, unix.LOCK_EX|unix.LOCK_NB) != unix.EWOULDBLOCK && hostfs.StillNames(j.path, j.fd)
}

func (j *journal) discard() {
	_ = unix.Unlink(j.path) // If it stays, it is reclaimed.
	hostfs.Close(j.fd)
}

// Reclaim removes the placeholders of runs that were killed, unless a living
// run holds them too.
func Reclaim(journals string) {
	entries, err := hostfs.ReadDir(journals, -1)
	if err != nil {
		return // What is left over guards nothing, and a later run tries again.
	}
	for _, entry := range entries {
		j := &journal{path: path.Join(journals, entry.Name())}
		if j.fd, err = hostfs.Open(j.path, unix.O_RDWR|unix.O_NONBLOCK); err != nil {
			continue
		}
		if !j.lock() {
			hostfs.Close(j.fd)
			continue
		}
		list, err := hostfs.ReadSmall(j.path)
		if err != nil {
			hostfs.Close(j.fd)
			continue
		}
		for _, p := range slices.Backward(strings.Split(string(list), "\x00")) {
			if !path.IsAbs(p) {
				continue
			}
			if fd, err := open(p); err == nil {
				held{path: p, fd: fd}.removeIfLast()
			} else if err == unix.ELOOP {
				removeLink(p)
			}
		}
		j.discard()
	}
}
