//go:build linux

package hostfs

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/fault"
)

// Reader looks at paths, and keeps the first failure for Err, as bufio.Scanner
// does. So no single caller can take "I could not look" for "it is absent":
// whoever owns the Reader throws the whole result away.
type Reader struct {
	// OutOfReach, if set, is asked about each path that a file mode bars. It
	// says that the mode bars a sandbox too, and that no sandbox can change it.
	OutOfReach func(canonical string) bool

	err error
}

// Err returns the first failure to look.
func (r *Reader) Err() error { return r.err }

// Fail records that name could not be read or understood, unless err says that
// it is absent. It reports whether err is nil.
func (r *Reader) Fail(name string, err error) (ok bool) {
	switch {
	case err == nil:
		return true
	case r.err != nil, err == unix.ENOENT, err == unix.ENOTDIR:
	case err == unix.EACCES && r.OutOfReach != nil && r.OutOfReach(name):
	case errors.As(err, new(*fault.Error)):
		r.err = err
	case err == unix.ELOOP:
		r.err = Replaced(name)
	default:
		r.err = Unreadable(name, err)
	}
	return false
}

// Unreadable is the refusal to guess what must be protected.
func Unreadable(name string, cause error) *fault.Error {
	refusal := fault.New(fault.SetupFailed, "cannot tell what to protect without looking at %s: %v", name, cause)
	switch cause {
	case unix.EWOULDBLOCK:
		return refusal.WithHint("a process holds a lease on it, perhaps in another sandbox; /proc/locks names it")
	case unix.EMFILE, unix.ENFILE:
		return refusal.WithHint("raise the limit on open files (ulimit -n)")
	default:
		return refusal.WithHint("repair or remove it, outside the sandbox")
	}
}

// Lookup is as the function. A loop of symlinks leads to nothing, for anyone.
// So does an empty name.
func (r *Reader) Lookup(name string) Entry {
	if name == "" {
		return Entry{}
	}
	entry, err := Lookup(name)
	if err != unix.ELOOP {
		r.Fail(entry.Path, err)
	}
	return entry
}

// Lstat is as the function.
func (r *Reader) Lstat(name string) Entry {
	entry, err := Lstat(name)
	if err != unix.ELOOP {
		r.Fail(name, err)
	}
	return entry
}

// ReadSmall is as the function, and returns nil for an absent file.
func (r *Reader) ReadSmall(canonical string) []byte {
	data, err := ReadSmall(canonical)
	r.Fail(canonical, err)
	return data
}

// ReadDir is as the function, and returns nil for an absent folder.
func (r *Reader) ReadDir(canonical string, n int) []os.DirEntry {
	entries, err := ReadDir(canonical, n)
	r.Fail(canonical, err)
	return entries
}
