//go:build linux

package toolcache

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
)

// These bound the work that a sandbox can cause by filling its cache.
const (
	maxEntries = 1_000_000
	maxDepth   = 24
	maxCopy    = 64 << 20
)

// mirror is one walk over a host cache and its image in the private cache.
type mirror struct {
	source
	top     *os.Root // the whole private cache
	hidden  []string
	entries int
	err     error // the first failure; the walk goes on without that entry
}

// folder is one level of the walk. The host's side is opened through os.Root
// too: a grant may have let a sandbox plant a link to a secret there.
type folder struct {
	name    string   // below the source
	depth   int      // how many folders lie above it
	host    *os.Root // nil if the host has it no longer
	private *os.Root
}

func mirrorSource(private *os.Root, s source, hidden []string) error {
	if canonical, err := filepath.EvalSymlinks(s.host); err == nil {
		s.host = canonical
	}
	m := mirror{source: s, top: private}
	for _, path := range hidden {
		if within(path, s.host) || within(s.host, path) {
			m.hidden = append(m.hidden, path)
		}
	}

	root := folder{name: "."}
	var err error
	if root.host, err = os.OpenRoot(s.host + "/."); err == nil {
		defer root.host.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := private.MkdirAll(s.private, 0o700); err != nil {
		return err
	}
	if root.private, err = openFolder(private, s.private); err != nil {
		return err
	}
	defer root.private.Close()
	m.note(m.walk(root, false))
	return m.err
}

// note keeps the first error that is not just a tool or another run at work.
func (m *mirror) note(err error) {
	if !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) {
		m.err = cmp.Or(m.err, err)
	}
}

// walk adds what the host has gained, and drops the links to what it has lost.
func (m *mirror) walk(f folder, isNew bool) error {
	offered, err := m.list(f.host)
	if err != nil {
		return err
	}
	var present map[string]fs.FileInfo
	if !isNew {
		if present, err = m.list(f.private); err != nil {
			return err
		}
	}
	for name, info := range offered {
		if !m.isHidden(path.Join(f.name, name)) {
			m.note(m.add(f, info, present[name]))
			delete(present, name)
		}
	}
	for _, info := range present {
		m.note(m.prune(f, info))
	}
	return nil
}

func (m *mirror) isHidden(name string) bool {
	return slices.ContainsFunc(m.hidden, func(hidden string) bool { return within(hidden, m.host+"/"+name) })
}

// add mirrors one entry. What the sandbox has under that name, if anything,
// stays, unless it is a copy that the host has since overtaken.
func (m *mirror) add(f folder, offered, present fs.FileInfo) error {
	name := path.Join(f.name, offered.Name())
	switch t := m.treat(name, offered.IsDir()); {
	case t == descend && offered.IsDir() && (present == nil || present.IsDir()):
		return m.enter(f, offered.Name(), true, present == nil)
	case t == link && present == nil:
		return f.private.Symlink(m.host+"/"+name, offered.Name())
	case t == duplicate && offered.Mode().IsRegular() && (present == nil || offered.ModTime().After(present.ModTime())):
		return m.copy(f, offered.Name())
	}
	return nil
}

// prune removes links that have lost their target: a tool would try to write through them.
func (m *mirror) prune(f folder, present fs.FileInfo) error {
	name := path.Join(f.name, present.Name())
	switch t := m.treat(name, present.IsDir()); {
	case t == descend && present.IsDir():
		return m.enter(f, present.Name(), false, false)
	case t == link && present.Mode()&fs.ModeSymlink != 0:
		if target, err := f.private.Readlink(present.Name()); err == nil && target == m.host+"/"+name {
			return f.private.Remove(present.Name())
		}
	}
	return nil
}

func (m *mirror) enter(parent folder, name string, onHost, isNew bool) (err error) {
	f := folder{name: path.Join(parent.name, name), depth: parent.depth + 1}
	if f.depth > maxDepth {
		return fmt.Errorf("%s is more than %d folders deep", f.name, maxDepth)
	}
	if onHost {
		if f.host, err = openFolder(parent.host, name); err != nil {
			return err
		}
		defer f.host.Close()
	}
	if isNew {
		m.note(parent.private.Mkdir(name, 0o700))
	}
	if f.private, err = openFolder(parent.private, name); err != nil {
		return err
	}
	defer f.private.Close()
	return m.walk(f, isNew)
}

func (m *mirror) copy(f folder, name string) error {
	file, err := f.host.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxCopy {
		return err
	}
	return replaceFile(m.top, io.LimitReader(file, info.Size()), path.Join(m.private, f.name, name))
}

// list reads a folder, which may be nil, within the walk's budget.
func (m *mirror) list(root *os.Root) (map[string]fs.FileInfo, error) {
	if root == nil {
		return nil, nil
	}
	dir, err := root.Open(".")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	infos := map[string]fs.FileInfo{}
	for m.entries <= maxEntries {
		batch, err := dir.Readdir(1024)
		m.entries += len(batch)
		for _, info := range batch {
			infos[info.Name()] = info
		}
		if err != nil {
			return infos, ignore(err, io.EOF)
		}
	}
	return nil, fmt.Errorf("it has more than %d entries", maxEntries)
}

// openFolder cannot block on a FIFO that was swapped in: the trailing dot makes
// os.Root open name with O_DIRECTORY.
func openFolder(parent *os.Root, name string) (*os.Root, error) {
	return parent.OpenRoot(name + "/.")
}
