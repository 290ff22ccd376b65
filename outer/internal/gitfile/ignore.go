package gitfile

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// maxStars bounds the wildcards of a pattern, since matching them backtracks.
const maxStars = 8

// Ignore is the patterns of a .gitignore file.
type Ignore []ignorePattern

type ignorePattern struct {
	glob                        string
	negated, onlyDirs, anywhere bool
}

// ParseIgnore leaves out a pattern that it cannot use.
func ParseIgnore(text []byte) (list Ignore) {
	braces := strings.NewReplacer(`\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`) // They mean nothing to git.
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		line = strings.TrimRight(line, "\r\n")
		if trimmed := strings.TrimRight(line, " "); !strings.HasSuffix(trimmed, `\`) {
			line = trimmed
		}
		if line == "" || line[0] == '#' || strings.Count(line, "*") > maxStars {
			continue
		}
		var p ignorePattern
		line, p.negated = strings.CutPrefix(line, "!")
		line, p.onlyDirs = strings.CutSuffix(line, "/")
		p.anywhere, p.glob = !strings.Contains(line, "/"), braces.Replace(strings.TrimPrefix(line, "/"))
		if strings.HasSuffix(p.glob, "/**") { // For git that is all within a folder, and not the folder.
			p.glob += "/*"
		}
		if doublestar.ValidatePattern(p.glob) {
			list = append(list, p)
		}
	}
	return list
}

// Match judges a name that is relative to the file's folder. The last pattern that matches decides.
func (list Ignore) Match(name string, isDir bool) (ignored, decided bool) {
	for _, p := range slices.Backward(list) {
		subject := name
		if p.anywhere {
			subject = path.Base(name)
		}
		if (isDir || !p.onlyDirs) && doublestar.MatchUnvalidated(p.glob, subject) {
			return !p.negated, true
		}
	}
	return false, false
}
