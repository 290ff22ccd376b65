//go:build linux

package survey

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/environ"
	"github.com/airlock/airlock/outer/internal/hostpath"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/toolcache"
)

// CachePath is where a workspace's tool caches are inside.
const CachePath = "/dev/.airlock-cache"

func (s *Survey) addCaches() error {
	if s.strict() {
		return nil
	}
	// Neither a later folder of the same name nor a read-only run shares it.
	workspace, _ := hostpath.Lstat(s.Workspace)
	key := fmt.Sprintln(workspace.ID.Inode, workspace.ID.Birth, s.Writable(s.Workspace), s.Workspace)
	s.Cache = &toolcache.Cache{Dir: s.setting.State.Cache(key), Inside: CachePath, Home: s.Home, Host: s.Host}
	for _, rule := range s.rules {
		if rule.Access == plan.Hide {
			s.Cache.Hidden = append(s.Cache.Hidden, rule.Source)
		}
	}
	s.add(plan.Rule{Source: s.Cache.Dir, Dest: CachePath, IsDir: true, Rank: plan.Exception})
	return nil
}

// Environ returns what commands inherit of the caller's environment, and the names that were dropped.
func (s *Survey) Environ() (env environ.List, dropped []string) {
	env, dropped = environ.Filter(s.Host, s.Policy.ClearEnv || s.strict())
	dropped = slices.DeleteFunc(dropped, func(name string) bool {
		value, granted := s.grantedSocket(s.Host.Get(name))
		if granted {
			env = env.With(name + "=" + value)
		}
		return granted
	})
	if s.strict() {
		env = env.With("HOME="+strictHome, "PATH="+s.visiblePath(env.Get("PATH")))
	}
	for _, name := range []string{"TMPDIR", "TMP", "TEMP"} {
		if dir := env.Get(name); path.IsAbs(dir) && !s.writableInside(dir) {
			env = env.With(name + "=/tmp")
		}
	}
	return env, dropped
}

// grantedSocket rewrites a value that names an allowed socket to its name inside.
func (s *Survey) grantedSocket(value string) (string, bool) {
	name := socketIn(value)
	if name == "" || len(s.AllowedSockets) == 0 {
		return "", false
	}
	entry, _ := hostpath.Lookup(name)
	return strings.Replace(value, name, entry.Path, 1), slices.Contains(s.AllowedSockets, entry.Path)
}

func (s *Survey) writableInside(dir string) bool {
	entry, _ := hostpath.Lookup(dir)
	rule := s.Plan.At(entry.Path)
	return rule.Shows(entry.Path) && rule.Access == plan.Write
}

// visiblePath keeps the folders of a search path that exist inside.
func (s *Survey) visiblePath(search string) string {
	var kept []string
	for dir := range strings.SplitSeq(search, ":") {
		if !path.IsAbs(dir) {
			continue
		}
		entry, _ := hostpath.Lookup(dir)
		if !isSystemPath(dir) {
			dir = entry.Path
		}
		if entry.Exists && s.Plan.At(entry.Path).Shows(entry.Path) {
			kept = append(kept, dir)
		}
	}
	if len(kept) == 0 {
		return "/usr/local/bin:/usr/bin:/bin"
	}
	return strings.Join(kept, ":")
}
