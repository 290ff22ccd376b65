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
}

// pointsBack tells a worktree from any other folder that its git folder may name.
func (w worktree) pointsBack() bool {
	pointer, err := hostfs.ReadSmall(w.top + "/.git")
	return err == nil && rules.PointerTarget(w.top, pointer) == w.dir
}

// readWorktrees takes few system calls for each, since there may be thousands.
func (n *Nested) readWorktrees() []worktree {
	parents := map[string]string{}
	for _, dir := range n.Worktrees {
		w, pointer := n.readWorktree(dir)
		if path.Base(pointer) == ".git" {
			w.top = n.canonical(strings.TrimSuffix(pointer, "/.git"), parents)
		}
		n.worktrees = append(n.worktrees, w)
	}
	return n.worktrees
}

func (n *Nested) readWorktree(dir string) (w worktree, pointer string) {
	w.dir = dir
	entries, err := hostfs.ReadDir(dir+"/.", MaxEntries) // The dot needs the right to enter, too.
	if err == unix.EACCES {
		n.Closed = append(n.Closed, dir)
	} else {
		n.look.Fail(dir, err)
	}
	for _, entry := range entries {
		w.hasLinks = w.hasLinks || entry.Type() == fs.ModeSymlink
		w.hasModules = w.hasModules || entry.Name() == "modules"
		w.hasConfig = w.hasConfig || entry.Name() == "config.worktree"
		w.made = w.made || entry.Name() == rules.MadeMark
		if entry.Name() == "gitdir" && entry.Type().IsRegular() {
			pointer = readPointer(n.look, dir+"/gitdir", dir, "")
		} else if entry.Name() == "gitdir" {
			pointer = pointerIn(n.look, dir, "gitdir")
		}
	}
	return w, pointer
}

// canonical is Lookup for one of many names in the same few folders.
func (n *Nested) canonical(name string, parents map[string]string) string {
	parent, base := path.Split(name)
	if parents[parent] == "" {
		parents[parent] = n.look.Lookup(parent + ".").Path
	}
	if name = path.Join(parents[parent], base); parents[parent] != "" && n.look.Lstat(name).IsLink() {
		return n.look.Lookup(name).Path
	}
	return name
}
