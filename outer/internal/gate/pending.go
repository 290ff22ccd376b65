//go:build linux

package gate

import (
	"path"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gate/rules"
	"github.com/airlock/airlock/outer/internal/hostfs"
)

// maxPending bounds a share's pending files, since each holds a descriptor.
const maxPending = 4096

// pending is a file, folder or symlink that only the sandbox sees.
type pending struct {
	fd     int    // a file without a name; for the other types it only holds their attributes
	kind   uint32 // S_IFREG, S_IFDIR or S_IFLNK
	target string // of a symlink
	lock   *fileID

	writing sync.RWMutex
	written atomic.Int64 // in bytes, so that a hole costs the gate no more than the command
	sealed  bool         // it is being judged, or has reached the host
}

// write changes the file, unless that is sealed.
func (p *pending) write(act func() error) error {
	p.writing.RLock()
	defer p.writing.RUnlock()
	if p.sealed {
		return unix.EROFS
	}
	return act()
}

func (p *pending) setSealed(sealed bool) {
	p.writing.Lock()
	defer p.writing.Unlock()
	p.sealed = sealed
}

// find opens what the sandbox sees at a name.
func (s *share) find(name string) (object, *pending, error) {
	s.gate.mu.Lock()
	p := s.pending[name]
	if p == nil {
		s.gate.mu.Unlock()
		o, err := s.onHost(name)
		return o, nil, err
	}
	defer s.gate.mu.Unlock()
	o, err := describe(dup(p.fd))
	o.Mode, o.Nlink = o.Mode&^unix.S_IFMT|p.kind, 1
	return o, p, err
}

// unnamedFile makes one that can be linked at name, with the group and the ACL that it would get there.
func (s *share) unnamedFile(name string, mode uint32) (int, error) {
	dir := path.Dir(name)
	for s.pending[dir] != nil {
		dir = path.Dir(dir)
	}
	return s.open(dir, unix.O_TMPFILE|unix.O_RDWR, mode&0o777|0o400)
}

// addPending makes a name of the kind Private or Lock.
func (s *share) addPending(name string, kind rules.Kind, mode uint32, target string) (*pending, error) {
	if len(s.pending) >= maxPending {
		return nil, unix.ENOSPC
	}
	fd, err := s.unnamedFile(name, mode)
	if err != nil {
		return nil, err
	}
	p := &pending{fd: fd, kind: mode & unix.S_IFMT, target: target}
	if kind == rules.Lock {
		if p.lock, err = s.takeLock(name); err != nil {
			hostfs.Close(fd)
			return nil, err
		}
	}
	s.setPending(name, p)
	return p, nil
}

func (s *share) setPending(name string, p *pending) {
	s.gate.mu.Lock()
	defer s.gate.mu.Unlock()
	if delete(s.pending, name); p != nil {
		s.pending[name] = p
	}
}

// drop forgets what is pending at a name, and gives up its lock.
func (s *share) drop(name string) {
	if p := s.pending[name]; p != nil {
		s.releaseLock(name, p)
		s.setPending(name, nil)
		hostfs.Close(p.fd)
	}
}

// takeLock creates git's lock file on the host. A command may have removed one of the
// host's git, which will then rename this one. So it is a second link to the file that it locks.
func (s *share) takeLock(name string) (*fileID, error) {
	err := s.inParent(name, func(dir int, base string) error {
		target := base[:len(base)-len(".lock")]
		if locked, _ := (&reader{share: s}).Lstat(name[:len(name)-len(".lock")]); target == "shallow" && locked.IsRegular {
			return s.lockWithCopy(name)
		} else if err := unix.Linkat(dir, target, dir, base, 0); err == nil || err == unix.EEXIST {
			return err
		}
		return unix.Mknodat(dir, base, unix.S_IFREG|0o666, 0)
	})
	if err != nil {
		return nil, err
	}
	lock, err := s.onHost(name)
	if err != nil {
		return nil, err
	}
	defer lock.close()
	return new(lock.id()), nil
}

// lockWithCopy is for a file whose ctime git compares once it has the lock. A link would change that.
func (s *share) lockWithCopy(name string) error {
	r, target := reader{share: s}, name[:len(name)-len(".lock")]
	content, err := r.Read(target)
	if err != nil {
		return err
	}
	fd, err := s.newFile(name, content, 0o666)
	if err != nil {
		return err
	}
	defer hostfs.Close(fd)
	if err := s.linkNew(fd, name); err != nil {
		return err
	}
	if now, err := r.Read(target); err != nil || string(now) != string(content) { // The host's git had the lock in between.
		_ = s.unlink(name, 0) // If it stays, it is a stale lock like any other.
		return unix.EEXIST
	}
	return nil
}

// holdsLock is false once the host has removed the lock.
func (s *share) holdsLock(name string, p *pending) bool {
	lock, err := s.onHost(name)
	if err != nil {
		return false
	}
	defer lock.close()
	return lock.id() == *p.lock
}

func (s *share) releaseLock(name string, p *pending) {
	if p.lock != nil && s.holdsLock(name, p) {
		_ = s.unlink(name, 0) // If it stays, it is a stale lock like any other.
	}
	p.lock = nil
}

// dropIfUnlocked forgets a lock that a killed git has left, and that the user has removed on the host.
func (s *share) dropIfUnlocked(name string) (dropped bool) {
	_ = s.gate.change(func() error { // After Close nothing is pending.
		if p := s.pending[name]; p != nil && p.lock != nil && !s.holdsLock(name, p) {
			s.drop(name)
			dropped = true
		}
		return nil
	})
	return dropped
}

// pendingIn returns the last parts of the names that are pending in a folder, with their types.
func (s *share) pendingIn(dir string) map[string]uint32 {
	s.gate.mu.Lock()
	defer s.gate.mu.Unlock()
	found := map[string]uint32{}
	for name, p := range s.pending {
		if path.Dir(name) == dir {
			found[path.Base(name)] = p.kind
		}
	}
	return found
}
