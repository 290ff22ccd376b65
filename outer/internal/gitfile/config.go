package gitfile

import (
	"slices"
	"strings"
)

// MaxConfig bounds a config file.
const MaxConfig = 16 << 20

// Setting is one line of git's config.
type Setting struct {
	Key   string // as `git config --list` spells it
	Value string
	Bare  bool // it has no equals sign, which means true
}

// Parts splits the key. Only the subsection may hold dots and capitals.
func (s Setting) Parts() (section, subsection, name string) {
	section, rest, _ := strings.Cut(s.Key, ".")
	last := strings.LastIndexByte(rest, '.')
	return section, rest[:max(last, 0)], rest[last+1:]
}

// Config is settings in the order of their file.
type Config []Setting

// Last returns the value that git would use.
func (c Config) Last(key string) string {
	for _, s := range slices.Backward(c) {
		if s.Key == key {
			return s.Value
		}
	}
	return ""
}

// ObjectFormat is the key that names a repository's hash function.
const ObjectFormat = "extensions.objectformat"

// Hash returns the hash function of the repository that has this config.
func (c Config) Hash() Hash {
	if c.Last(ObjectFormat) == "sha256" {
		return SHA256
	}
	return SHA1
}
