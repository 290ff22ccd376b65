//go:build linux

// Package survey looks at the host and turns a Policy into a Plan.
// It changes nothing; the placeholders and masks that it calls for are made
// when the sandbox starts.
package survey

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/airlock/airlock/outer/internal/caller/environ"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/outer/internal/state/toolcache"
	"github.com/airlock/airlock/outer/internal/survey/git"
)

// Survey is a policy as it applies to this host now.
type Survey struct {
	*Territory
	Plan *plan.Plan
	// Dir is where commands start, as the sandbox sees it.
	Dir string
	// Placeholders must exist on the host before the mounts can be made.
	Placeholders []placeholder.Spec
	// DeniedSockets and AllowedSockets are canonical host paths.
	DeniedSockets, AllowedSockets []string
	// Committable are the repositories whose git folders are writable.
	Committable []git.Repo
	// Unmasked are the credential stores that had nothing to hide.
	Unmasked []UnmaskedStore
	// Cache is nil where the profile has no tool caches.
	Cache    *toolcache.Cache
	Warnings []string
	// Host is the environment of the caller.
	Host environ.List

	setting Setting
	rules   []plan.Rule
	git     *git.Finder
	watched watchList
}

// Setting is what a survey needs to know beyond the policy.
type Setting struct {
	State  state.Dir
	Inner  string   // the inner binary
	Keep   []string // more files to keep read-only, such as the report
	StayUp bool
	// Remember lets the survey keep what it derives from git's files in the state.
	Remember bool
}

// Take surveys the host for the policy of t.
func Take(t *Territory, setting Setting) (*Survey, error) {
	s := &Survey{Territory: t, setting: setting, Host: os.Environ()}
	for _, step := range []func() error{
		s.addLayout,
		s.addGrants,
		s.addReadsAndHides,
		s.guardWritableRoots,
		s.guardCredentials,
		s.guardOwnFiles,
		s.guardUserPolicy,
		s.guardSockets,
		s.addCaches,
		s.makePlan,
		s.guardSecondViews,
		s.checkWorkspace,
	} {
		if err := cmp.Or(step(), s.look.Err()); err != nil {
			return nil, err
		}
	}
	s.Dir = s.StartDir(t.Policy.Chdir)
	return s, s.look.Err()
}

func (s *Survey) add(rule plan.Rule) {
	if rule.Dest == "" {
		rule.Dest = rule.Source
	}
	s.rules = append(s.rules, rule)
}

func (s *Survey) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(s.Warnings, text) {
		s.Warnings = append(s.Warnings, text)
	}
}

func (s *Survey) strict() bool { return s.Policy.Profile == policy.ProfileStrict }

// online reports whether commands may ever reach another host.
func (s *Survey) online() bool {
	return s.Policy.Net == policy.NetHost || len(s.Policy.AllowHosts) > 0 || s.setting.StayUp
}
