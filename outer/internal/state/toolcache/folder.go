//go:build linux

package toolcache

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
)

// folder is one level of the walk. The host's side is opened through os.Root
// too: a grant may have let a sandbox create a link to a secret there.
type folder struct {
	name    string   // below the source
	depth   int      // how many folders lie above it
	host    *os.Root // nil if the host has it no longer
	private *os.Root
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
		if err := m.stopped(); err != nil {
			return nil, err
		}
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

// openListed opens the very folder that was listed, never a link swapped in since.
func openListed(parent *os.Root, listed fs.FileInfo) (*os.Root, error) {
	root, err := openFolder(parent, listed.Name())
	if err != nil {
		return nil, err
	}
	if opened, err := root.Stat("."); err != nil || !os.SameFile(opened, listed) {
		_ = root.Close()
		return nil, fs.ErrNotExist
	}
	return root, nil
}

// newestFirst orders entries so that a limit cuts off the least useful.
func newestFirst(infos map[string]fs.FileInfo) []fs.FileInfo {
	return slices.SortedFunc(maps.Values(infos), func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
}

// replaceLink makes name a symlink to target in one step.
func replaceLink(private *os.Root, target, name string) error {
	staged := name + "." + rand.Text()
	if err := private.Symlink(target, staged); err != nil {
		return err
	}
	return commit(private, staged, name, nil)
}

// replaceFile makes name a file with that content in one step, so that no tool
// sees half of it, and nothing that the sandbox left under the name is opened.
func replaceFile(private *os.Root, content io.Reader, name string) error {
	staged := stagingDir + "/" + rand.Text()
	file, err := private.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return commit(private, staged, name, errors.Join(err, file.Close()))
}

// commit renames staged to name, or removes it after a failure.
func commit(private *os.Root, staged, name string, err error) error {
	if err == nil {
		err = private.Rename(staged, name)
	}
	if err != nil {
		_ = private.Remove(staged) // The first error is the one to report.
	}
	return err
}
