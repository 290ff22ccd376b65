//go:build linux

package git

import (
	"path"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/gate/rules"
	"github.com/airlock/airlock/outer/internal/gitfile"
	"github.com/airlock/airlock/outer/internal/plan"
)

// namedBy returns the hooks, remotes and programs that the settings name, with their paths as written.
func namedBy(settings gitfile.Config) (named []Input) {
	for _, s := range settings {
		switch meaning := meaningOf(s); {
		case s.Value == "":
		case meaning == hooksPath:
			named = append(named, Input{HookFolder, s.Value, s.Key})
		case meaning == remote, meaning == remoteName && settings.Last("remote."+s.Value+".url") == "":
			for _, name := range localRemotes(settings, s.Value) {
				named = append(named, Input{Remote, name, s.Key})
			}
		case meaning == command, meaning == alias && strings.HasPrefix(s.Value, "!"):
			for _, script := range scriptsIn(s.Value) {
				kind := PossibleProgram
				if script.certain && meaning == command {
					kind = Program
				}
				named = append(named, Input{kind, script.name, s.Key})
			}
		}
	}
	return named
}

// huskyFolder returns .husky for .husky/_, whose hooks do nothing but run their namesakes there.
func huskyFolder(hooks string) (string, bool) {
	return strings.CutSuffix(strings.TrimRight(hooks, "/"), "/_")
}

// Relative returns the inputs of which each working tree of a repository has its own, with paths that start from its top.
// It is for those whose .git is a file, and so leaves out what would lie in that.
func (f *Finder) Relative(common string) []Input {
	inputs, known := f.relative[common]
	if known {
		return inputs
	}
	for _, input := range namedBy(slices.Concat(f.userConfig(), f.withIncludes(common+"/config"))) {
		name, isRelative := strings.CutPrefix(f.absolute(".", strings.TrimPrefix(input.Path, ":(optional)")), "./")
		if clean := path.Clean(name); !isRelative || plan.Within("/"+clean, "/.git") && !strings.Contains(name, "..") || clean == "." && input.Kind != HookFolder {
			continue
		}
		names := []string{name}
		if husky, ok := huskyFolder(name); ok && input.Kind == HookFolder {
			names = []string{husky, name}
		} else if input.Kind == Remote {
			names = remoteFolders(name)
		}
		for _, name := range names {
			inputs = append(inputs, Input{input.Kind, name, input.Setting})
		}
	}
	if f.relative == nil {
		f.relative = map[string][]Input{}
	}
	f.relative[common] = inputs
	return inputs
}

// namesCodeIn reports whether a worktree would get a guard on more than its .git and its submodules.
// One whose run was killed before its audit gets none yet: that would pass a command's hooks off as the user's.
func (f *Finder) namesCodeIn(w worktree, common string) bool {
	return w.holds(aConfig) && len(f.settingsIn(w.dir+"/config.worktree")) > 0 || slices.ContainsFunc(f.Relative(common), func(input Input) bool {
		return input.Kind != PossibleProgram || f.Look.Lookup(w.top+"/"+input.Path).IsRegular()
	}) && f.Look.Lstat(w.dir+"/"+rules.MadeMark).Mode&0o200 == 0
}
