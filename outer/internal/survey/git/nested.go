//go:build linux

package git

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/shared/fault"
)

const (
	// maxModuleDepth bounds the search for submodules, whose names may have slashes.
	maxModuleDepth = 12
	// MaxEntries bounds how much of a git folder is listed.
	MaxEntries = 100_000
)

// bulkFolders are large parts of a git folder that hold no other.
var bulkFolders = []string{"objects", "refs", "logs", "lfs", "rr-cache"}

// Nested lists the git folders that lie inside a repository's common folder.
type Nested struct {
	Worktrees []string
	Modules   []string // of every working tree, and of each other
	// Closed are folders that cannot be searched, and so may hold more.
	Closed []string

	worktrees []worktree
	look      *hostfs.Reader
	listed    int
	// named is true for the folder of each submodule in a superproject's
	// config, and false for the folders that lead to one.
	named map[string]bool
}

// NestedIn searches a common folder.
func NestedIn(look *hostfs.Reader, memo Memo, common string) *Nested {
	n := &Nested{look: look, named: map[string]bool{}}
	n.Worktrees = n.subfolders(common + "/worktrees")
	n.findModules(common+"/modules", common, maxModuleDepth)
	for _, w := range n.readWorktrees(memo, common) {
		if w.holds(aModulesFolder) {
			n.findModules(w.dir+"/modules", common, maxModuleDepth)
		}
	}
	if n.Incomplete() {
		look.Fail(common, fault.New(fault.LimitExceeded, "cannot find the submodules to protect in %s: the search passed %d entries", common, MaxEntries).
			WithHint("remove what does not belong in its modules and worktrees folders, such as submodules that are no longer in use"))
	}
	return n
}

// Incomplete reports whether the search gave up at MaxEntries.
func (n *Nested) Incomplete() bool { return n.listed > MaxEntries }

// topOfModule returns the working tree that a submodule's git folder names, or "".
func (n *Nested) topOfModule(dir string) string {
	if top := readConfig(n.look, dir+"/config").Last("core.worktree"); top != "" {
		return n.look.Lookup(from(dir, top)).Path
	}
	return ""
}

// findModules searches the modules folder that goes with the config in super.
func (n *Nested) findModules(modules, super string, depth int) {
	folders := n.subfolders(modules)
	if len(folders) == 0 {
		return
	}
	for _, s := range readConfig(n.look, super+"/config") {
		if name, ok := strings.CutPrefix(s.Key[:strings.LastIndexByte(s.Key, '.')], "submodule."); ok && strings.Count(name, "/") < depth {
			dir := modules
			for part := range strings.SplitSeq(name, "/") {
				if dir += "/" + part; !n.named[dir] {
					n.named[dir] = false
				}
			}
			n.named[dir] = true
		}
	}
	for _, dir := range folders {
		n.search(dir, depth-1)
	}
}

// search knows a submodule by its config, which no sandbox can remove. But one
// can add a config to any folder, so only the superproject's word, which it
// cannot change, lets the search skip anything.
func (n *Nested) search(dir string, depth int) {
	if depth <= 0 || n.Incomplete() {
		return
	}
	if hasFile(n.look, dir, "config") {
		n.Modules = append(n.Modules, dir)
	}
	for _, sub := range n.subfolders(dir) {
		_, leadsToModule := n.named[sub]
		switch name := path.Base(sub); {
		case !n.named[dir], leadsToModule:
			n.search(sub, depth-1)
		case name == "modules":
			n.findModules(sub, dir, depth-1)
		case !slices.Contains(bulkFolders, name):
			n.search(sub, depth-1)
		}
	}
}

func (n *Nested) subfolders(dir string) (found []string) {
	if n.Incomplete() {
		return nil
	}
	entries, err := hostfs.ReadDir(dir+"/.", MaxEntries+1) // The dot needs the right to enter, too.
	if n.listed += len(entries); err == unix.EACCES {
		n.Closed = append(n.Closed, dir)
	} else if err != unix.ELOOP { // A symlink is an input of its own.
		n.look.Fail(dir, err)
	}
	for _, entry := range entries {
		if entry.IsDir() {
			found = append(found, dir+"/"+entry.Name())
		}
	}
	return found
}
