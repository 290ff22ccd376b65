//go:build linux

package policy

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// openStream opens a file or a pipe. The pipes that Node.js gives a child are
// sockets, which /dev/fd/N cannot reopen, so such a descriptor is duplicated.
func openStream(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOCTTY, 0)
	if !errors.Is(err, unix.ENXIO) {
		return file, err
	}
	number, named := strings.CutPrefix(path, "/dev/fd/")
	if path == "/dev/stdin" {
		number, named = "0", true
	}
	fd, parseErr := strconv.ParseUint(number, 10, 31)
	if !named || parseErr != nil {
		return nil, err
	}
	duplicate, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(duplicate), path), nil
}
