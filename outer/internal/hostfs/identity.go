//go:build linux

package hostfs

import (
	"encoding/hex"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/policy"
)

// ID tells an object from a later one with its name, and even its inode number.
type ID struct {
	Device, Inode uint64
	Birth         int64 // zero where the filesystem keeps none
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

// SamePin reports whether now is the object that was pinned.
func SamePin(pinned, now policy.Pin) bool {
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

// StillNames reports whether name leads to the open file. Whoever locks a file
// that its last holder may have removed has to ask.
func StillNames(name string, fd int) bool {
	named, _ := Lstat(name)
	open, _ := Fstat(fd)
	return named.Exists && named.ID == open.ID
}
