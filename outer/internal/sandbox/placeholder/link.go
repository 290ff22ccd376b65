//go:build linux

package placeholder

import (
	"crypto/sha256"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
)

// linkTarget is where a placeholder that is a symlink leads. Nothing can ever be there.
const linkTarget = "/proc/airlock-placeholder"

func isLink(entry hostfs.Entry) bool {
	target, err := os.Readlink(entry.Path)
	return err == nil && target == linkTarget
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
		if err := inParent(name, func(dir int, base string) error { return unix.Symlinkat(linkTarget, dir, base) }); err != unix.EEXIST {
			return err
		}
		return nil
	}
}

func removeLink(name string) {
	if entry, err := hostfs.Lstat(name); err == nil && entry.IsLink() && Is(entry) {
		_ = inParent(name, func(dir int, base string) error { return unix.Unlinkat(dir, base, 0) }) // If it stays, it leads nowhere.
	}
}
