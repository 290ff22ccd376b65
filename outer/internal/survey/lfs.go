//go:build linux

package survey

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/caller/environ"
	"github.com/airlock/airlock/outer/internal/plan"
)

// lfsConfigs holds a git config file for each repository, at the path of its git folder.
const lfsConfigs = "/dev/.airlock-lfs"

// lfsFilter runs Git LFS's filter with a temporary storage, because it stores
// every file that git only compares. These are large, so it prefers a cache on
// disk: the mirrors' folder %[2]s, or else the user's, on its layer. It finds the
// repository's objects as those of an alternate. Where git can record a pointer,
// the content must last, so there it runs unchanged.
const lfsFilter = `[filter "lfs"]
	process = "test -w \"$(git rev-parse --git-path objects)\" && exec git-lfs %[1]s; \
		for dir in %[2]s \"${XDG_CACHE_HOME:-$HOME/.cache}\" /tmp; do test -w \"$dir\" && break; done; \
		storage=$(mktemp -d \"$dir/lfs.XXXXXX\") || exit; trap 'rm -rf \"$storage\"' EXIT; trap exit HUP INT TERM; \
		GIT_ALTERNATE_OBJECT_DIRECTORIES=$(git rev-parse --git-common-dir)/objects \
		git -c lfs.storage=\"$storage\" lfs %[1]s"
`

// offerLFS lets git compare files under Git LFS while the git folder is
// read-only. It replaces only the filters that `git lfs install` sets.
func (s *surveyor) offerLFS(commonDir string) error {
	if !s.look.Lstat(commonDir+"/lfs").Exists || !s.installed("git-lfs") {
		return s.look.Err()
	}
	args, standard := strings.CutPrefix(s.finder().Setting(commonDir, "filter.lfs.process"), "git-lfs ")
	if !standard || args != "filter-process" && args != "filter-process --skip" {
		return nil
	}
	s.add(plan.Rule{
		Source: lfsConfigs + commonDir + "/config", Access: plan.Redact, Content: fmt.Sprintf(lfsFilter, args, CachePath),
		Rank: plan.Exception, Origin: plan.Origin{Name: "Git LFS's filter"},
	})
	return nil
}

func (s *surveyor) installed(program string) bool {
	return slices.ContainsFunc(s.scope.caller.SearchPath(), func(dir string) bool { return unix.Access(dir+"/"+program, unix.X_OK) == nil })
}

// withLFS makes git include each file of offerLFS, in that repository and its
// worktrees alone. Unlike GIT_CONFIG_COUNT, this variable works before git 2.31.
func (s *surveyor) withLFS(env environ.List) environ.List {
	const variable = "GIT_CONFIG_PARAMETERS"
	// A name must not be read as a pattern, or end the key.
	literal := strings.NewReplacer("*", "?", "[", "?", `\`, "?", "=", "?", "\n", "?")
	for _, config := range s.out.Plan.Mounts {
		if !plan.Within(config.Dest, lfsConfigs) {
			continue
		}
		for _, dir := range s.out.Plan.ReadableAt(path.Dir(config.Dest[len(lfsConfigs):])) {
			for _, pattern := range []string{literal.Replace(dir), literal.Replace(dir) + "/"} {
				setting := strings.ReplaceAll("includeIf.gitdir:"+pattern+".path="+config.Dest, "'", `'\''`)
				env = env.With(variable + "=" + strings.TrimSpace(env.Get(variable)+" '"+setting+"'"))
			}
		}
	}
	return env
}
