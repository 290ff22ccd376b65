//go:build linux

package hostfs

import (
	"cmp"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Open opens a canonical name, and fails with ELOOP if any part of it has
// become a symlink. A file that it creates is as os.Create would make it.
func Open(canonical string, flags int) (int, error) {
	fd, err := openWithoutLinks(canonical, flags)
	if err == unix.ENOSYS || err == unix.EPERM { // Before Linux 5.6, or under an old container filter.
		return openStepwise(canonical, flags)
	}
	return fd, err
}

func openWithoutLinks(name string, flags int) (int, error) {
	how := unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC), Resolve: unix.RESOLVE_NO_SYMLINKS}
	if flags&unix.O_CREAT != 0 {
		how.Mode = 0o666
	}
	for {
		if fd, err := unix.Openat2(unix.AT_FDCWD, name, &how); err != unix.EINTR {
			return fd, err
		}
	}
}

func openStepwise(canonical string, flags int) (int, error) {
	fd, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
	parts := strings.Split(strings.TrimPrefix(canonical, "/"), "/")
	for i := 0; i < len(parts) && err == nil; i++ {
		dir, how := fd, unix.O_PATH
		if i == len(parts)-1 {
			how = flags
		}
		fd, err = openChild(dir, "./"+parts[i], how)
		Close(dir)
	}
	return fd, err
}

// openChild gives ELOOP for any symlink. O_NOFOLLOW alone opens the link itself
// under O_PATH, and gives ENOTDIR under O_DIRECTORY.
func openChild(dir int, name string, flags int) (int, error) {
	fd, err := unix.Openat(dir, name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0o666)
	switch err {
	case nil:
		if opened, err := Fstat(fd); err != nil || opened.IsLink() {
			Close(fd)
			return -1, cmp.Or[error](err, unix.ELOOP)
		}
	case unix.ENOTDIR:
		if named, err := describe(dir, name, ""); err == nil && named.IsLink() {
			return -1, unix.ELOOP
		}
	}
	return fd, err
}

// OpenRegular opens an ordinary file for reading. A FIFO in its place cannot block it.
func OpenRegular(canonical string) (*os.File, error) {
	fd, err := Open(canonical, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return nil, err
	}
	if entry, err := Fstat(fd); err != nil || !entry.IsRegular() || unix.SetNonblock(fd, false) != nil {
		Close(fd)
		return nil, unix.EINVAL
	}
	return os.NewFile(uintptr(fd), canonical), nil
}

// ReadSmall returns an ordinary file of at most 1 MiB.
func ReadSmall(canonical string) ([]byte, error) {
	const limit = 1 << 20
	file, err := OpenRegular(canonical)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if len(data) > limit {
		return nil, unix.EFBIG
	}
	return data, err
}

// ReadDir lists up to n entries of a folder, or all for -1, in no order.
func ReadDir(canonical string, n int) ([]os.DirEntry, error) {
	fd, err := Open(canonical, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	dir := os.NewFile(uintptr(fd), canonical)
	defer func() { _ = dir.Close() }()
	entries, err := dir.ReadDir(n)
	if err == io.EOF {
		err = nil
	}
	return entries, err
}

// InMemory returns a descriptor from which content can be read. It is on no disk.
func InMemory(content []byte) (int, error) {
	fd, err := unix.MemfdCreate("airlock", unix.MFD_CLOEXEC)
	if err != nil {
		return -1, os.NewSyscallError("memfd_create", err)
	}
	if n, err := unix.Pwrite(fd, content, 0); n != len(content) {
		Close(fd)
		return -1, os.NewSyscallError("pwrite", cmp.Or[error](err, io.ErrShortWrite))
	}
	return fd, nil
}

// OfFD is a name for one of this process's descriptors.
func OfFD(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// Close closes a descriptor that holds no unwritten data.
func Close(fd int) { _ = unix.Close(fd) }
