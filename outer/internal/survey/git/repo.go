//go:build linux

// Package git finds what the host's git will read and run, without running
// git. All that it reads may have been written by a sandbox.
package git

import (
	"path"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/hostfs"
)

// Repo is a working tree and the folders that git keeps for it.
type Repo struct {
	Top    string // the working tree, or a bare repository's own folder
	Dir    string // its git folder; empty if .git leads to none
	Common string // the folder with the objects, hooks and config
	// Proven says that Dir is Top/.git itself, or names Top as its working tree
	// and lies where git would have put it. Anyone can write a pointer to anywhere.
	Proven bool
	// Back is the file in Dir that names Top, if Top has a pointer.
	Back string
	// Links are the symlinks on the way from a pointer to Dir, and back.
	Links []string
}

// At returns the repository whose top is the given folder. Dir is empty if there is none.
func At(look *hostfs.Reader, top string) Repo {
	repo := Repo{Top: top}
	switch dotGit := look.Lookup(repo.DotGit()); {
	case dotGit.IsDir() && isGitDir(look, dotGit.Path):
		repo.Dir, repo.Common, repo.Proven = dotGit.Path, dotGit.Path, len(dotGit.Links) == 0
	case dotGit.IsRegular():
		repo.followPointer(look, dotGit)
	case isComplete(look, top):
		repo.Dir, repo.Common, repo.Proven = top, top, true
	}
	return repo
}

// Enclosing returns the nearest repository that dir lies in. It is for advice:
// what cannot be looked at counts as none.
func Enclosing(dir string) (Repo, bool) {
	for ; ; dir = path.Dir(dir) {
		if repo := At(new(hostfs.Reader), dir); repo.Dir != "" || dir == "/" {
			return repo, repo.Dir != ""
		}
	}
}

// HolderOf returns the .git that keeps a submodule's git folder, or "" for any other folder.
func HolderOf(dir string) string {
	if i := strings.LastIndex(dir, "/.git/"); i >= 0 && strings.Contains(dir[i:], "/modules/") {
		return dir[:i+len("/.git")]
	}
	return ""
}

// DotGit is the path of the working tree's .git.
func (r Repo) DotGit() string { return path.Join(r.Top, ".git") }

// Bare reports whether the repository has no working tree.
func (r Repo) Bare() bool { return r.Dir == r.Top }

func (r *Repo) followPointer(look *hostfs.Reader, file hostfs.Entry) {
	dir := look.Lookup(readPointer(look, file.Path, r.Top, "gitdir: "))
	if !dir.IsDir() || !isGitDir(look, dir.Path) {
		return
	}
	r.Dir, r.Common, r.Links = dir.Path, dir.Path, slices.Concat(file.Links, dir.Links)
	// The common folder follows from where Dir lies; commondir may only agree.
	if parent := path.Dir(r.Dir); path.Base(parent) == "worktrees" && isGitDir(look, path.Dir(parent)) {
		r.Common, r.Back = path.Dir(parent), r.Dir+"/gitdir"
		back, common := look.Lookup(pointerIn(look, r.Dir, "gitdir")), look.Lookup(pointerIn(look, r.Dir, "commondir"))
		r.Links = slices.Concat(r.Links, back.Links, common.Links)
		r.Proven = back.Path == r.DotGit() && common.Path == r.Common && isOnlyGits(look, r.Common)
	} else if i := strings.Index(r.Dir, "/modules/"); i >= 0 {
		r.Back = r.Dir + "/config"
		back := look.Lookup(from(r.Dir, readConfig(look, r.Back).Last("core.worktree")))
		r.Links = slices.Concat(r.Links, back.Links)
		r.Proven = back.Path == r.Top && isSubmoduleOf(look, r.Dir, path.Dir(r.Top))
	}
}

// isSubmoduleOf reports whether dir lies among the submodules of a repository at or above top.
func isSubmoduleOf(look *hostfs.Reader, dir, top string) bool {
	for ; top != "/"; top = path.Dir(top) {
		if super := At(look, top); super.Dir != "" && strings.HasPrefix(dir, super.Dir+"/modules/") {
			return super.Proven
		}
	}
	return false
}

// isGitDir takes either file as proof: a sandbox that may commit can take HEAD away.
func isGitDir(look *hostfs.Reader, dir string) bool {
	return hasFile(look, dir, "HEAD") || hasFile(look, dir, "config")
}

// isComplete is git's own test of a folder that is not named .git.
func isComplete(look *hostfs.Reader, dir string) bool {
	return hasFile(look, dir, "HEAD") && look.Lookup(dir+"/objects").IsDir() && look.Lookup(dir+"/refs").IsDir()
}

// gitsNames are what git keeps in a common folder, besides names such as FETCH_HEAD.
var gitsNames = []string{
	"branches", "config", "config.worktree", "description", "gc.log", "gc.pid", "hooks", "index", "info", "lfs", "logs", "modules",
	"objects", "packed-refs", "refs", "reftable", "rr-cache", "shallow", "worktrees",
}

// isOnlyGits tells a common folder from a project that was furnished to pass for one.
func isOnlyGits(look *hostfs.Reader, dir string) bool {
	if strings.Contains(dir+"/", ".git/") {
		return isComplete(look, dir)
	}
	for _, entry := range look.ReadDir(dir, MaxEntries) {
		if name := strings.TrimSuffix(entry.Name(), ".lock"); !strings.HasSuffix(name, "HEAD") && !slices.Contains(gitsNames, name) {
			return false
		}
	}
	return isComplete(look, dir)
}

func hasFile(look *hostfs.Reader, dir, name string) bool {
	entry := look.Lstat(dir + "/" + name)
	return entry.Exists && !entry.IsDir()
}

// readPointer returns the path that a file holds after the prefix, or "".
func readPointer(look *hostfs.Reader, file, base, prefix string) string {
	text, _, _ := strings.Cut(strings.TrimRight(string(look.ReadSmall(file)), "\r\n"), "\x00")
	if target, ok := strings.CutPrefix(text, prefix); ok {
		return from(base, target)
	}
	return ""
}

func pointerIn(look *hostfs.Reader, dir, name string) string {
	if file := look.Lookup(dir + "/" + name); file.IsRegular() {
		return readPointer(look, file.Path, dir, "")
	}
	return ""
}

// from makes a name absolute. It leaves ".." alone, which may follow a symlink.
func from(base, name string) string {
	if name == "" || path.IsAbs(name) {
		return name
	}
	return base + "/" + name
}
