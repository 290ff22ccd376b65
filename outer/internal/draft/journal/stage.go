//go:build linux

package journal

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/draft"
	"github.com/airlock/airlock/outer/internal/hostfs"
)

// stage fills the slots, and saves the steps.
func (t *transaction) stage(ctx context.Context, edits []Edit) error {
	if err := t.makeSlots(); err != nil {
		return err
	}
	retime(edits)
	for i, e := range edits {
		t.book.progress("copying", i, len(edits))
		s := step{Root: t.rootOf(e.Root), Path: draft.Name(e.Name), Old: e.Old, New: e.New, Undo: e.Undo, KeepsTime: e.KeepsTime, Note: e.Note}
		err := ctx.Err()
		if err == nil && s.New.Exists() && !s.onlyChmods() {
			s.New, s.Sum, err = fill(t.slots[s.Root], strconv.Itoa(i), e)
		}
		if err != nil {
			return fmt.Errorf("cannot copy %s: %w", e.Path(), err)
		}
		t.Steps = append(t.Steps, s)
	}
	err := cmp.Or(t.findFolders(), os.MkdirAll(t.book.history(), 0o700))
	for i := 0; i < len(t.Roots) && err == nil && t.Undoes == ""; i++ {
		if t.Roots[i].Staging != "" {
			err = t.keepOld(i)
		}
	}
	if err != nil {
		return err
	}
	return draft.Save(t.dir+swapping, &t.Journal, true)
}

// fill makes what an edit is to put in place.
func fill(dir int, slot string, e Edit) (staged draft.Stat, sum string, err error) {
	switch {
	case e.New.IsDir():
		err = unix.Mkdirat(dir, slot, 0o700)
	case e.mayLink && link(e.Source, e.SourceName, dir, slot) == nil: // That keeps its owner, its attributes and its other names.
		err = setTime(dir, slot, e.New)
	default:
		sum, err = copyTo(dir, slot, e)
	}
	if err == nil {
		staged, err = draft.StatAt(dir, slot)
	}
	staged.Mode = e.New.Mode
	return staged, sum, err
}

func link(source *draft.Tree, name string, dir int, slot string) error {
	folder, err := source.Open(path.Dir(name), unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer hostfs.Close(folder)
	return unix.Linkat(folder, path.Base(name), dir, slot, 0)
}

func copyTo(dir int, slot string, e Edit) (sum string, err error) {
	content := io.NopCloser(bytes.NewReader(e.Content))
	if e.Content == nil && e.New.HasContent() {
		if content, err = e.Source.Content(e.SourceName); err != nil {
			return "", err
		}
	}
	defer content.Close()
	switch e.New.Type() {
	case unix.S_IFREG:
		err = writeFile(dir, slot, func(file *os.File) (err error) {
			if source, isFile := content.(*os.File); isFile && e.New.Size > maxSummed {
				err = copyData(file, source, e.New.Size)
			} else {
				sum, err = draft.Sum(e.Path(), io.TeeReader(content, file))
			}
			return cmp.Or(err, unix.Fchmod(int(file.Fd()), e.New.Perm()))
		})
	case unix.S_IFLNK:
		var target bytes.Buffer
		if sum, err = draft.Sum(e.Path(), io.TeeReader(content, &target)); err == nil {
			err = unix.Symlinkat(target.String(), dir, slot)
		}
	default:
		err = makeNode(dir, slot, e.New)
	}
	if err != nil {
		return "", err
	}
	return sum, setTime(dir, slot, e.New)
}

func setTime(dir int, name string, st draft.Stat) error {
	err := unix.UtimesNanoAt(dir, name, []unix.Timespec{{Nsec: unix.UTIME_OMIT}, unix.NsecToTimespec(st.Modified)}, unix.AT_SYMLINK_NOFOLLOW)
	if err == unix.EPERM { // Another user's, which is being put back.
		return nil
	}
	return err
}

// maxSummed bounds the files that an undo knows by their content. It knows larger ones by size and time.
const maxSummed = 64 << 20

// copyData leaves holes as they are.
func copyData(to, from *os.File, size int64) error {
	for end := int64(0); ; {
		start, err := from.Seek(end, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			return to.Truncate(size)
		} else if err != nil {
			return err
		} else if end, err = from.Seek(start, unix.SEEK_HOLE); err != nil {
			return err
		}
		_, err = from.Seek(start, io.SeekStart)
		_, toErr := to.Seek(start, io.SeekStart)
		if err = cmp.Or(err, toErr); err == nil {
			_, err = io.CopyN(to, from, end-start)
		}
		if err != nil {
			return err
		}
	}
}

func writeFile(dir int, name string, write func(*os.File) error) error {
	fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), "its copy")
	return cmp.Or(write(file), file.Close())
}

// makeNode makes a FIFO, or the name of a socket.
func makeNode(dir int, name string, st draft.Stat) error {
	if err := unix.Mknodat(dir, name, st.Type(), 0); err != nil {
		return err
	}
	fd, err := unix.Openat(dir, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer hostfs.Close(fd)
	return unix.Chmod(hostfs.OfFD(fd), st.Perm())
}

// keepOld copies into the store the files that will end up in a staging folder outside it.
func (t *transaction) keepOld(root int) error {
	dir, err := hostfs.Open(slotsIn(t.dir, root), unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer hostfs.Close(dir)
	for i, s := range t.Steps {
		if t.book.progress("keeping the old files", i, len(t.Steps)); s.Root != root || !s.Old.Exists() || s.Old.IsDir() {
			continue
		}
		if _, err := copyTo(dir, strconv.Itoa(i), Edit{New: s.Old, Source: t.hosts[root], SourceName: string(s.Path)}); err != nil {
			return fmt.Errorf("cannot keep the old %s in %s: %w", s.Path, t.book.store.Dir, err)
		}
	}
	return nil
}

// retime dates the new files now, so that a build finds them newer than what it has made. It keeps their order.
func retime(edits []Edit) {
	var times []int64
	for _, e := range edits {
		times = append(times, e.New.Modified)
	}
	slices.Sort(times)
	times = slices.Compact(times)
	first := time.Now().UnixNano() - int64(len(times))
	for i, e := range edits {
		if rank, _ := slices.BinarySearch(times, e.New.Modified); e.New.IsRegular() && !e.KeepsTime && e.New.Size <= maxSummed {
			edits[i].New.Modified = first + int64(rank)
		}
	}
}
