//go:build linux

package fileop

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// maxLinks is the kernel's own bound on the links in one path.
const maxLinks = 40

// node is something that a walk has reached, held by an O_PATH descriptor.
type node struct {
	name string
	fd   int
	stat unix.Stat_t
}

func (n node) is(kind uint32) bool { return n.stat.Mode&unix.S_IFMT == kind }

func (n node) close() { _ = unix.Close(n.fd) }

// child opens name in the folder n. A symlink is opened itself.
func (n node) child(name string) (c node, err error) {
	c.name = name
	if c.fd, err = openAt(n.fd, name, unix.O_PATH, 0); err == nil {
		err = unix.Fstat(c.fd, &c.stat)
	}
	return c, err
}

// openAt never follows a link, and neither waits for a FIFO nor takes a terminal.
func openAt(dir int, name string, flags int, mode uint32) (int, error) {
	for {
		fd, err := unix.Openat(dir, name, flags|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, mode)
		if err != unix.EINTR {
			return fd, err
		}
	}
}

// target returns the text of the symlink n.
func (n node) target() (string, error) {
	buf := make([]byte, unix.PathMax)
	size, err := unix.Readlinkat(n.fd, "", buf)
	return string(buf[:max(size, 0)]), err
}

// walk is a path, resolved as far as it goes.
type walk struct {
	trail []node   // from the root, without links but for the last
	rest  []string // the components that were not reached
	err   error    // why not
	// linked counts the components at the front of rest that are a link's text.
	linked int
}

// resolve walks unsafePath from start. Without follow, it stops at a last
// component that is a link.
func resolve(start, unsafePath string, follow bool) *walk {
	w := &walk{rest: components(start + "/" + unsafePath)}
	root, err := node{fd: unix.AT_FDCWD}.child("/")
	w.trail, w.err = []node{root}, err
	for links := 0; len(w.rest) > 0 && w.err == nil; {
		if w.err = w.step(); w.err != nil || !w.last().is(unix.S_IFLNK) || len(w.rest) == 0 && !follow {
			continue
		}
		if links++; links > maxLinks {
			w.err = unix.ELOOP
		} else {
			w.err = w.followLink()
		}
	}
	return w
}

// components splits a path. A slash at its end becomes ".", which only a folder has.
func components(name string) []string {
	if strings.HasSuffix(name, "/") {
		name += "."
	}
	return slices.DeleteFunc(strings.Split(name, "/"), func(part string) bool { return part == "" })
}

func (w *walk) step() error {
	switch name := w.rest[0]; {
	case !w.last().is(unix.S_IFDIR):
		return unix.ENOTDIR
	case name == ".":
	case name == "..": // The kernel's would lead elsewhere once the folder has been moved.
		w.retreat(len(w.trail) - 1)
	default:
		next, err := w.last().child(name)
		if err != nil {
			return err
		}
		w.trail = append(w.trail, next)
	}
	w.rest, w.linked = w.rest[1:], max(w.linked-1, 0)
	return nil
}

func (w *walk) followLink() error {
	target, err := w.last().target()
	if err != nil {
		return err
	}
	if w.retreat(len(w.trail) - 1); path.IsAbs(target) {
		w.retreat(1)
	}
	parts := components(target)
	w.rest, w.linked = append(parts, w.rest...), w.linked+len(parts)
	return nil
}

// retreat shortens the trail to depth, but never leaves the root.
func (w *walk) retreat(depth int) {
	for len(w.trail) > max(depth, 1) {
		w.last().close()
		w.trail = w.trail[:len(w.trail)-1]
	}
}

func (w *walk) last() node { return w.trail[len(w.trail)-1] }

// parent returns the folder that holds the last node. The root holds itself.
func (w *walk) parent() node { return w.trail[max(len(w.trail)-2, 0)] }

// path returns the canonical path of where the walk has led, or would have.
func (w *walk) path() string {
	var names []string
	for _, n := range w.trail {
		names = append(names, n.name)
	}
	return path.Join(append(names, w.rest...)...)
}
