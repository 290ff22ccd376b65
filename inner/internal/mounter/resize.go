//go:build linux

package mounter

import (
	"cmp"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
)

// resize bounds each tmpfs that the order names. No command is running yet.
func resize(order control.Resize) error {
	const bytesPerInode, fewestInodes = 2048, 4096 // An empty file takes memory too.
	size, inodes := strconv.FormatInt(order.Bytes, 10), strconv.FormatInt(fewestInodes+order.Bytes/bytesPerInode, 10)
	for _, dest := range order.Dests {
		context, err := unix.Fspick(unix.AT_FDCWD, dest, unix.FSPICK_CLOEXEC|unix.FSPICK_SYMLINK_NOFOLLOW)
		if err == nil {
			err = cmp.Or(unix.FsconfigSetString(context, "size", size), unix.FsconfigSetString(context, "nr_inodes", inodes), unix.FsconfigReconfigure(context))
			control.CloseFDs(context)
		}
		if err != nil {
			return &os.PathError{Op: "resize", Path: dest, Err: err}
		}
	}
	return nil
}
