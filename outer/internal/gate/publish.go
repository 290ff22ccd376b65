//go:build linux

package gate

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gate/rules"
	"github.com/airlock/airlock/outer/internal/hostfs"
)

// This file is the only way in which checked content reaches the host. The caller holds the gate's lock on changes.

// publishFile judges a sealed file, and gives it a name on the host.
func (s *share) publishFile(name string, kind rules.Kind, p *pending) error {
	fd := p.fd
	v, done := s.view()
	defer done()
	o, err := describe(dup(fd))
	if err != nil {
		return err
	}
	defer o.close()
	if o.Size > p.written.Load() && kind != rules.Plain {
		return &rules.Refusal{Why: "it has holes"}
	}
	content, err := v.Files.(*reader).mapFile(fd, o.Size)
	if err != nil {
		return err
	}
	verdict, err := s.judge(v, name, content)
	if mode := safeMode(kind, o.Mode); err != nil {
		return err
	} else if verdict.Content != nil {
		return s.replace(name, verdict.Content, mode)
	} else if err := unix.Fchmod(fd, mode); err != nil {
		return err
	}
	if verdict.AllSeen {
		s.freshIndexes.Store(name, o.version())
	}
	if kind != rules.Immutable {
		return s.link(fd, name)
	}
	// Git prunes by this time, and prefers the newer of two packs.
	if err = cmp.Or(unix.UtimesNanoAt(unix.AT_FDCWD, hostfs.OfFD(fd), nil, 0), s.linkNew(fd, name)); err == unix.EEXIST {
		return nil // Its name is its hash, so the host has this very content.
	}
	return err
}

// publishInPlace publishes an Immutable file that is pending under its own name. A pack's index waits for the pack.
func (s *share) publishInPlace(name string) error {
	p, stem := s.pending[name], strings.TrimSuffix(name, path.Ext(name))
	if p == nil || name == stem+".idx" && !s.hostHas(stem+".pack") {
		return nil
	}
	p.setSealed(true)
	err := s.publishFile(name, rules.Immutable, p)
	if s.drop(name); err == nil && name == stem+".pack" {
		return s.publishInPlace(stem + ".idx")
	}
	return err
}

// publishBytes is publishFile for a small file that is written in place.
func (s *share) publishBytes(name string, content []byte, mode uint32) error {
	v, done := s.view()
	defer done()
	verdict, err := s.judge(v, name, content)
	if err != nil {
		return err
	} else if verdict.Content != nil {
		content = verdict.Content
	}
	return s.replace(name, content, safeMode(rules.Checked, mode))
}

// judge asks the rules, and does what they ask for. The verdict has Content only if that differs from what was given.
func (s *share) judge(v rules.View, name string, content []byte) (rules.Verdict, error) {
	amended := s.withoutDisguise(v, name, content)
	if amended == nil {
		amended = s.stepsForHost(v, name, content)
	}
	if amended != nil {
		content = amended
	}
	verdict, err := v.Write(name, content)
	if verdict.Content == nil || bytes.Equal(verdict.Content, content) {
		verdict.Content = amended
	}
	if err != nil {
		return verdict, err
	} else if path.Base(name) == "gitdir" && !s.IsWorktree { // A worktree that has guards has none in its new place.
		s.noteMade(path.Dir(name))
	}
	return verdict, s.prepare(verdict)
}

// safeMode keeps a file usable by the host's git, and closed to other users' writes.
func safeMode(kind rules.Kind, mode uint32) uint32 {
	switch mode &= 0o777; kind {
	case rules.Plain:
		return mode
	case rules.Immutable:
		return mode&^0o022 | 0o400
	default:
		return mode&^0o002 | 0o600
	}
}

// prepare does what a verdict puts before the change.
func (s *share) prepare(verdict rules.Verdict) error {
	for _, submodule := range verdict.Submodules {
		if err := s.admit(submodule, 0); err != nil {
			return err
		}
	}
	for _, w := range verdict.Writes {
		if err := s.writeOwn(w); err != nil {
			return err
		}
	}
	for _, name := range verdict.Removals {
		if err := s.unlink(name, 0); err != nil {
			return err
		}
	}
	return nil
}

func (s *share) writeOwn(w rules.OwnWrite) error {
	if path.Base(w.Name) == rules.MadeMark {
		s.noteMade(path.Dir(w.Name))
	}
	if err := s.makeFolders(path.Dir(w.Name)); err != nil {
		return err
	} else if w.Append {
		return s.appendOwn(w)
	}
	fd, err := s.newFile(w.Name, w.Content, 0o666)
	if err != nil {
		return err
	}
	defer hostfs.Close(fd)
	if until := unix.NsecToTimespec(w.Until); w.Until != 0 {
		err = unix.UtimesNano(hostfs.OfFD(fd), []unix.Timespec{until, until})
	}
	return cmp.Or(err, s.link(fd, w.Name))
}

// appendOwn writes again if the host's git may have been rewriting the file meanwhile.
func (s *share) appendOwn(w rules.OwnWrite) error {
	const tries, pause = 3, 300 * time.Millisecond // After these the lock counts as stale.
	for try := 1; ; try++ {
		log, err := describe(s.open(w.Name, unix.O_WRONLY|unix.O_CREAT|unix.O_APPEND|unix.O_NONBLOCK, 0o666))
		if err != nil {
			return err
		}
		err = writeAll(log.fd, w.Content, 0)
		locked := s.hostHas(w.Lock)
		err = cmp.Or(err, unix.Fstat(log.fd, &log.Stat_t))
		if log.close(); err != nil || try == tries || !locked && log.Nlink > 0 {
			return err
		}
		time.Sleep(pause)
	}
}

func (s *share) newFile(name string, content []byte, mode uint32) (int, error) {
	fd, err := s.unnamedFile(name, mode)
	if err == nil {
		if err = writeAll(fd, content, 0); err != nil {
			hostfs.Close(fd)
		}
	}
	return fd, err
}

func (s *share) replace(name string, content []byte, mode uint32) error {
	fd, err := s.newFile(name, content, mode)
	if err != nil {
		return err
	}
	defer hostfs.Close(fd)
	return cmp.Or(unix.Fchmod(fd, mode), s.link(fd, name))
}

// linkNew gives an unnamed file a name that is free.
func (s *share) linkNew(fd int, name string) error {
	link := func(dir int, base string) error {
		return unix.Linkat(unix.AT_FDCWD, hostfs.OfFD(fd), dir, base, unix.AT_SYMLINK_FOLLOW)
	}
	err := s.inParent(name, link)
	if err == unix.ENOENT && s.makeFolders(path.Dir(name)) == nil {
		err = s.inParent(name, link)
	}
	return err
}

// link puts an unnamed file in the place of any other, in one step.
func (s *share) link(fd int, name string) error {
	// Git ignores such a name, and no rule lets a command open it for writing.
	temporary := ".git:" + rand.Text() + ".lock"
	if err := s.linkNew(fd, path.Join(path.Dir(name), temporary)); err != nil {
		return err
	}
	return s.inParent(name, func(dir int, base string) error {
		err := unix.Renameat(dir, temporary, dir, base)
		if err != nil {
			_ = unix.Unlinkat(dir, temporary, 0) // The first error is the one to tell.
		}
		return err
	})
}
