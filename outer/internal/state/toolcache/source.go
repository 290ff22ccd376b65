//go:build linux

package toolcache

import "io/fs"

// source is a tool's cache on the host. The zero value is none.
type source struct {
	name    string // of its stamp, and in warnings
	host    string
	private string        // its mirror's path in the private cache
	watch   []string      // patterns for the few folders whose times change with the cache
	daily   bool          // some changes leave those times alone, so look again daily
	project []fs.FileInfo // and whenever one of these files changes

	// actionFor chooses the action for an entry, by its path below host.
	actionFor func(name string, isDir bool) action
}

// action is how to mirror one entry of a host cache.
type action int

const (
	skip      action = iota
	descend          // a real folder, with an action for each entry
	link             // a symlink, for what a tool only reads, removes or renames over
	copyFile         // a copy, for what it writes in place
	wheel            // an unpacked wheel: a folder of links that appears whole or not at all
	alternate        // git's objects: an empty store that names the host's as its alternate
)

func descendOr(isDir bool, t action) action {
	if isDir {
		return descend
	}
	return t
}
