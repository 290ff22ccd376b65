//go:build linux

package sandbox

import (
	"slices"

	"github.com/airlock/airlock/outer/internal/caller/environ"
	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/network"
	"github.com/airlock/airlock/outer/internal/network/proxy"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/shared/handoff"
)

// defaults returns what the policy says about a command with this --chdir.
func (s *Sandbox) defaults(chdir string) job.Defaults {
	if chdir != "" {
		return s.defaultsIn(s.survey.StartDir(chdir))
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
		Env: commandEnv(s.survey, s.network.Status(), dir), Dir: dir,
		Timeout: s.survey.Policy.Timeout, Guarded: s.guards.InWritable(), StayUp: s.options.StayUp,
	}
}

// commandEnv returns the environment of a command that starts in dir.
func commandEnv(surveyed *survey.Survey, status network.Status, dir string) environ.List {
	var settings []string
	if status.ProxyPort != 0 {
		settings = proxy.Environ(status.ProxyPort, handoff.InnerPath, surveyed.Env)
	}
	if surveyed.Cache != nil {
		cache := *surveyed.Cache
		cache.Offline = status.Offline
		settings = append(settings, cache.Environ()...)
	}
	env := surveyed.Env.With(settings...)
	// A shell's own name for the folder is kept, where it is true inside.
	hidden := func(link string) bool { return !surveyed.Plan.At(link).Shows(link) }
	if pwd, err := hostfs.Lookup(env.Get("PWD")); err != nil || pwd.Path != dir || slices.ContainsFunc(pwd.Links, hidden) {
		env = env.With("PWD=" + dir)
	}
	return env.Grant(surveyed.Caller.Env, surveyed.Policy.Env)
}
