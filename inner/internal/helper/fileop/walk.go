//go:build linux

package fileop

import (
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/symlink"
)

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
	symlink.Result
	nodes []node // one for the root and for each component of Reached
	err   error  // why Rest is not empty
}

// resolve walks unsafePath from start, opening each component relative to the one before.
func resolve(start, unsafePath string, followLast bool) *walk {
	root, err := node{fd: unix.AT_FDCWD}.child("/")
	w := &walk{nodes: []node{root}, err: err}
	if err == nil {
		w.Result, w.err = symlink.Walk(start+"/"+unsafePath, followLast, w.open)
		w.returnTo(w.Reached)
	}
	return w
}

// open is the walk's [symlink.Readlink].
func (w *walk) open(dir, name string) (string, error) {
	w.returnTo(dir)
	if !w.last().is(unix.S_IFDIR) {
		return "", unix.ENOTDIR
	}
	if name == "." || name == ".." { // The kernel's ".." would lead elsewhere once the folder has been moved.
		return "", nil
	}
	next, err := w.last().child(name)
	if err != nil {
		return "", err
	}
	if w.nodes = append(w.nodes, next); next.is(unix.S_IFLNK) {
		return next.target()
	}
	return "", nil
}

// returnTo closes the nodes below a path that the walk has passed through.
func (w *walk) returnTo(canonical string) {
	depth := strings.Count(strings.TrimSuffix(canonical, "/"), "/")
	for len(w.nodes) > depth+1 {
		w.last().close()
		w.nodes = w.nodes[:len(w.nodes)-1]
	}
}

func (w *walk) last() node { return w.nodes[len(w.nodes)-1] }

// parent returns the folder that holds the last node. The root holds itself.
func (w *walk) parent() node { return w.nodes[max(len(w.nodes)-2, 0)] }
