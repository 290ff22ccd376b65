//go:build linux

// Package gitrepo reads the layout of git repositories, without running git.
// All that it reads may have been written by a sandbox.
package gitrepo

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostpath"
)

// Repo is a working tree and the folders that git keeps for it.
type Repo struct {
	Top    string // the working tree
	Dir    string // its own git folder; empty if .git leads nowhere
	Common string // the folder with the objects, hooks and config
	// Proven says that Dir is Top/.git itself, or names Top as its working tree.
	// A pointer alone proves nothing: anyone can write one to anywhere.
	Proven bool
	// Links are the symlinks on the way from a pointer to Dir, and back.
	Links []string
	// Closed is the common folder that .git may lead to, if a mode bars the way.
	Closed string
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
	if !dir.IsDir() || !isGitDir(dir.Path) {
		r.noteClosed(dir.Path)
		return
	}
	r.Dir, r.Common = dir.Path, dir.Path
	// The common folder follows from where Dir lies; commondir may only agree.
	if parent := path.Dir(r.Dir); path.Base(parent) == "worktrees" && isGitDir(path.Dir(parent)) {
		back, common := pointer(r.Dir+"/gitdir", ""), pointer(r.Dir+"/commondir", "")
		r.Common, r.Links = path.Dir(parent), slices.Concat(dir.Links, back.Links, common.Links)
		r.Proven = back.Path == r.DotGit() && common.Path == r.Common
	} else {
		back := workingTree(r.Dir)
		r.Proven, r.Links = back.Path == r.Top, slices.Concat(dir.Links, back.Links)
	}
}

func (r *Repo) noteClosed(dir string) {
	if _, err := hostpath.Lstat(dir + "/config"); dir == "" || err != unix.EACCES {
		return
	}
	if r.Closed = dir; path.Base(path.Dir(dir)) == "worktrees" {
		r.Closed = path.Dir(path.Dir(dir))
	}
}

// isGitDir takes either file as proof: a sandbox that may commit can take HEAD away.
func isGitDir(dir string) bool { return hasFile(dir, "HEAD") || hasFile(dir, "config") }

func hasFile(dir, name string) bool {
	entry, _ := hostpath.Lstat(dir + "/" + name)
	return entry.Exists && !entry.IsDir()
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

// workingTree follows the core.worktree of a submodule's git folder.
func workingTree(dir string) hostpath.Entry { return lookupFrom(dir, setting(dir, "worktree")) }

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
