//go:build linux

package gate

import (
	"io/fs"
	"path"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gate/fuse"
)

// list returns a folder's entries, the host's and the pending ones.
func (s *share) list(dir string, isPending bool) (entries []fuse.DirEntry, _ error) {
	found := s.pendingIn(dir)
	if !isPending {
		onHost, err := s.entries(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range onHost {
			if name := entry.Name(); found[name] == 0 && !s.isHidden(path.Join(dir, name)) {
				entries = append(entries, fuse.DirEntry{Name: name, Mode: typeOf(entry)})
			}
		}
	}
	found["."], found[".."] = unix.S_IFDIR, unix.S_IFDIR
	for name, kind := range found {
		entries = append(entries, fuse.DirEntry{Name: name, Mode: kind})
	}
	return entries, nil
}

func typeOf(entry fs.DirEntry) uint32 {
	if entry.IsDir() {
		return unix.S_IFDIR
	} else if entry.Type().IsRegular() {
		return unix.S_IFREG
	}
	return 0 // Whoever cares asks.
}

func (s *share) isHidden(name string) bool {
	v, done := s.view()
	defer done()
	return v.IsHidden(name)
}
