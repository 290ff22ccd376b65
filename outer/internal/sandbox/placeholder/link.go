//go:build linux

package placeholder

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/shared/fault"
)

// LinkTarget is where a placeholder that is a symlink leads. Nothing can ever be there.
const LinkTarget = "/proc/airlock-placeholder"

func isLink(name string) bool {
	target, err := os.Readlink(name)
	return err == nil && target == LinkTarget
}

// holdLink makes or shares a symlink. That cannot be locked, so its holders
// share the lock on a journal of its own, which Reclaim takes once it is free.
func (s *Set) holdLink(journals, name string) error {
	if err := os.MkdirAll(journals, 0o700); err != nil {
		return err
	}
	journal := fmt.Sprintf("%s/%x", journals, sha256.Sum256([]byte(name)))
	for {
		fd, err := hostfs.Open(journal, unix.O_WRONLY|unix.O_CREAT)
		if err != nil {
			return err
		}
		if err = unix.Flock(fd, unix.LOCK_SH); err == unix.EINTR || err == nil && !hostfs.StillNames(journal, fd) {
			hostfs.Close(fd)
			continue
		}
		if s.links = append(s.links, fd); err != nil {
			return err
		}
		_, _ = unix.Write(fd, []byte(name)) // On a full disk the link stays, until a later run needs it.
		return s.makeLink(name)
	}
}

// makeLink also locks the link's folder, for the sake of runs that have another state.
// Unlike flock, this lock keeps nobody waiting, since a folder cannot be locked for writing.
func (s *Set) makeLink(name string) error {
	dir, err := hostfs.Open(path.Dir(name), unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	s.links = append(s.links, dir)
	_ = unix.FcntlFlock(uintptr(dir), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK}) // Some filesystems have no locks.
	switch err := unix.Symlinkat(LinkTarget, dir, path.Base(name)); err {
	case unix.EEXIST:
		return nil
	case unix.EPERM, unix.EOPNOTSUPP:
		return fault.New(fault.FeatureUnavailable, "the filesystem of %s has no symlinks", name)
	default:
		return err
	}
}

func removeLink(name string) {
	dir, err := hostfs.Open(path.Dir(name), unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return
	}
	defer hostfs.Close(dir)
	holder := unix.Flock_t{Type: unix.F_WRLCK}
	held := unix.FcntlFlock(uintptr(dir), unix.F_OFD_GETLK, &holder) == nil && holder.Type != unix.F_UNLCK
	if !held && isLink(name) {
		_ = unix.Unlinkat(dir, path.Base(name), 0) // If it stays, it leads nowhere.
	}
}
