//go:build linux

package fileop

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/filecmd"
)

// destination is where a write goes.
type destination struct {
	dir     node     // the deepest folder that exists
	missing []string // the folders to make beneath it
	name    string
	old     *node // the file to replace, if any
}

func (r *request) write(in io.Reader) error {
	to, err := r.destination()
	if err != nil {
		return err
	}
	temp, err := newTempFile(to.dir.fd, to.old)
	if err != nil {
		return r.failed(err)
	}
	defer temp.discard()
	if err := receive(temp.file, in); err != nil {
		return r.failed(err)
	}
	// Only now, so that a write which fails leaves no folders behind.
	dir, err := makeFolders(to.dir, to.missing)
	if err == nil {
		err = temp.commit(dir.fd, to.name)
	}
	return r.failed(err)
}

func (r *request) destination() (*destination, error) {
	w := resolve(r.start, r.given, false)
	if err := r.permit(w.Path(), filecmd.Writable); err != nil {
		return nil, err
	}
	switch old := w.last(); {
	case w.err == unix.ENOENT && !w.RestInLink && !slices.Contains(w.Rest, ".."):
		last := len(w.Rest) - 1
		if w.Rest[last] == "." {
			return nil, r.failed(unix.EISDIR)
		}
		return &destination{dir: old, missing: w.Rest[:last], name: w.Rest[last]}, nil
	case w.err != nil:
		return nil, r.failed(w.err)
	case old.is(unix.S_IFLNK):
		return nil, cmp.Or[error](r.permit(resolve(r.start, r.given, true).Path(), filecmd.Hidden),
			r.refuse(fault.PathForbidden, "it is a symlink").WithHint("name the file that it leads to, or remove the link first"))
	case old.is(unix.S_IFREG) && r.zones.At(w.Path()).Path == w.Path():
		return nil, r.refuse(fault.PathForbidden, "it is a mount of its own, which cannot be replaced atomically").
			WithHint("grant its folder instead, or change it in place with a command")
	default:
		return &destination{dir: w.parent(), name: old.name, old: &old}, r.regular(old)
	}
}

// receive copies frames up to the empty one, by which the caller commits.
func receive(file io.Writer, in io.Reader) error {
	buf := new([filecmd.MaxFrame]byte)
	for {
		data, err := filecmd.ReadFrame(in, buf)
		if err != nil {
			return errors.New("the content was cut short")
		}
		if _, err := file.Write(data); err != nil || len(data) == 0 {
			return err
		}
	}
}

// makeFolders makes each name inside the one before, and returns the last.
func makeFolders(dir node, names []string) (_ node, err error) {
	for _, name := range names {
		if err := unix.Mkdirat(dir.fd, name, 0o777); err != nil && err != unix.EEXIST {
			return dir, err
		}
		// If a link has taken its place, whatever is done in it fails with ENOTDIR.
		if dir, err = dir.child(name); err != nil {
			return dir, err
		}
	}
	return dir, nil
}
