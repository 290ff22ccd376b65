//go:build linux

package toolcache

import (
	"os"
	"slices"
	"strings"
)

// tool is a package manager whose host cache can be mirrored.
type tool struct {
	name     string
	commands string // words in a command line that call for it
	markers  string // files in a project that do
	source   func(Cache) source
}

var tools = [...]tool{
	{"go", "go", "go.sum go.work", Cache.goSource},
	{"npm", "npm npx", "package.json", Cache.npmSource},
	{"pip", "pip pip3 pipx", "requirements.txt pyproject.toml setup.py", Cache.pipSource},
	{"uv", "uv uvx", "uv.lock pyproject.toml requirements.txt", Cache.uvSource},
	{"cargo", "cargo", "Cargo.toml", Cache.cargoSource},
}

// source is a tool's cache on the host. The zero value is none.
type source struct {
	host    string
	private string   // its mirror's place in the private cache
	watch   []string // patterns for the few folders whose times change with the cache
	vague   bool     // some changes leave those times alone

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
)

func unlessDir(isDir bool, t treatment) treatment {
	if isDir {
		return descend
	}
	return t
}

// marker returns the first of the tool's marker files in folders, or nil.
func (t tool) marker(folders []string) os.FileInfo {
	for _, folder := range folders {
		for name := range strings.FieldsSeq(t.markers) {
			if info, err := os.Lstat(folder + "/" + name); err == nil {
				return info
			}
		}
	}
	return nil
}

// mentionedIn reports whether argv names the tool, in a path or a script too.
func (t tool) mentionedIn(argv []string) bool {
	for command := range strings.FieldsSeq(t.commands) {
		if slices.ContainsFunc(argv, func(arg string) bool { return hasWord(arg, command) }) {
			return true
		}
	}
	return false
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
