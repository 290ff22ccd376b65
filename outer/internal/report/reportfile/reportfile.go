//go:build linux

// Package reportfile writes a report where the caller asked, and nowhere else,
// even when that lies where a sandbox can write.
package reportfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/outer/internal/trust"
	"github.com/airlock/airlock/shared/fault"
)

// File is an open report file. A nil File discards the report.
type File struct {
	file      *os.File
	path      string // canonical; empty for an inherited descriptor
	untrusted bool
}

// Open opens name, or returns nil for "".
func Open(name string, model trust.Model) (*File, error) {
	if name == "" {
		return nil, nil
	}
	absolute := model.Caller.Abs(name)
	if absolute != name && model.LinkToCurrent(trust.Recorded) != "" {
		absolute = model.Caller.Path("PWD") + "/" + name // So that it is refused for that link.
	}
	f, err := open(absolute, model)
	if err != nil {
		return nil, fault.New(fault.PolicyInvalid, "cannot open the report %s: %v", name, err).
			WithHint("give --report an ordinary file in a folder that exists, or /dev/fd/N")
	}
	return f, nil
}

func open(name string, model trust.Model) (*File, error) {
	if fd, ok := descriptor(name); ok {
		// A duplicate keeps the offset, and works for a socket too.
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
		if err != nil || flags&unix.O_ACCMODE == unix.O_RDONLY {
			return nil, errors.New("the descriptor is not open for writing")
		}
		if fd, err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3); err != nil {
			return nil, err
		}
		return &File{file: os.NewFile(uintptr(fd), name)}, nil
	}

	entry, err := hostfs.Lookup(name)
	if err != nil {
		return nil, err
	}
	if link := model.FirstLink(trust.Suspect, entry.Links); link != "" {
		return nil, fmt.Errorf("a sandbox could have made the symlink %s; if you mean %s, name that instead", link, entry.Path)
	}
	f := &File{path: entry.Path, untrusted: model.Is(trust.Granted, entry.Path) || entry.IsRegular() && model.Is(trust.Recorded, entry.Path)}
	return f, f.create()
}

func (f *File) create() error {
	flags := unix.O_WRONLY | unix.O_CREAT | unix.O_TRUNC | unix.O_NOCTTY
	if f.untrusted {
		// What is there may be a FIFO, or a hard link to a file that matters.
		dir, err := hostfs.Open(path.Dir(f.path), unix.O_PATH|unix.O_DIRECTORY)
		if err != nil {
			return err
		}
		defer hostfs.Close(dir)
		var st unix.Stat_t
		if unix.Fstatat(dir, path.Base(f.path), &st, unix.AT_SYMLINK_NOFOLLOW) == nil && (st.Mode&unix.S_IFMT != unix.S_IFREG || st.Nlink > 1) {
			_ = unix.Unlinkat(dir, path.Base(f.path), 0) // If it stays, the open fails.
			flags |= unix.O_EXCL
		}
		flags |= unix.O_NONBLOCK
	}
	fd, err := hostfs.Open(f.path, flags)
	if err == nil {
		f.file = os.NewFile(uintptr(fd), f.path)
	}
	return err
}

func descriptor(name string) (int, bool) {
	switch name {
	case "/dev/stdout":
		return 1, true
	case "/dev/stderr":
		return 2, true
	}
	dir, number := path.Split(name)
	fd, err := strconv.ParseUint(number, 10, 31)
	return int(fd), err == nil && (dir == "/dev/fd/" || dir == "/proc/self/fd/")
}

// Path returns the ordinary file that the sandbox must not change, if there is one.
func (f *File) Path() string {
	if f == nil {
		return ""
	}
	name, _ := os.Readlink(hostfs.OfFD(int(f.file.Fd())))
	// After a failure to look it is returned, for the survey to refuse.
	if entry, err := hostfs.Lstat(name); !strings.HasPrefix(name, "/") || err == nil && !entry.IsRegular() {
		return ""
	}
	return name
}

// Write writes the report as one line, and closes the file.
func (f *File) Write(r *report.Report) error {
	if f == nil {
		return nil
	}
	// A sandbox that was already up had no read-only mount over it.
	if f.untrusted {
		_ = f.file.Close() // Nothing was written to it.
		if err := f.create(); err != nil {
			return &os.PathError{Op: "cannot write the report", Path: f.path, Err: err}
		}
	}
	encoder := json.NewEncoder(f.file)
	encoder.SetEscapeHTML(false)
	return errors.Join(encoder.Encode(r), f.file.Close())
}
