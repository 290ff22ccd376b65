//go:build linux

package toolcache

import (
	"io/fs"
	"os"
	"slices"
	"strings"
)

// command is what Seed guesses the needed tools from: the arguments, and the
// folders in which to look for project files.
type command struct {
	folders []string
	argv    []string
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

// mentions reports whether argv has one of the words, in a path or a script too.
func (cmd command) mentions(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		return slices.ContainsFunc(cmd.argv, func(arg string) bool { return hasWord(arg, word) })
	})
}

func hasWord(text, word string) bool {
	const boundaries = " \t\n;&|()`'\"="
	for from := 0; ; {
		i := strings.Index(text[from:], word)
		if i < 0 {
			return false
		}
		start, end := from+i, from+i+len(word)
		if (start == 0 || strings.IndexByte(boundaries+"/", text[start-1]) >= 0) &&
			(end == len(text) || strings.IndexByte(boundaries, text[end]) >= 0) {
			return true
		}
		from = end
	}
}
