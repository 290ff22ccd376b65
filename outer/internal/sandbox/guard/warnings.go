//go:build linux

package guard

import (
	"fmt"
	"slices"

	"github.com/airlock/airlock/outer/internal/hostfs"
)

// maxWarnings bounds the paths that one report names.
const maxWarnings = 50

// changeKind says what happened at a guarded path, from the least grave.
type changeKind int

const (
	folderReplaced changeKind = iota
	placeholderMade
	replaced
	cameBack
	submoduleClosed
)

// change sums up the moments in which one path had no guard.
type change struct {
	path   string
	hidden bool
	kind   changeKind
	count  int
	latest Mark
	told   bool
}

// Mark is a point in a sandbox's history of changes.
type Mark int

// changeLog has one change for each path.
type changeLog struct {
	changes          []*change
	byPath           map[string]*change
	latest, reported Mark
	urgent           func(warning string)
}

func (l *changeLog) record(g *guard, kind changeKind) {
	c := l.byPath[g.path]
	if c == nil {
		if l.byPath == nil {
			l.byPath = map[string]*change{}
		}
		c = &change{path: g.path, hidden: g.Hidden}
		l.changes, l.byPath[g.path] = append(l.changes, c), c
	}
	l.latest++
	c.kind, c.count, c.latest = max(c.kind, kind), c.count+1, l.latest
	// What a command may have planted cannot wait until the user has run it.
	if !c.hidden && !c.told && kind >= placeholderMade && kind != replaced {
		c.told = true
		l.urgent(c.String())
	}
}

// recordPresent notes the object that is at g's path now.
func (l *changeLog) recordPresent(g *guard, now hostfs.Entry, isPlaceholder bool) {
	switch c := l.byPath[g.path]; {
	case c != nil && c.latest > l.reported && now.ID == g.covered.ID: // A second try at the same object.
	case g.closesSubmodule:
		l.record(g, submoduleClosed)
	case isPlaceholder:
		l.record(g, placeholderMade)
	case g.gone:
		l.record(g, cameBack)
	default:
		l.record(g, replaced)
	}
}

// recordAbsent notes what may have been at g's path for a moment.
func (l *changeLog) recordAbsent(g *guard) {
	if g.created {
		l.record(g, replaced)
	} else if g.appeared && g.Hidden {
		l.record(g, folderReplaced)
	}
}

// warnings describes the paths that have changed after since.
func (l *changeLog) warnings(since Mark) (lines []string) {
	l.reported = l.latest
	changes := slices.DeleteFunc(slices.Clone(l.changes), func(c *change) bool { return c.latest <= since })
	for _, c := range changes[:min(len(changes), maxWarnings)] {
		lines = append(lines, c.String())
	}
	if more := len(changes) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("%d more protected paths were replaced during the run, and were unprotected for a moment", more))
	}
	return lines
}

func (c *change) String() string {
	when, risk := "during the run", "changed"
	if c.count > 1 {
		when += fmt.Sprintf(" (at least %d times)", c.count)
	}
	if c.hidden {
		risk = "read"
	}
	exposure := "commands could have " + risk + " it until it was protected again, or later through a descriptor opened in that moment"
	switch {
	case c.kind == folderReplaced:
		return fmt.Sprintf("the folder of %s was replaced %s; if the file was there for a moment, commands could have read it", c.path, when)
	case c.kind == submoduleClosed:
		return fmt.Sprintf("the submodule %s lost its .git %s, so it is read-only until the sandbox ends", c.path, when)
	case c.kind == placeholderMade:
		return fmt.Sprintf("%s was removed %s, and a placeholder took its place until the sandbox ends; %s", c.path, when, exposure)
	case c.hidden:
		return fmt.Sprintf("%s was replaced %s; %s", c.path, when, exposure)
	case c.kind == cameBack:
		return fmt.Sprintf("%s was removed and made again %s, by the host or by a command; %s; check it", c.path, when, exposure)
	default:
		return fmt.Sprintf("%s was replaced %s; %s; check that it is the host's, since a command could also have made it", c.path, when, exposure)
	}
}
