//go:build linux

package gitrepo

import (
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostpath"
)

// maxModuleDepth bounds the search for submodules, whose names may have slashes.
const maxModuleDepth = 12

// bulkFolders are large parts of a git folder that hold no other.
var bulkFolders = []string{"objects", "refs", "logs", "lfs", "rr-cache"}

// Nested lists the git folders that lie inside a repository's common folder.
type Nested struct {
	Worktrees []string
	Modules   []string // of every working tree, and of each other
	// Closed are folders that cannot be searched, and so may hold more.
	Closed []string
}

// NestedIn searches a common folder.
func NestedIn(common string) Nested {
	var n Nested
	n.Worktrees = n.subfolders(common + "/worktrees")
	for _, dir := range append([]string{common}, n.Worktrees...) {
		n.findModules(dir+"/modules", maxModuleDepth)
	}
	return n
}

// Pointers returns the .git files that lead to the nested folders.
func (n Nested) Pointers() (files []string) {
	for _, dir := range n.Worktrees {
		if file := pointer(dir+"/gitdir", "").Path; path.Base(file) == ".git" {
			files = append(files, file)
		}
	}
	for _, dir := range n.Modules {
		if top := workingTree(dir); top.Exists {
			files = append(files, path.Join(top.Path, ".git"))
		}
	}
	return files
}

// findModules knows a submodule by its config, which no sandbox can remove. It
// looks inside one too, since a sandbox can make a folder above look like one.
func (n *Nested) findModules(dir string, depth int) {
	if depth == 0 {
		return
	}
	isModule := hasFile(dir, "config")
	if isModule {
		n.Modules = append(n.Modules, dir)
	}
	for _, sub := range n.subfolders(dir) {
		if !isModule || !slices.Contains(bulkFolders, path.Base(sub)) || hasFile(sub, "config") {
			n.findModules(sub, depth-1)
		}
	}
}

func (n *Nested) subfolders(dir string) (found []string) {
	entries, err := hostpath.ReadDir(dir+"/.", -1) // The dot needs the right to enter, too.
	if err == unix.EACCES {
		n.Closed = append(n.Closed, dir)
	}
	for _, entry := range entries {
		if entry.IsDir() {
			found = append(found, dir+"/"+entry.Name())
		}
	}
	return found
}
