package rules

import (
	"path"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/gitfile"
)

// place says which git folder a name is in. Each folder is empty or ends in a slash.
type place struct {
	name string
	// dir is a repository's own folder, or that of one of its worktrees. common is the former.
	dir, common string
	rest        string // below dir
	// unborn says that the name is among the submodules, in no git folder so far.
	unborn bool
	// inOwnWorktree says that it is among the data of a worktree that a command has made, at any depth.
	inOwnWorktree bool
}

// maxDepth bounds a submodule's name, as the search for submodules does.
const maxDepth = 12

// locate goes by position, except among the submodules: their names may have
// slashes, so the first folder on the way with a HEAD or a config is one.
func (d *decision) locate(name string) place {
	p := place{name: name, rest: name}
	for !d.IsWorktree {
		top, below, _ := strings.Cut(p.rest, "/")
		switch id, _, isInside := strings.Cut(below, "/"); {
		case top == "worktrees" && isInside && p.dir == p.common:
			p.dir += "worktrees/" + id + "/"
			p.inOwnWorktree = p.inOwnWorktree || d.exists(p.dir+MadeMark)
		case top == "modules" && below != "":
			dir, found := d.moduleOn(p.dir+"modules/", below)
			if p.unborn = !found; p.unborn {
				return p
			}
			p.dir, p.common = dir, dir
		default:
			return p
		}
		p.rest = name[len(p.dir):]
	}
	return p
}

func (d *decision) moduleOn(dir, below string) (string, bool) {
	parts := strings.Split(below, "/")
	for _, part := range parts[:len(parts)-1] {
		if dir += part + "/"; d.isRegular(dir+"config") || d.isRegular(dir+"HEAD") {
			return dir, true
		}
	}
	return "", false
}

func (d *decision) isRegular(name string) bool {
	info, _ := d.lstat(name)
	return info.IsRegular
}

// isBlank reports whether a folder holds no more than `git init` makes. Only such a one
// may become a git folder or cease to be one, which changes the meaning of all below it.
func (d *decision) isBlank(dir string) bool {
	room := 100
	var walk func(rest string) bool
	walk = func(rest string) bool {
		return !slices.ContainsFunc(d.list(dir+rest), func(entry string) bool {
			name := rest + entry
			if room--; room < 0 {
				return true
			} else if info, _ := d.lstat(dir + name); info.IsDir {
				return !walk(name + "/")
			}
			name = strings.TrimSuffix(name, ".lock")
			return !slices.Contains([]string{"HEAD", "config", "description", "info/exclude", "refs/heads", "reftable/tables.list"}, name) && !isTable(name) && !matches(name, sampleHooks)
		})
	}
	return walk("")
}

func (d *decision) isBlankModule() bool {
	return d.common != "" && d.dir == d.common && d.isBlank(d.dir)
}

func (d *decision) inWorktreeData() bool { return d.dir != d.common }

// MadeMark is in the data of each worktree that a command has made. It lists
// the worktree's submodules, each with a NUL after it.
// It is read-only once the worktree has been audited.
const MadeMark = "made-in-airlock"

// maxMark keeps it small enough for the audit to read.
const maxMark = 512 << 10

func (d *decision) isOwnWorktree() bool { return d.inWorktreeData() && d.exists(d.dir+MadeMark) }

// worktree returns the folder that this worktree's data is for, or "".
func (d *decision) worktree() string {
	if pointer := strings.TrimRight(string(d.read(d.dir+"gitdir")), "\r\n"); pointer != "" {
		return path.Dir(d.absolute(pointer))
	}
	return ""
}

// absolute resolves a path that is relative to the git folder.
func (d *decision) absolute(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(d.Path, d.dir, name)
}

// mayGoWhole reports whether a worktree's data is a command's own, or left over.
func (d *decision) mayGoWhole() bool {
	top := d.worktree()
	return d.isOwnWorktree() || top == "" || !d.Host.Exists(top+"/.git") && !d.exists(d.dir+"locked")
}

// MayServe reports whether the .git of the submodule at top may lead to a folder. That must be a
// submodule's or a worktree's git folder, or be able to become one, and git must not take another top for its working tree.
func (v View) MayServe(name, top string) bool {
	// If a folder above became a git folder, a command could write anything below one of these.
	parts := strings.Split(strings.ToLower(name), "/")
	if slices.ContainsFunc(parts[min(2, len(parts)):], func(part string) bool { return oneOf(part, "lfs rr-cache logs refs") }) {
		return false
	}
	d := v.decide(name + "/")
	switch {
	case d.IsWorktree, d.unborn && !d.isBlank(name+"/"), !d.unborn && (d.dir == "" || d.rest != ""):
		return false
	case !d.unborn && slices.ContainsFunc(d.configuredTops(), func(configured string) bool { return configured != top || d.inWorktreeData() }):
		return false
	default: // A submodule's config may gain core.worktree later, which its own worktrees would inherit.
		return (d.unborn || !d.inWorktreeData() || d.common == "") && d.err == nil
	}
}

// configuredTops returns what core.worktree says, in either file.
func (d *decision) configuredTops() (tops []string) {
	own, err := gitfile.ParseConfig(d.read(d.dir + "config.worktree"))
	d.ok(err)
	for _, s := range slices.Concat(d.commonConfig(), own) {
		if s.Key == "core.worktree" {
			tops = append(tops, d.absolute(s.Value))
		}
	}
	return tops
}

// isPlainPath reports whether a path means the same whether or not symlinks are followed on the way
// down, given that there is none on the way up: it has ".." only at its start.
func isPlainPath(name string) bool {
	return name != "" && path.Clean(name) == name && !strings.ContainsAny(name, "\x00\r\n")
}

// IsSettled reports whether a name, which for a folder ends in a slash, lies in a git folder that is complete
// and stays so. Only then can several changes be judged against one state, in any order.
func (v View) IsSettled(name string) bool {
	d := v.decide(name)
	if d.unborn || d.rest == "" || d.isBlankModule() || oneOf(d.rest, "gitdir commondir "+MadeMark) {
		return false
	}
	return (!d.inWorktreeData() || d.exists(d.dir+"gitdir")) && d.err == nil
}
