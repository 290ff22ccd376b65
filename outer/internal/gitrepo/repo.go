//go:build linux

// Package gitrepo reads the layout of git repositories, without running git.
// All that it reads may have been written by a sandbox.
package gitrepo

import (
	"path"
	"strings"

	"github.com/airlock/airlock/outer/internal/hostpath"
)

// maxModuleDepth bounds the search for submodules, whose names may have slashes.
const maxModuleDepth = 12

// Repo is a working tree and the folders that git keeps for it.
type Repo struct {
	Top    string // the working tree
	Dir    string // its own git folder; empty if .git leads nowhere
	Common string // the folder with the objects, hooks and config
	// Proven says that Dir is Top/.git itself, or names Top as its working tree.
	// A pointer alone proves nothing: anyone can write one to anywhere.
	Proven bool
	// Links are the symlinks on the way from a pointer to Dir.
	Links []string
}

// At returns the repository whose working tree is top, if it has a .git.
func At(top string) (Repo, bool) {
	repo := Repo{Top: top}
	dotGit, _ := hostpath.Lstat(repo.DotGit())
	switch {
	case dotGit.IsDir():
		repo.Dir, repo.Common, repo.Proven = dotGit.Path, dotGit.Path, true
	case dotGit.IsRegular():
		repo.followPointer()
	}
	return repo, dotGit.Exists
}

// Enclosing returns the repository that dir lies in.
func Enclosing(dir string) (Repo, bool) {
	for ; ; dir = path.Dir(dir) {
		if repo, ok := At(dir); ok || dir == "/" {
			return repo, ok
		}
	}
}

// DotGit is the path of the working tree's .git.
func (r Repo) DotGit() string { return path.Join(r.Top, ".git") }

func (r *Repo) followPointer() {
	dir := pointer(r.DotGit(), "gitdir: ")
	if !dir.IsDir() || !IsGitDir(dir.Path) {
		return
	}
	r.Dir, r.Common, r.Links = dir.Path, dir.Path, dir.Links
	// The common folder follows from where Dir lies; commondir may only agree.
	if parent := path.Dir(r.Dir); path.Base(parent) == "worktrees" && IsGitDir(path.Dir(parent)) {
		r.Common = path.Dir(parent)
		r.Proven = pointer(r.Dir+"/gitdir", "").Path == r.DotGit() && pointer(r.Dir+"/commondir", "").Path == r.Common
	} else {
		r.Proven = WorkingTree(r.Dir) == r.Top
	}
}

// IsGitDir reports whether dir looks like a folder of git's own.
func IsGitDir(dir string) bool {
	head, _ := hostpath.Lstat(dir + "/HEAD")
	return head.Exists && !head.IsDir()
}

func pointer(file, prefix string) hostpath.Entry {
	text, _ := hostpath.ReadSmall(file)
	target, ok := strings.CutPrefix(strings.TrimRight(string(text), "\r\n"), prefix)
	if !ok {
		return hostpath.Entry{}
	}
	return lookupFrom(path.Dir(file), target)
}

func lookupFrom(base, target string) hostpath.Entry {
	if target == "" {
		return hostpath.Entry{}
	}
	if !path.IsAbs(target) {
		target = base + "/" + target
	}
	entry, _ := hostpath.Lookup(target)
	return entry
}

// WorkingTree returns the core.worktree of a submodule's git folder, or "".
func WorkingTree(dir string) string { return lookupFrom(dir, setting(dir, "worktree")).Path }

// setting returns the first value of a key that git writes on a line of its own.
func setting(dir, key string) string {
	text, _ := hostpath.ReadSmall(dir + "/config")
	for line := range strings.Lines(string(text)) {
		if name, value, ok := strings.Cut(line, "="); ok && strings.EqualFold(strings.TrimSpace(name), key) {
			return strings.NewReplacer(`\\`, `\`, `\"`, `"`, `"`, "").Replace(strings.TrimSpace(value))
		}
	}
	return ""
}

// Worktrees returns the git folders of the linked working trees of common.
func Worktrees(common string) []string { return subfolders(common + "/worktrees") }

// Modules returns the git folders of the submodules under dir, nested ones too.
func Modules(dir string) []string { return modules(dir+"/modules", maxModuleDepth) }

func modules(dir string, depth int) (found []string) {
	if depth == 0 {
		return nil
	}
	for _, sub := range subfolders(dir) {
		if IsGitDir(sub) {
			found, sub = append(found, sub), sub+"/modules"
		}
		found = append(found, modules(sub, depth-1)...)
	}
	return found
}

func subfolders(dir string) (found []string) {
	entries, _ := hostpath.ReadDir(dir, -1)
	for _, entry := range entries {
		if entry.IsDir() {
			found = append(found, dir+"/"+entry.Name())
		}
	}
	return found
}
