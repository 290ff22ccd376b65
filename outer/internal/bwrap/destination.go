//go:build linux

package bwrap

import (
	"path"
	"strconv"

	"github.com/airlock/airlock/outer/internal/plan"
)

const (
	// linkFolder holds the symlinks through which destinations are named.
	linkFolder = "/dev/.airlock-paths"
	// maxLinked is the size of plan up to which a link for every mount fits in maxArguments.
	maxLinked = 1000
)

// destination returns the name under which bubblewrap is to find dest.
//
// It walks a destination folder by folder, creating each that is missing, and
// since 0.12.0 opening each for reading. It does neither to the folders that a
// symlink leads through. So a link gets it past a folder that cannot be listed,
// and keeps it from making again, on the host, a folder that has just been removed.
// The inner stage verifies every mount under its real name.
func (c *Command) destination(dest string, isDir bool, on *plan.Mount) string {
	if on == nil {
		return dest
	}
	parent, listable := path.Dir(dest), c.layout.Listable
	couldCreate := on.Kind == plan.Bind && on.Access == plan.Write && c.size <= maxLinked
	switch {
	case isDir && (couldCreate || !listable(parent)) && c.layout.Enterable(dest):
		return c.link(dest) + "/." // The last part may not be a link.
	case couldCreate && parent != on.Dest:
		return c.link(parent) + "/" + path.Base(dest)
	}
	for dir := path.Dir(parent); dir != "/"; dir = path.Dir(dir) {
		if listable(dir) {
			continue
		}
		if !on.FromHost() { // Folders in a tmpfs are for bubblewrap to create.
			return plan.Rebase(dest, on.Dest, c.link(on.Dest))
		}
		return c.link(parent) + "/" + path.Base(dest)
	}
	return dest
}

// link returns a symlink to dir. It is relative, since before 0.12.0 an
// absolute one would be followed from outside the new root.
func (c *Command) link(dir string) string {
	if c.links[dir] == "" {
		c.links[dir] = linkFolder + "/" + strconv.Itoa(len(c.links))
		c.add("--symlink", "../.."+dir, c.links[dir])
	}
	return c.links[dir]
}
