//go:build linux

package survey

import (
	"path"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/caller/environ"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
)

// runtimePath is the sandbox's own XDG_RUNTIME_DIR. The host's stays where it
// is, since PATH and other variables may lead into it.
const runtimePath = "/dev/.airlock-run"

// addRuntimeDir gives commands a writable XDG_RUNTIME_DIR in place of a
// read-only one. What is granted in the host's is linked under the same name.
func (s *surveyor) addRuntimeDir() error {
	name := s.scope.caller.Env.Get("XDG_RUNTIME_DIR")
	if !path.IsAbs(name) || s.policy.ClearEnv || s.strict() {
		return nil
	}
	host, err := hostfs.Lookup(name)
	if err == nil && host.IsDir() && (s.scope.Trust.Writable(host.Path) || slices.ContainsFunc(s.scope.grants, func(g grant) bool { return g.Path == host.Path })) {
		return nil // The caller has asked for the host's.
	}
	why := plan.Origin{Name: "private XDG_RUNTIME_DIR"}
	s.add(plan.Rule{Kind: plan.Tmpfs, Dest: runtimePath, IsDir: true, OwnerOnly: true, Rank: plan.Exception, Origin: why})
	inside := func(g grant) bool { return host.IsDir() && g.Exists && plan.Within(g.Path, host.Path) }
	for _, g := range s.scope.grants {
		above := func(other grant) bool {
			return inside(other) && other.Path != g.Path && plan.Within(g.Path, other.Path)
		}
		if inside(g) && !slices.ContainsFunc(s.scope.grants, above) {
			s.add(plan.Rule{Kind: plan.Symlink, Source: g.Path, Dest: plan.Rebase(g.Path, host.Path, runtimePath), Rank: plan.Exception, Origin: why})
		}
	}
	return nil
}

// warnOfProxyPassword explains in advance the 407 that the caller's proxy is going to give.
func (s *surveyor) warnOfProxyPassword() {
	if s.policy.Net != policy.NetHost || s.policy.ClearEnv || s.strict() {
		return
	}
	var flags []string
	for _, entry := range s.scope.caller.Env.With() {
		name, value, _ := strings.Cut(entry, "=")
		passed := slices.ContainsFunc(s.policy.Env, func(setting string) bool { return strings.HasPrefix(setting+"=", name+"=") })
		if strings.HasSuffix(strings.ToLower(name), "_proxy") && environ.StripSetting(name, value) != value && !passed {
			flags = append(flags, "--env "+name)
		}
	}
	if len(flags) > 0 {
		s.scope.notify("your proxy's password is withheld, so it may answer 407; pass it with %s, or keep it outside with --allow-host in place of --net host", strings.Join(flags, " "))
	}
}

// environ returns what commands inherit of the caller's environment, and the names that were dropped.
func (s *surveyor) environ() (env environ.List, dropped []string) {
	env, dropped = environ.Filter(s.scope.caller.Env, s.policy.ClearEnv || s.strict())
	dropped = slices.DeleteFunc(dropped, func(name string) bool {
		value, granted := s.grantedSocket(s.scope.caller.Env.Get(name))
		if granted {
			env = env.With(name + "=" + value)
		}
		return granted
	})
	if s.strict() {
		env = env.With("HOME="+strictHome, "PATH="+s.visiblePath(env.Get("PATH")))
	}
	if rule, _ := s.out.Plan.Governing(runtimePath); rule.Dest == runtimePath {
		env = env.With("XDG_RUNTIME_DIR=" + runtimePath)
	}
	for _, name := range []string{"TMPDIR", "TMP", "TEMP"} {
		if dir := env.Get(name); path.IsAbs(dir) && !s.writableInside(dir) {
			env = env.With(name + "=/tmp")
		}
	}
	return s.withLFS(s.withDiscovery(env)), dropped
}

// grantedSocket rewrites a value that names an allowed socket to its name inside.
func (s *surveyor) grantedSocket(value string) (string, bool) {
	name := socketIn(value)
	if name == "" || len(s.out.AllowedSockets) == 0 {
		return "", false
	}
	entry, err := hostfs.Lookup(name)
	return strings.Replace(value, name, entry.Path, 1), err == nil && slices.Contains(s.out.AllowedSockets, entry.Path)
}

func (s *surveyor) writableInside(dir string) bool {
	entry, err := hostfs.Lookup(dir)
	rule := s.out.Plan.At(entry.Path)
	return err == nil && rule.Shows(entry.Path) && rule.Access == plan.Write
}

// visiblePath keeps the folders of a search path that exist inside.
func (s *surveyor) visiblePath(search string) string {
	var kept []string
	for dir := range strings.SplitSeq(search, ":") {
		if !path.IsAbs(dir) {
			continue
		}
		entry, err := hostfs.Lookup(dir)
		if !isSystemPath(dir) {
			dir = entry.Path
		}
		if err == nil && entry.Exists && s.out.Plan.At(entry.Path).Shows(entry.Path) {
			kept = append(kept, dir)
		}
	}
	if len(kept) == 0 {
		return "/usr/local/bin:/usr/bin:/bin"
	}
	return strings.Join(kept, ":")
}
