//go:build linux

package sandbox

import (
	"cmp"
	"slices"

	"github.com/airlock/airlock/outer/internal/caller/environ"
	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/network/proxy"
	"github.com/airlock/airlock/outer/internal/network/secret"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/state/toolcache"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/shared/filecmd"
	"github.com/airlock/airlock/shared/handoff"
)

// defaults returns what the policy says about a command with this --chdir.
func (s *Sandbox) defaults(chdir string) job.Defaults {
	if chdir != "" {
		return s.defaultsIn(s.current().StartDir(chdir))
	}
	s.defaultsMu.Lock()
	defer s.defaultsMu.Unlock()
	if s.cachedDefaults == nil {
		s.cachedDefaults = new(s.defaultsIn(s.survey.Dir))
	}
	return *s.cachedDefaults
}

func (s *Sandbox) defaultsIn(dir string) job.Defaults {
	return job.Defaults{
		Env: s.commandEnv(dir), StandIns: s.spec.secrets.StandIns(), Dir: dir,
		Timeout: s.survey.Policy.Timeout, Guarded: s.guards.InWritable(), StayUp: s.options.StayUp,
	}
}

// commandEnv returns the environment of a command that starts in dir.
func (s *Sandbox) commandEnv(dir string) environ.List {
	surveyed, status := s.current(), s.network.Status()
	var settings []string
	if status.ProxyPort != 0 {
		settings = proxy.Environ(status.ProxyPort, handoff.InnerPath, surveyed.Env)
	}
	if surveyed.Cache != nil {
		cache := *surveyed.Cache
		cache.Offline = status.Offline
		settings = append(settings, cache.Environ()...)
	} else if surveyed.Layers != nil {
		cache := toolcache.Cache{Home: surveyed.Caller.Home(), Host: surveyed.Caller.Env, Offline: status.Offline}
		settings = append(settings, cache.OfflineEnviron()...)
		if store := cache.PnpmStore(dir); store != "" {
			if entry, err := hostfs.Lookup(store); err == nil && surveyed.Plan.At(entry.Path).TakesWrites() {
				settings = append(settings, toolcache.PnpmStoreVariable+"="+store)
			}
		}
	}
	if surveyed.Drafted != nil { // Else `git status` copies the index into the draft, which then misses the host's commits.
		settings = append(settings, "GIT_OPTIONAL_LOCKS=0")
	}
	env := surveyed.Env.With(settings...)
	// A shell's own name for the folder is kept, where it is true inside.
	hidden := func(link string) bool { return !surveyed.Plan.At(link).Shows(link) }
	if pwd, err := hostfs.Lookup(env.Get("PWD")); err != nil || pwd.Path != dir || slices.ContainsFunc(pwd.Links, hidden) {
		env = env.With("PWD=" + dir)
	}
	env = env.Grant(surveyed.Caller.Env, surveyed.Policy.Env)
	return s.spec.conceal(env.With(s.spec.secrets.Environ(env)...))
}

// conceal returns texts with the stand-ins in place of the secrets' values.
func (s *Spec) conceal(texts []string) []string {
	if s.secrets == nil {
		return texts
	}
	return secret.Conceal(texts, s.secrets.StandIns(), s.callerEnv())
}

// fileZones tells a file command which of the mounts are its to use.
// workspace is empty if none is granted.
func fileZones(p *plan.Plan, workspace string, stayUp bool) filecmd.Map {
	var rules []plan.Rule
	for _, m := range p.Mounts {
		if !m.IsLayer() { // It shows the host as the mount below it does.
			rules = append(rules, m.Rule)
		}
	}
	// A read-only workspace may need no mount of its own.
	granted := workspace != ""
	if rule := p.At(workspace); granted && rule.Shows(workspace) && rule.Access != plan.Write {
		rules = append(rules, rule)
		slices.SortStableFunc(rules, func(a, b plan.Rule) int { return cmp.Compare(a.Dest, b.Dest) }) // Parents first.
	}

	zones := filecmd.Map{}
	for _, rule := range rules {
		inside := zones.At(rule.Dest).Access.Inside() || granted && rule.Shows(workspace)
		if access := fileAccess(rule, inside, stayUp); access != filecmd.Outside || zones.At(rule.Dest).Access != filecmd.Outside {
			zones[rule.Dest] = filecmd.Zone{Path: rule.Dest, Access: access, Rule: rule.Origin.Name}
		}
	}
	return zones
}

// fileAccess classifies one mount, which may lie inside the workspace or a writable grant.
func fileAccess(rule plan.Rule, inside, stayUp bool) filecmd.Access {
	switch writable := rule.TakesWrites() && !rule.IsLayer(); {
	case rule.Dest == "/dev", rule.Dest == "/proc", rule.Dest == survey.CachePath:
		return filecmd.Outside
	case writable && rule.Kind == plan.Tmpfs && !stayUp:
		return filecmd.Ephemeral
	case writable && (inside || rule.Effect != plan.Imply): // What is implied is for git alone.
		return filecmd.Writable
	case !inside && rule.Access == plan.Hide:
		return filecmd.HiddenOutside
	case !inside:
		return filecmd.Outside
	case rule.Access == plan.Hide:
		return filecmd.Hidden
	default:
		return filecmd.ReadOnly
	}
}
