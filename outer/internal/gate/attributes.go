//go:build linux

package gate

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gate/rules"
	"github.com/airlock/airlock/outer/internal/hostfs"
)

// The changes to a name's mode and times. The caller holds the gate's lock on changes.

// kindAt is the kind of a name that exists.
func (s *share) kindAt(name string, o *object) (rules.Kind, error) {
	if s.pending[name] != nil {
		return rules.Private, nil
	} else if o.kind() != unix.S_IFDIR {
		return s.kindOf(name)
	} else if name == "." {
		return rules.Free, nil
	}
	v, done := s.view()
	defer done()
	kind, _, err := v.MakeFolder(name)
	return kind, err
}

func (s *share) chmod(name string, o *object, mode uint32) error {
	kind, err := s.kindAt(name, o)
	mode, old := mode&0o7777, o.Mode&0o7777
	allowed := safeMode(kind, mode)
	switch {
	case mode == old:
		return nil
	case err != nil:
		return err
	case o.kind() == unix.S_IFLNK:
		return unix.EOPNOTSUPP
	case s.pending[name] != nil: // It is put right if it is published.
		mode, allowed = mode&0o777|0o400, mode&0o777|0o400
	case o.kind() == unix.S_IFDIR && kind != rules.Plain:
		allowed = safeFolderMode(mode)
	case kind == rules.Immutable:
		allowed &= old | 0o044
	case kind == rules.Private, kind == rules.Lock, o.kind() == unix.S_IFREG && o.Nlink > 1:
		allowed = old
	}
	if mode != allowed {
		return &rules.Refusal{Why: "git on the host needs its mode as it is"}
	}
	return unix.Chmod(hostfs.OfFD(o.fd), mode)
}

// touch takes the two times of utimensat(2).
func (s *share) touch(name string, o *object, times []unix.Timespec) error {
	kind, err := s.kindAt(name, o)
	switch {
	case err != nil:
		return err
	case o.kind() == unix.S_IFLNK:
		return nil
	case kind == rules.Immutable && (times[1].Nsec != unix.UTIME_NOW || o.Mtim.Nano() > time.Now().UnixNano()):
		return nil // Git prunes by this time, so it never goes back. A clone tries that, and fails at an error.
	default:
		return unix.UtimesNano(hostfs.OfFD(o.fd), times)
	}
}

// access answers access(2).
func (s *share) access(name string, o *object, wanted uint32) error {
	if wanted&unix.W_OK != 0 {
		err := s.gate.change(func() error {
			if kind, _ := s.kindAt(name, o); kind <= rules.Hidden || kind == rules.Checked || kind == rules.Immutable {
				return unix.EROFS
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return unix.Access(hostfs.OfFD(o.fd), wanted)
}
