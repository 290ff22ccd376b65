//go:build linux

package hostfs

import (
	"cmp"
	"io"
	"os"
	"slices"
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
	fd, _, err := openRegular(canonical)
	if err != nil {
		return nil, err
	} else if err := unix.SetNonblock(fd, false); err != nil {
		Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), canonical), nil
}

func openRegular(canonical string) (fd int, size int64, err error) {
	if fd, err = Open(canonical, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY); err != nil {
		return -1, 0, err
	}
	entry, err := Fstat(fd)
	if err != nil || !entry.IsRegular() {
		Close(fd)
		return -1, 0, unix.EINVAL
	}
	return fd, entry.Size, nil
}

// ReadSmall returns an ordinary file of at most 1 MiB. A start may read thousands, so it takes four system calls.
func ReadSmall(canonical string) ([]byte, error) {
	const limit = 1 << 20
	fd, size, err := openRegular(canonical)
	if err != nil {
		return nil, err
	}
	defer Close(fd)
	for data := make([]byte, 0, min(size, limit)+1); len(data) <= limit; data = slices.Grow(data, 512) {
		n, err := unix.Read(fd, data[len(data):cap(data)])
		if err != nil && err != unix.EINTR {
			return nil, err
		} else if data = data[:len(data)+max(n, 0)]; len(data) <= limit && (n == 0 || n > 0 && int64(len(data)) == size) {
			return data, nil
		}
	}
	return nil, unix.EFBIG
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
