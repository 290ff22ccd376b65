//go:build linux

package fileop

import (
	"cmp"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

func (r *request) read(out io.Writer) error {
	w, err := r.find()
	if err = cmp.Or(err, r.regular(w.last())); err != nil {
		return err
	}
	// Without /proc only the name can reopen it. Whatever has that name by now
	// lies in the same folder, and is checked again.
	var opened node
	if opened.fd, err = openAt(w.parent().fd, w.last().name, unix.O_RDONLY, 0); err == nil {
		err = unix.Fstat(opened.fd, &opened.stat)
	}
	if err = cmp.Or(r.failed(err), r.regular(opened)); err != nil {
		return err
	}
	_, err = io.Copy(out, os.NewFile(uintptr(opened.fd), r.given))
	return r.failed(err)
}
