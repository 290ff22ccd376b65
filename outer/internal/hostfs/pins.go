//go:build linux

package hostfs

import (
	"cmp"
	"encoding/hex"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/shared/fault"
)

// Pins holds one descriptor for each canonical path that a sandbox relies on.
// What is checked, mounted and verified inside is then one object.
type Pins map[string]int

// Open returns the path's descriptor. writable is only for the error message.
func (p Pins) Open(canonical string, writable bool) (int, error) {
	if fd, ok := p[canonical]; ok {
		return fd, nil
	}
	fd, err := Open(canonical, unix.O_PATH)
	switch err {
	case nil:
		p[canonical] = fd
		return fd, nil
	case unix.ENOENT, unix.ENOTDIR:
		return -1, Vanished(canonical, writable)
	case unix.ELOOP:
		return -1, Replaced(canonical)
	case unix.EMFILE:
		return -1, fault.New(fault.SetupFailed, "cannot open %s: %v", canonical, err).WithCause(err)
	default:
		return -1, fault.New(fault.PolicyInvalid, "cannot open %s: %v", canonical, err).WithHint("check its permissions and those of its parents")
	}
}

// Verify opens a path that was pinned earlier, and refuses another object.
func (p Pins) Verify(pinned policy.Pin, writable bool) error {
	fd, err := p.Open(pinned.Path, writable)
	if err != nil {
		return err
	}
	if now, err := PinOf(fd, pinned.Path); err != nil {
		return Unreadable(pinned.Path, err)
	} else if !samePin(pinned, now) {
		return Replaced(pinned.Path)
	}
	return nil
}

// Recheck refuses a path that no longer leads to its descriptor.
func (p Pins) Recheck(canonical string, writable bool) error {
	if StillNames(canonical, p[canonical]) {
		return nil
	}
	if entry, err := Lstat(canonical); err != nil {
		return Unreadable(canonical, err)
	} else if !entry.Exists {
		return Vanished(canonical, writable)
	}
	return Replaced(canonical)
}

// Adopt takes over the descriptors of other that p lacks. It refuses a path that no longer leads to each of its own.
func (p Pins) Adopt(other Pins) (err error) {
	for name, fd := range other {
		if own, pinned := p[name]; !pinned {
			p[name] = fd
			delete(other, name)
		} else if !SameFile(own, fd) {
			err = Replaced(name)
		}
		err = cmp.Or(err, p.Recheck(name, false))
	}
	return err
}

// Renumber gives every descriptor a number of at least lowest.
func (p Pins) Renumber(lowest int) error {
	for name, fd := range p {
		if fd >= lowest {
			continue
		}
		moved, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, lowest)
		if err != nil {
			return err
		}
		Close(fd)
		p[name] = moved
	}
	return nil
}

// Close closes them all.
func (p Pins) Close() {
	for _, fd := range p {
		Close(fd)
	}
	clear(p)
}

// Vanished is the refusal of a granted path that does not exist.
func Vanished(path string, writable bool) error {
	kind := "read-only"
	if writable {
		kind = "writable"
	}
	return fault.New(fault.PathVanished, "failed to provide %s sandbox path %s: it no longer exists", kind, path).
		WithHint("if it never existed, check the name or make it first (mkdir -p), since Airlock creates no granted path; else restore it, or take it out of the policy")
}

// Replaced is the refusal of a granted path that has become something else.
func Replaced(path string) error {
	return fault.New(fault.PathReplaced, "%s is no longer the object that was pinned", path).
		WithHint("look at what is there now; if you trust it, pin the policy or start the sandbox again")
}

// PinOf records the identity of an open file, for another process to check.
func PinOf(fd int, canonical string) (policy.Pin, error) {
	entry, err := Fstat(fd)
	pin := policy.Pin{Path: canonical, Device: entry.ID.Device, Inode: entry.ID.Inode, Birth: entry.ID.Birth}
	// A birth time is only as fine as the kernel's tick; a handle has a generation number.
	if handle, _, err := unix.NameToHandleAt(fd, "", unix.AT_EMPTY_PATH); err == nil {
		pin.Handle = hex.EncodeToString(handle.Bytes())
	}
	return pin, err
}

// samePin reports whether now is the object that was pinned.
func samePin(pinned, now policy.Pin) bool {
	if pinned.Birth != 0 && pinned.Handle != "" {
		now.Device = pinned.Device // Device numbers change with a reboot, and these two suffice.
	}
	if pinned.Birth == 0 {
		now.Birth = 0
	}
	if pinned.Handle == "" {
		now.Handle = ""
	}
	return pinned == now
}
