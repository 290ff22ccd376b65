//go:build linux

package gate

import (
	"cmp"
	"path"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gate/rules"
)

// The changes to names. The caller holds the gate's lock on changes.

func (s *share) mkdir(name string, mode uint32) error {
	v, done := s.view()
	defer done()
	kind, verdict, err := v.MakeFolder(name)
	if err != nil {
		return err
	} else if kind == rules.Private || s.pending[path.Dir(name)] != nil {
		_, err := s.addPending(name, rules.Private, unix.S_IFDIR|mode, "")
		return err
	}
	if kind != rules.Plain {
		mode = safeFolderMode(mode)
	}
	if err := s.inParent(name, func(dir int, base string) error { return unix.Mkdirat(dir, base, mode&0o777) }); err != nil {
		return err
	}
	return s.prepare(verdict)
}

func safeFolderMode(mode uint32) uint32 { return mode&0o2775 | 0o700 }

func (s *share) rmdir(name string) error {
	if len(s.pendingIn(name)) > 0 {
		return unix.ENOTEMPTY
	} else if s.pending[name] != nil {
		s.drop(name)
		return nil
	} else if entries, _ := s.entries(name); len(entries) > 0 { // That needs no denial.
		return unix.ENOTEMPTY
	}
	v, done := s.view()
	defer done()
	if err := v.RemoveFolder(name); err != nil {
		return err
	}
	return s.unlink(name, unix.AT_REMOVEDIR)
}

func (s *share) symlink(target, name string) error {
	switch kind, err := s.kindOf(name); {
	case err != nil:
		return err
	case kind == rules.Plain:
		return s.inParent(name, func(dir int, base string) error { return unix.Symlinkat(target, dir, base) })
	case kind == rules.Private:
		_, err := s.addPending(name, kind, unix.S_IFLNK|0o777, target)
		return err
	default:
		return &rules.Refusal{Why: "git on the host would follow a symlink"}
	}
}

func (s *share) remove(name string) error {
	if p := s.pending[name]; p != nil {
		isLock := p.lock != nil
		if s.drop(name); isLock || !s.hostHas(name) {
			return nil
		}
	}
	v, done := s.view()
	defer done()
	verdict, err := v.Remove(name)
	if err == nil {
		err = s.prepare(verdict)
	}
	switch {
	case err != nil, verdict.Removals != nil:
		return err
	case verdict.Content != nil:
		return s.replace(name, verdict.Content, 0o644)
	default:
		return s.unlink(name, 0)
	}
}

// rename returns the name that a refusal is about.
func (s *share) rename(from, to string) (refused string, _ error) {
	kind, err := s.kindOf(to)
	p := s.pending[from]
	switch {
	case p == nil:
		return s.renameOnHost(from, to)
	case err != nil:
		return to, err
	case p.kind != unix.S_IFREG:
		return from, unix.EXDEV
	case p.lock != nil && !s.holdsLock(from, p):
		s.drop(from)
		return from, unix.ENOENT
	case kind == rules.Private, kind == rules.Lock:
		return to, s.renamePending(p, from, to, kind)
	}
	p.setSealed(true)
	if err := s.publishFile(to, kind, p); err != nil {
		p.setSealed(false) // It has no name on the host.
		return to, err
	}
	s.drop(from)
	return to, nil
}

// renamePending also serves a hook's `git add`, which replaces the lock that `git commit` holds.
func (s *share) renamePending(p *pending, from, to string, kind rules.Kind) (err error) {
	var lock *fileID
	if old := s.pending[to]; old != nil {
		lock, old.lock = old.lock, nil
	} else if kind == rules.Lock {
		if lock, err = s.takeLock(to); err != nil {
			return err
		}
	}
	s.releaseLock(from, p)
	s.drop(to)
	p.lock = lock
	s.setPending(to, p)
	s.setPending(from, nil)
	return nil
}

// renameOnHost moves a file between two names that need no check. Any other
// has to be copied, and is checked as that copy is written.
func (s *share) renameOnHost(from, to string) (refused string, _ error) {
	source, err := s.onHost(from)
	if err != nil {
		return from, err
	}
	source.close()
	if source.kind() == unix.S_IFDIR && s.IsWorktree {
		return from, unix.EXDEV // It could carry a .git to where that means something else.
	} else if source.kind() == unix.S_IFDIR {
		return from, &rules.Refusal{Why: "git's folders stay where they are"}
	}
	v, done := s.view()
	defer done()
	removal, err := v.Remove(from)
	if err != nil {
		return from, err
	}
	kind, err := v.File(to)
	if err != nil {
		return to, err
	}
	was, _ := v.File(from)
	if was != kind || kind > rules.Appended || kind != rules.Plain && source.kind() != unix.S_IFREG {
		return to, unix.EXDEV
	}
	replacement, err := v.Write(to, nil)
	if err != nil {
		return to, err
	} else if err := cmp.Or(s.prepare(removal), s.prepare(replacement)); err != nil {
		return to, err
	}
	return to, s.inParent(from, func(fromDir int, fromBase string) error {
		return s.inParent(to, func(toDir int, toBase string) error { return unix.Renameat(fromDir, fromBase, toDir, toBase) })
	})
}
