//go:build linux

package gate

import (
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gate/fuse"
	"github.com/airlock/airlock/outer/internal/gate/rules"
	"github.com/airlock/airlock/outer/internal/hostfs"
)

// maxInPlace bounds a checked file that is written in place, since each write checks all of it.
const maxInPlace = 4 << 20

// file is one that a command has open.
type file struct {
	share *share
	name  string
	node  *node
	fd    int
	// kind is Refused for a file that is only read. For Checked, fd is a copy of the host's file.
	kind    rules.Kind
	pending *pending
	// unwritten says that the host does not have what the copy holds.
	unwritten atomic.Bool

	entries []fuse.DirEntry // of a folder, whose fd is -1
}

func (f *file) close() {
	if f.fd >= 0 {
		hostfs.Close(f.fd)
	}
}

// openForReading opens a file, or a copy if commands are to see another content than the host.
func (s *share) openForReading(name string, o *object) (fd int, isCopy bool, err error) {
	content, isCopy := s.disguisedIndex(name, o)
	if !isCopy {
		content, isCopy = s.shownSteps(name, o)
	}
	if isCopy {
		fd, err = hostfs.InMemory(content)
	} else {
		fd, err = o.reopen(unix.O_RDONLY)
	}
	return fd, isCopy, err
}

// openForWriting takes open(2)'s flags. The caller holds the gate's lock on changes.
func (s *share) openForWriting(name string, flags int, mode uint32) (*file, error) {
	f := &file{share: s, name: name, pending: s.pending[name], kind: rules.Private}
	if f.pending != nil {
		return f, f.openPending(flags)
	}
	var err error
	if f.kind, err = s.kindOf(name); err != nil {
		return nil, err
	}
	switch f.kind {
	case rules.Plain, rules.Free:
		err = f.openOnHost(flags, mode)
	case rules.Appended:
		if (flags&unix.O_APPEND == 0 || flags&unix.O_TRUNC != 0) && s.hostHas(name) {
			return nil, errOnlyGrows
		}
		err = f.openOnHost(flags&^unix.O_TRUNC|unix.O_APPEND, mode)
	case rules.Checked, rules.Rewritten:
		err = f.openCopy(flags, mode)
	case rules.Private, rules.Lock:
		if flags&unix.O_EXCL == 0 && (f.kind == rules.Lock || flags&unix.O_TRUNC == 0) && s.hostHas(name) {
			return nil, &rules.Refusal{Why: "it belongs to a git outside the sandbox"}
		} else if f.pending, err = s.addPending(name, f.kind, unix.S_IFREG|mode, ""); err == nil {
			f.fd, err = dup(f.pending.fd)
		}
	default: // A clone from a folder copies each object to its own name.
		if s.hostHas(name) {
			return nil, &rules.Refusal{Why: rules.ObjectsStay}
		} else if f.pending, err = s.addPending(name, f.kind, unix.S_IFREG|mode, ""); err == nil {
			f.fd, err = dup(f.pending.fd)
		}
	}
	return f, err
}

var errOnlyGrows = &rules.Refusal{Why: "a log can only grow, or be replaced by git"}

func (f *file) openPending(flags int) (err error) {
	if flags&unix.O_EXCL != 0 || f.pending.kind != unix.S_IFREG {
		return unix.EEXIST
	}
	if flags&unix.O_TRUNC != 0 {
		err = unix.Ftruncate(f.pending.fd, 0) // Nothing is sealed between two changes.
	}
	if err == nil {
		f.fd, err = dup(f.pending.fd)
	}
	return err
}

func (f *file) openOnHost(flags int, mode uint32) error {
	const passed = unix.O_ACCMODE | unix.O_APPEND | unix.O_TRUNC
	old, err := f.share.onHost(f.name)
	if err == unix.ENOENT && flags&unix.O_CREAT != 0 {
		if f.fd, err = f.share.open(f.name, flags&passed|unix.O_CREAT|unix.O_EXCL, safeMode(f.kind, mode)); err != unix.EEXIST {
			return err
		}
		old, err = f.share.onHost(f.name) // The host has just made it.
	}
	if err != nil {
		return err
	}
	defer old.close()
	if flags&unix.O_EXCL != 0 {
		return unix.EEXIST
	} else if old.Nlink == 1 || old.Nlink == 2 && f.isLocked(&old) {
		f.fd, err = old.reopen(flags & passed)
		return err
	}
	// Its other name could be an object's, or a hook's.
	content, err := (&reader{share: f.share}).Read(f.name)
	if err == nil {
		err = f.share.replace(f.name, content, old.Mode&0o777)
	}
	if err != nil {
		return err
	}
	return f.openOnHost(flags, mode)
}

// isLocked reports whether a file's second link is only the lock that a gate has taken.
func (f *file) isLocked(o *object) bool {
	return f.share.holdsLock(f.name+".lock", &pending{lock: new(o.id())})
}

func (f *file) openCopy(flags int, mode uint32) (err error) {
	var content []byte
	if old, err := f.share.onHost(f.name); err == nil {
		old.close()
		if mode = old.Mode; flags&unix.O_EXCL != 0 {
			return unix.EEXIST
		} else if f.kind == rules.Checked {
			return &rules.Refusal{Why: "it can only be replaced whole, as git does"}
		} else if flags&unix.O_TRUNC == 0 {
			if content, err = (&reader{share: f.share}).Read(f.name); err != nil {
				return err
			} else if f.share.isStepList(f.name) {
				content = stepsForSandbox(content)
			}
		}
	} else if err != unix.ENOENT {
		return err
	}
	if f.fd, err = f.share.newFile(f.name, content, mode); err == nil && content == nil {
		// Where an empty file is no good, the first write brings a better one.
		f.unwritten.Store(f.share.publishBytes(f.name, nil, mode) != nil)
	}
	f.kind = rules.Checked
	return err
}

// rewrite judges and publishes what edit makes of a checked file.
func (f *file) rewrite(size int64, edit func(old []byte) []byte) error {
	return f.share.gate.change(func() error {
		var st unix.Stat_t
		if err := unix.Fstat(f.fd, &st); err != nil {
			return err
		} else if size > maxInPlace {
			return unix.EFBIG
		}
		content, err := readAll(f.fd, st.Size)
		if err != nil {
			return err
		}
		content = edit(append(content, make([]byte, max(size-st.Size, 0))...))
		if err := f.share.publishBytes(f.name, content, st.Mode); err != nil {
			return err
		}
		f.unwritten.Store(false)
		if err := unix.Ftruncate(f.fd, int64(len(content))); err != nil {
			return err
		}
		return writeAll(f.fd, content, 0)
	})
}

func (f *file) write(data []byte, offset int64) error {
	switch {
	case f.pending != nil:
		f.pending.written.Add(int64(len(data)))
		return f.pending.write(func() error { return writeAll(f.fd, data, offset) })
	case f.kind == rules.Checked:
		return f.rewrite(offset+int64(len(data)), func(content []byte) []byte { copy(content[offset:], data); return content })
	default: // The kernel refuses one that was opened for reading.
		return f.direct(func() error { return writeAll(f.fd, data, offset) })
	}
}

func (f *file) truncate(size int64) error {
	switch {
	case f.pending != nil:
		return f.pending.write(func() error { return unix.Ftruncate(f.fd, size) })
	case f.kind == rules.Checked:
		return f.rewrite(size, func(content []byte) []byte { return content[:size] })
	case f.kind == rules.Appended:
		return errOnlyGrows
	default:
		return f.direct(func() error { return unix.Ftruncate(f.fd, size) })
	}
}

func (f *file) direct(act func() error) error {
	if !slices.Contains([]rules.Kind{rules.Plain, rules.Free, rules.Appended}, f.kind) {
		return unix.EBADF
	}
	return act()
}

// flush runs at each close. It fails if nothing of what was written has reached the host.
func (f *file) flush() error {
	if f.kind == rules.Checked && f.unwritten.Load() {
		return unix.EROFS
	} else if f.kind != rules.Immutable {
		return nil
	}
	return f.share.gate.change(func() error {
		var st unix.Stat_t
		if f.share.pending[f.name] != f.pending || unix.Fstat(f.fd, &st) == nil && st.Size == 0 { // A shell closes one copy before it writes.
			return nil
		}
		return f.share.publishInPlace(f.name)
	})
}
