//go:build linux

package agent

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// MaxFile bounds a file that is read whole.
const MaxFile = 2 << 20

func lock(name string, flags, how int) (*os.File, error) {
	file, err := os.OpenFile(name, flags, 0o600)
	if err != nil {
		return nil, err
	}
	for err = unix.EINTR; err == unix.EINTR; {
		err = unix.Flock(int(file.Fd()), how)
	}
	if err != nil {
		return nil, errors.Join(&os.PathError{Op: "cannot lock", Path: name, Err: err}, file.Close())
	}
	return file, nil
}

// unlock does not leave that to Close: a child between fork and exec shares the lock.
func unlock(file *os.File) error {
	return errors.Join(unix.Flock(int(file.Fd()), unix.LOCK_UN), file.Close())
}

// overwrite replaces the JSON in a file with one write, so that no reader finds it empty or partial.
func overwrite(file *os.File, text []byte) error {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if int64(len(text)) > size { // A full disk must fail before the old content is touched.
		if _, err := file.Write(spaces(len(text) - int(size))); err != nil {
			return err
		}
	}
	if _, err := file.WriteAt(slices.Concat(text, spaces(int(size)-len(text))), 0); err != nil {
		return err
	}
	return file.Truncate(int64(len(text)))
}

func spaces(n int) []byte { return bytes.Repeat([]byte(" "), max(0, n)) }

// read returns a file of the folder.
func (f *Folder) read(name string) ([]byte, error) {
	file, err := f.files.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	return readAll(file, MaxFile)
}

// readAll closes the file.
func readAll(file *os.File, limit int64) ([]byte, error) {
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return nil, cmp.Or(err, fmt.Errorf("it is not an ordinary file of at most %d MiB", limit>>20))
	}
	return io.ReadAll(io.LimitReader(file, limit))
}

// write replaces a file of the folder in one step.
func (f *Folder) write(name string, content io.Reader) error {
	if err := f.files.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	temporary := path.Join(path.Dir(name), ".airlock-"+rand.Text())
	file, err := f.files.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err = cmp.Or(err, file.Close()); err == nil {
		err = f.files.Rename(temporary, name)
	}
	if err != nil {
		_ = f.files.Remove(temporary)
	}
	return err
}
