//go:build linux

package journal

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/draft"
	"github.com/airlock/airlock/outer/internal/hostfs"
)

var errChanged = errors.New("it is not as it was")

// swap carries out the steps that are not done. A path that has changed is a Conflict, unless it may be skipped.
func (t *transaction) swap(maySkip bool) (skipped []string, _ error) {
	if err := t.openFolders(); err != nil {
		return nil, err
	}
	for i := range t.Steps {
		t.book.progress("applying", i, len(t.Steps))
		s := &t.Steps[i]
		err := t.inFolder(i, t.forward)
		switch name := path.Join(string(t.Roots[s.Root].Path), string(s.Path)); {
		case err == errChanged && maySkip:
			s.Skipped, skipped = true, append(skipped, name)
		case err == errChanged:
			return nil, Conflict{name}
		case err != nil:
			return nil, &fs.PathError{Op: "cannot change", Path: name, Err: err}
		}
	}
	return skipped, t.closeFolders(func(f folder) uint32 { return f.After })
}

// swapBack undoes the steps that are done.
func (t *transaction) swapBack() error {
	err := t.openFolders()
	for i := len(t.Steps) - 1; i >= 0 && err == nil; i-- {
		if done, failure := t.isDone(i); failure != nil || done {
			err = cmp.Or(failure, t.inFolder(i, t.backward))
		}
	}
	if err != nil {
		return err
	}
	return t.closeFolders(func(f folder) uint32 { return f.Before })
}

// isDone goes by the step's slot, which nothing else changes.
func (t *transaction) isDone(i int) (bool, error) {
	s := t.Steps[i]
	if s.onlyChmods() || t.hosts[s.Root] == nil {
		return false, nil
	}
	slot, err := draft.StatAt(t.slots[s.Root], strconv.Itoa(i))
	if !s.New.Exists() {
		return slot.Exists(), err
	}
	return slot.Inode != s.New.Inode, err
}

// inFolder calls act with the folder that a step's path is in.
func (t *transaction) inFolder(i int, act func(i, dir int) error) error {
	s, dir, err := t.Steps[i], -1, errChanged
	if host := t.hosts[s.Root]; host != nil {
		dir, err = host.Open(path.Dir(string(s.Path)), unix.O_PATH|unix.O_DIRECTORY)
	}
	if err == nil {
		defer hostfs.Close(dir)
		return act(i, dir)
	} else if err != errChanged && !isGone(err) {
		return err
	}
	if done, err := t.isDone(i); err != nil || done { // A later step has taken the folder away.
		return err
	}
	return errChanged
}

func isGone(err error) bool { return err == unix.ENOENT || err == unix.ENOTDIR || err == unix.ELOOP }

// isStill leaves out the change time, which the rename of another link would alter.
func isStill(now, was draft.Stat) bool {
	if now.Changed = was.Changed; was.IsDir() {
		return now.IsDir() && now.Inode == was.Inode
	}
	return now == was
}

func (t *transaction) forward(i, dir int) error {
	s, slot := t.Steps[i], strconv.Itoa(i)
	if done, err := t.isDone(i); err != nil || done || s.onlyChmods() {
		return err
	}
	if t.Roots[s.Root].Staging != "" && s.New.Exists() { // Another sandbox can reach it there.
		if staged, err := draft.StatAt(t.slots[s.Root], slot); err != nil || staged.Changed != s.New.Changed {
			return cmp.Or(err, errChanged)
		}
	}
	return t.exchange(i, dir, s.Old, s.New)
}

func (t *transaction) backward(i, dir int) error {
	return t.exchange(i, dir, t.Steps[i].New, t.Steps[i].Old)
}

// exchange moves what a step's path has to its slot, and what the slot has to the path. Nothing is overwritten.
func (t *transaction) exchange(i, dir int, atPath, inSlot draft.Stat) error {
	s := t.Steps[i]
	name, slots, slot := path.Base(string(s.Path)), t.slots[s.Root], strconv.Itoa(i)
	if now, err := draft.StatAt(dir, name); err != nil || !isStill(now, atPath) {
		return cmp.Or(err, errChanged)
	}
	if atPath.IsDir() {
		if names, err := t.hosts[s.Root].List(string(s.Path)); err != nil || len(names) > 0 {
			return cmp.Or(err, errChanged)
		}
	}
	switch {
	case !inSlot.Exists():
		return unix.Renameat2(dir, name, slots, slot, unix.RENAME_NOREPLACE)
	case atPath.Exists():
		return unix.Renameat2(slots, slot, dir, name, unix.RENAME_EXCHANGE)
	default:
		return unix.Renameat2(slots, slot, dir, name, unix.RENAME_NOREPLACE)
	}
}

func (t *transaction) openFolders() (err error) {
	for i := 0; i < len(t.Folders) && err == nil; i++ {
		err = t.chmod(t.Folders[i], func(mode uint32) uint32 { return mode | unix.S_IRWXU })
	}
	return err
}

func (t *transaction) closeFolders(modeOf func(folder) uint32) error {
	for _, f := range slices.Backward(t.Folders) {
		if mode := modeOf(f); mode != 0 {
			if err := t.chmod(f, func(uint32) uint32 { return mode }); err != nil {
				return err
			}
		}
	}
	return nil
}

// chmod does nothing where there is no folder.
func (t *transaction) chmod(f folder, edit func(uint32) uint32) error {
	host := t.hosts[f.Root]
	if host == nil {
		return nil
	}
	fd, err := host.Open(string(f.Path), unix.O_PATH|unix.O_DIRECTORY)
	if isGone(err) {
		return nil
	}
	var st draft.Stat
	if err == nil {
		defer hostfs.Close(fd)
		st, err = draft.StatAt(fd, "")
	}
	if mode := edit(st.Mode); err == nil && mode != st.Mode {
		err = unix.Chmod(hostfs.OfFD(fd), mode&^unix.S_IFMT)
	}
	if err != nil {
		return &fs.PathError{Op: "cannot set the mode of", Path: host.Abs(string(f.Path)), Err: err}
	}
	return nil
}
