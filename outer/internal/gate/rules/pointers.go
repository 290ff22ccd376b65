package rules

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
)

func checkCommonDir(_ *decision, content []byte) error {
	if string(content) != "../..\n" {
		return refuse("it tells git to look in another place")
	}
	return nil
}

// checkGitDir allows a worktree where commands can write anyway, or where the host has nothing.
func checkGitDir(d *decision, content []byte) error {
	pointer := strings.TrimSuffix(string(content), "\n")
	if top := path.Dir(d.absolute(pointer)); !isPlainPath(pointer) || path.Base(pointer) != ".git" || !d.Host.Writable(top) && d.Host.Exists(top) {
		return refuse("it tells git to look in another place")
	}
	return nil
}

// PointerTarget returns the git folder that a .git file in dir names, or "" unless it is spelled as git does.
func PointerTarget(dir string, content []byte) string {
	target, ok := strings.CutPrefix(strings.TrimSuffix(string(content), "\n"), "gitdir: ")
	if !ok || !isPlainPath(target) {
		return ""
	} else if path.IsAbs(target) {
		return target
	}
	return path.Join(dir, target)
}

// checkPointer covers the .git file of a submodule.
func checkPointer(d *decision, content []byte) error {
	dir := path.Dir(path.Join(d.Path, d.name))
	target := PointerTarget(dir, content)
	if strings.HasPrefix(string(content), "gitdir: /") && target != "" { // The host may know that folder by another name.
		target = d.Host.OnHost(target)
	}
	if target == "" || !d.Host.MayServe(target, dir) {
		return refuse("git on the host would enter a repository that is not one of this one's submodules")
	}
	relative, err := filepath.Rel(dir, target)
	d.verdict.Submodules = []Submodule{{Path: dir, GitFolder: target, Coming: true}}
	d.verdict.Content = []byte("gitdir: " + relative + "\n")
	return err
}

// checkWorktreeSetting covers core.worktree, which says where a submodule's files are.
func (d *decision) checkWorktreeSetting(value string) bool {
	top := d.absolute(value)
	isOther := func(known string) bool { return known != top }
	if d.rest != "config" || !isPlainPath(value) || slices.ContainsFunc(d.Host.Tops(d.absolute(".")), isOther) {
		return false
	}
	d.verdict.Submodules = append(d.verdict.Submodules, Submodule{Path: top, GitFolder: d.absolute("."), InOwnWorktree: d.inOwnWorktree})
	return true
}

// IsDotGit also knows the names that some filesystems take for .git.
func IsDotGit(name string) bool {
	name, _, _ = strings.Cut(name, ":")
	name = strings.Map(func(r rune) rune {
		if r >= 0x200c && r <= 0x206f || r == 0xfeff {
			return -1
		}
		return r
	}, strings.TrimRight(name, ". "))
	return strings.EqualFold(name, ".git") || strings.EqualFold(name, "git~1")
}
