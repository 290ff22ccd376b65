//go:build linux

package git

import (
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/gitfile"
	"github.com/airlock/airlock/outer/internal/hostfs"
)

// RunsCode says what would make git run code in a repository that a sandbox has
// made, or returns "" if there is no more than `git init` or `git clone` leaves.
func RunsCode(top string) string {
	never := func(string) bool { return false }
	f := Finder{Look: new(hostfs.Reader), Writable: never, Granted: never}
	f.Enter(top)
	for _, repo := range f.Repos {
		if why := f.ownCode(repo); why != "" {
			return why
		}
	}
	if f.Look.Err() != nil {
		return "a file that cannot be checked"
	}
	return ""
}

func (f *Finder) ownCode(repo Repo) string {
	folders := []string{repo.Dir}
	if common := pointerIn(f.Look, repo.Dir, "commondir"); common != "" {
		folders = append(folders, f.Look.Lookup(common).Path)
	}
	for _, dir := range folders {
		for _, s := range append(readConfig(f.Look, dir+"/config"), readConfig(f.Look, dir+"/config.worktree")...) {
			if !isOrdinary(s) {
				return "the setting " + s.Key
			}
		}
		for _, hook := range f.Look.ReadDir(f.Look.Lookup(dir+"/hooks").Path, MaxEntries) {
			if !strings.HasSuffix(hook.Name(), ".sample") {
				return "the hook " + hook.Name()
			}
		}
	}
	return ""
}

// IsPlainConfig reports whether a config names no program, and no other working tree.
func IsPlainConfig(text []byte) bool {
	settings, err := gitfile.ParseConfig(text)
	return err == nil && !slices.ContainsFunc(settings, func(s gitfile.Setting) bool { return !isOrdinary(s) || s.Key == "core.worktree" })
}

// isOrdinary lists what is known to be harmless, since no list of the rest stays complete.
func isOrdinary(s gitfile.Setting) bool {
	section, _, name := s.Parts()
	switch section + "." + name {
	case "core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates", "core.ignorecase", "core.symlinks",
		"core.autocrlf", "core.worktree", "core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse", "commit.gpgsign",
		"remote.fetch", "remote.mirror", "remote.tagopt", "remote.promisor", "remote.partialclonefilter", "submodule.active":
		return true
	case "remote.url", "submodule.url":
		return !strings.Contains(s.Value, "::") // As in ext::COMMAND.
	default:
		return section == "user" || section == "branch" || section == "extensions"
	}
}
