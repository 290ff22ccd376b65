//go:build linux

package fileop

import (
	"bufio"
	"cmp"
	"io"
	"math"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/filecmd"
)

// read prints length bytes from offset, or all the rest if length is negative.
func (r *request) read(out io.Writer, offset, length int64) error {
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
	if offset > 0 {
		if _, err := unix.Seek(opened.fd, offset, io.SeekStart); err == unix.EINVAL {
			return nil // No file here can be that long.
		} else if err != nil {
			return r.failed(err)
		}
	}
	if rest := math.MaxInt64 - offset; length < 0 || length > rest { // The kernel refuses a read whose end overflows.
		length = rest
	}
	_, err = io.Copy(out, io.LimitReader(os.NewFile(uintptr(opened.fd), r.given), length))
	return r.failed(err)
}

// describe prints the entries of a folder that is to be listed, or else one for the path.
func (r *request) describe(out io.Writer) error {
	w, err := r.find()
	if err != nil {
		return err
	}
	if r.op == filecmd.List && w.last().is(unix.S_IFDIR) {
		return r.failed(r.list(out, w.last(), w.Path()))
	}
	entry := entryOf(w.last())
	if named := resolve(r.start, r.given, false); named.err == nil && named.last().is(unix.S_IFLNK) {
		link := entryOf(named.last())
		entry.Name, entry.Target = link.Name, link.Target
	}
	return r.failed(send(out, entry))
}

func (r *request) list(out io.Writer, dir node, canonical string) error {
	buffered := bufio.NewWriter(out)
	err := dir.eachChild(func(child node) error {
		entry := entryOf(child)
		entry.Hidden = r.zones[path.Join(canonical, child.name)].Access == filecmd.Hidden
		return send(buffered, entry)
	})
	if err != nil {
		return err
	}
	return buffered.Flush()
}

// names returns those in the folder n, all at once: removing entries may reorder the rest.
func (n node) names() ([]string, error) {
	fd, err := openAt(n.fd, ".", unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	folder := os.NewFile(uintptr(fd), n.name)
	defer func() { _ = folder.Close() }()
	return folder.Readdirnames(-1)
}

// eachChild visits what the folder n holds.
func (n node) eachChild(visit func(node) error) error {
	names, err := n.names()
	if err != nil {
		return err
	}
	return n.eachOf(names, visit)
}

// eachOf visits those names in the folder n, less what vanishes meanwhile.
func (n node) eachOf(names []string, visit func(node) error) (err error) {
	for i := 0; i < len(names) && err == nil; i++ {
		var child node
		if child, err = n.child(names[i]); err == nil {
			err = visit(child)
			child.close()
		} else if err == unix.ENOENT {
			err = nil
		}
	}
	return err
}

func entryOf(n node) *filecmd.Entry {
	entry := &filecmd.Entry{Name: n.name, Mode: n.stat.Mode, Size: n.stat.Size}
	entry.Seconds, entry.Nanos = n.stat.Mtim.Unix()
	if n.is(unix.S_IFLNK) {
		entry.Target, _ = n.target() // The rest of the entry holds without it.
	}
	return entry
}

func send(out io.Writer, entry *filecmd.Entry) error {
	_, err := out.Write(filecmd.AppendFrame(nil, control.Encode(entry)))
	return err
}
