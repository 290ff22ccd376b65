//go:build linux

package toolcache

import "io/fs"

// source is a tool's cache on the host. The zero value is none.
type source struct {
	name    string // of its stamp, and in warnings
	host    string
	private string        // its mirror's place in the private cache
	watch   []string      // patterns for the few folders whose times change with the cache
	vague   bool          // some changes leave those times alone, so look again daily
	project []fs.FileInfo // and whenever one of these files changes

	// treat decides on an entry by its path below host.
	treat func(name string, isDir bool) treatment
}

// treatment is what becomes of one entry of a host cache.
type treatment int

const (
	skip      treatment = iota
	descend             // a folder of the sandbox's own, with each entry treated in turn
	link                // a symlink, for what a tool only reads, removes or renames over
	duplicate           // a copy, for what it writes in place
	wheel               // an unpacked wheel: a folder of links that appears whole or not at all
	borrow              // git's objects: an empty store that names the host's as its alternate
)

func unlessDir(isDir bool, t treatment) treatment {
	if isDir {
		return descend
	}
	return t
}
