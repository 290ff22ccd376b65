//go:build linux

package toolcache

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// source is a tool's cache on the host. The zero value is none.
type source struct {
	name    string // of its stamp, and in warnings
	host    string
	private string        // its mirror's path in the private cache
	watch   []string      // patterns for the few folders whose times change with the cache
	daily   bool          // some changes leave those times alone, so look again daily
	project []fs.FileInfo // and whenever one of these files changes

	// cleared is the folder of the private cache that the tool's own cleaning
	// removes. The stamp is kept there, so that it goes with the mirror.
	cleared string

	// actionFor chooses the action for an entry, by its path below host.
	actionFor func(name string, isDir bool) action
}

func (s source) stampName() string { return path.Join(s.cleared, stateDir, s.name) }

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

func descendOr(isDir bool, forFile action) action {
	if isDir {
		return descend
	}
	return forFile
}

// command is what Seed guesses the needed tools from.
type command struct {
	folders []string // in which to look for project files
	argv    []string
	words   []string // of argv
}

// wordsOf splits arguments as if they were scripts, and keeps the last part of each path.
func wordsOf(argv []string) (words []string) {
	isBoundary := func(r rune) bool { return strings.ContainsRune(" \t\n;&|()`'\"=", r) }
	for word := range strings.FieldsFuncSeq(strings.Join(argv, " "), isBoundary) {
		words = append(words, word[strings.LastIndexByte(word, '/')+1:])
	}
	return words
}

// files returns those of the named files that are in the command's folders.
func (cmd command) files(names ...string) (found []fs.FileInfo) {
	for _, folder := range cmd.folders {
		for _, name := range names {
			if info, err := os.Lstat(folder + "/" + name); err == nil {
				found = append(found, info)
			}
		}
	}
	return found
}

func (cmd command) has(names ...string) bool { return len(cmd.files(names...)) > 0 }

func (cmd command) mentions(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(cmd.words, word) })
}
