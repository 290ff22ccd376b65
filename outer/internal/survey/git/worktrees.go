//go:build linux

package git

import (
	"io/fs"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gate/rules"
	"github.com/airlock/airlock/outer/internal/hostfs"
)

// worktree is what a linked worktree's git folder holds.
type worktree struct {
	dir                                   string
	top                                   string // canonical; empty if it names none
	hasLinks, hasModules, hasConfig, made bool
	// pointsBack tells one that a command has made from any other folder that its git folder may name.
	pointsBack bool
}

// readWorktrees looks at many at once, since there may be thousands.
// Whatever fails is tried again alone, by the Reader that knows what a failure means.
func (n *Nested) readWorktrees() []worktree {
	n.worktrees = hostfs.LookAtEach(n.Worktrees, func(dir string) worktree {
		var look hostfs.Reader
		if w, closed := readWorktree(&look, dir); !closed && look.Err() == nil {
			return w
		}
		return worktree{}
	})
	for i, dir := range n.Worktrees {
		closed := false
		if n.worktrees[i].dir == "" {
			n.worktrees[i], closed = readWorktree(n.look, dir)
		}
		if closed {
			n.Closed = append(n.Closed, dir)
		}
	}
	return n.worktrees
}

func readWorktree(look *hostfs.Reader, dir string) (w worktree, closed bool) {
	entries, err := hostfs.ReadDir(dir+"/.", MaxEntries) // The dot needs the right to enter, too.
	if closed = err == unix.EACCES; !closed {
		look.Fail(dir, err)
	}
	var pointer string
	for _, entry := range entries {
		w.hasLinks = w.hasLinks || entry.Type() == fs.ModeSymlink
		w.hasModules = w.hasModules || entry.Name() == "modules"
		w.hasConfig = w.hasConfig || entry.Name() == "config.worktree"
		w.made = w.made || entry.Name() == rules.MadeMark
		if entry.Name() == "gitdir" && entry.Type().IsRegular() {
			pointer = readPointer(look, dir+"/gitdir", dir, "")
		} else if entry.Name() == "gitdir" {
			pointer = pointerIn(look, dir, "gitdir")
		}
	}
	top, namesTop := strings.CutSuffix(pointer, "/.git")
	if w.dir = dir; !namesTop {
		return w, closed
	}
	// A name that ReadSmall can open has no symlink in it.
	if w.top, w.pointsBack = top, w.made && top == path.Clean(top) && leadsTo(top, dir); !w.pointsBack {
		w.top = look.Lookup(top).Path
		w.pointsBack = w.made && leadsTo(w.top, dir)
	}
	return w, closed
}

func leadsTo(top, dir string) bool {
	pointer, err := hostfs.ReadSmall(top + "/.git")
	return err == nil && rules.PointerTarget(top, pointer) == dir
}
