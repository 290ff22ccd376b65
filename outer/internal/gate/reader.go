//go:build linux

package gate

import (
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gate/rules"
	"github.com/airlock/airlock/outer/internal/gitfile"
	"github.com/airlock/airlock/outer/internal/hostfs"
)

// reader is the rules' way to the host's files, for one decision.
type reader struct {
	*share
	mapped [][]byte
}

// view returns the rules as they apply now. What it has read is valid until done.
func (s *share) view() (v rules.View, done func()) {
	r := &reader{share: s}
	return rules.View{Folder: &s.Folder, Files: r, Now: time.Now().UnixNano(), Context: s.gate.ctx}, func() {
		for _, data := range r.mapped {
			_ = unix.Munmap(data) // It was mapped.
		}
	}
}

func (s *share) kindOf(name string) (rules.Kind, error) {
	v, done := s.view()
	defer done()
	return v.File(name)
}

// absent makes a file in the place of a folder count as nothing, as it does for git.
func absent(err error) error {
	if err == unix.ENOTDIR {
		return unix.ENOENT
	}
	return err
}

func (r *reader) Lstat(name string) (rules.Info, error) {
	fd, err := r.open(name, unix.O_PATH, 0)
	if err != nil {
		return rules.Info{}, absent(err)
	}
	defer hostfs.Close(fd)
	entry, err := hostfs.Fstat(fd)
	return rules.Info{IsDir: entry.IsDir(), IsRegular: entry.IsRegular(), Inode: entry.ID.Inode, Born: entry.ID.Birth, Changed: entry.Changed, Modified: entry.Modified}, err
}

func (r *reader) Read(name string) ([]byte, error) {
	o, err := r.onHost(name)
	if err != nil {
		return nil, absent(err)
	}
	defer o.close()
	if o.kind() == unix.S_IFDIR {
		return nil, unix.ENOENT
	}
	fd, err := o.reopen(unix.O_RDONLY)
	if err != nil {
		return nil, &os.PathError{Op: "read", Path: name, Err: err}
	}
	defer hostfs.Close(fd)
	if slices.Contains([]string{".pack", ".idx"}, path.Ext(name)) { // These are large, and nothing shortens them.
		return r.mapFile(fd, o.Size)
	}
	return readAll(fd, o.Size)
}

func (r *reader) mapFile(fd int, size int64) ([]byte, error) {
	if size == 0 {
		return []byte{}, nil
	}
	data, err := unix.Mmap(fd, 0, int(size), unix.PROT_READ, unix.MAP_SHARED)
	if err == nil {
		r.mapped = append(r.mapped, data)
	}
	return data, err
}

func readAll(fd int, size int64) ([]byte, error) {
	if size > gitfile.MaxIndex {
		return nil, unix.EFBIG
	}
	data := make([]byte, size)
	n, err := unix.Pread(fd, data, 0)
	return data[:max(n, 0)], err
}

func (r *reader) List(name string) (names []string, _ error) {
	entries, err := r.entries(name)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, absent(err)
}

func (s *share) entries(name string) ([]os.DirEntry, error) {
	fd, err := s.open(path.Clean(name), unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	dir := os.NewFile(uintptr(fd), hostfs.OfFD(fd))
	defer dir.Close()
	return dir.ReadDir(-1)
}
