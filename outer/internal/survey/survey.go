//go:build linux

// Package survey looks at the host and turns a Policy into a Plan, in two steps.
// Resolve finds what the policy grants, and Take what must be protected within that.
//
// It changes nothing but a memo in the state. The placeholders and masks that it
// calls for are made when the sandbox starts.
package survey

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/caller/environ"
	"github.com/airlock/airlock/outer/internal/draft"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/outer/internal/state/toolcache"
	"github.com/airlock/airlock/outer/internal/survey/git"
	"github.com/airlock/airlock/outer/internal/survey/glob"
	"github.com/airlock/airlock/outer/internal/trust"
	"github.com/airlock/airlock/shared/mountinfo"
)

// Survey is a policy as it applies to this host now.
type Survey struct {
	// Policy says the same as the one that was given, with canonical paths.
	Policy    policy.Policy
	Caller    caller.Caller
	Workspace string
	Trust     trust.Model

	Plan        *plan.Plan
	MountPoints *MountPoints
	// Placeholders must exist on the host before the mounts can be made.
	Placeholders []placeholder.Spec
	// Reserved are the host paths that get one whenever they are absent.
	Reserved map[string]plan.Placeholder
	// DeniedSockets and AllowedSockets are canonical host paths.
	DeniedSockets, AllowedSockets []string
	// Layers is nil if the plan has none, and NoLayers says why the home is on none.
	// Cache, unless it is nil, stands in for what they lack.
	Layers   *Layers
	NoLayers string
	Cache    *toolcache.Cache

	// StartDir returns where a command starts inside, given its --chdir. Dir is that for the policy's own.
	StartDir func(chdir string) string
	Dir      string
	// Env is what commands inherit of the caller's environment, and EnvDropped names the rest.
	Env        environ.List
	EnvDropped []string

	Git *Git
	// Drafted is nil unless the sandbox has a draft.
	Drafted *Drafted
	// Stores and Unguarded are what the mounts do not cover, and so has to be watched.
	Stores    *Stores
	Unguarded *Unguarded

	// Warnings go into the report. Notices go to standard error too.
	Warnings, Notices []string

	grants []grant
	// given and options are what it was taken with.
	given   *Scope
	options Options
}

// Options are what a survey needs to know beyond the policy.
type Options struct {
	State    state.Dir
	Inner    string   // the inner binary
	ReadOnly []string // more files to guard, such as the report
	StayUp   bool
	NoCaches bool // no private writes in the home, nor mirrors in their place
	// Delegate says that the mounter takes orders, and NoLayers why it can make no layer, if so.
	Delegate bool
	NoLayers string
	// NoGate says why this host can have no git gate, if so.
	NoGate string
	// NoMounter asks for a plan that does without the mounter, where there is a choice.
	NoMounter bool
	// Before050 says that bubblewrap can mount a file only on a regular file.
	Before050 bool
	// Remember lets the survey keep what it derives from git's files in the state.
	Remember bool
	// Draft, unless it is nil, takes the writes to the workspace.
	Draft *draft.Draft
	// Agent is nil unless the sandbox is for one.
	Agent *Agent
	// Limited says that the sandbox may get a cgroup.
	Limited bool
}

// surveyor collects the rules.
type surveyor struct {
	ctx     context.Context
	scope   *Scope // a copy, since some steps add grants
	policy  *policy.Policy
	look    *hostfs.Reader
	options Options

	rules  []plan.Rule
	mounts []mountinfo.Mount // the host's
	git    *git.Finder
	out    *Survey
	// hideGlobs are the patterns of --hide, and exempt tells the matches that --hide-except names.
	hideGlobs []glob.Pattern
	exempt    func(match string) bool
	// linkedHides are what --hide names through a symlink.
	linkedHides []hostfs.Entry
	// enclosed says that the workspace's repository lies above it.
	enclosed bool
	// drafted are the host folders that a draft covers.
	drafted []string
	places  []string // see draftPlaces
}

// Take surveys the host. It leaves the scope as it is.
func Take(ctx context.Context, scope *Scope, options Options) (*Survey, error) {
	s := newSurveyor(ctx, scope, options)
	s.out.given, s.out.options = scope, options
	for _, step := range []func() error{
		s.addProfile,
		s.addAccountNames,
		s.addGrants,
		s.addReadsAndHides,
		s.addDevices,
		s.guardCgroups,
		s.guardWritableRoots,
		s.guardCredentials,
		s.guardOwnFiles,
		s.guardUserPolicy,
		s.guardSockets,
		s.addRuntimeDir,
		s.addAgent,
		s.addSSHSettings,
		s.findDrafted,
		s.makePlan,
		s.guardSecondViews,
		s.checkDraft,
		s.fitMountPoints,
		s.addHome,
		s.findGated,
	} {
		if err := cmp.Or(step(), s.look.Err(), ctx.Err()); err != nil {
			return nil, err
		}
	}
	s.warnOfReadOnlyWorkspace()
	s.warnOfHardLinks()
	s.warnOfProxyPassword()
	return s.finish(), s.look.Err()
}

func newSurveyor(ctx context.Context, scope *Scope, options Options) *surveyor {
	scope = scope.clone()
	out := &Survey{Reserved: map[string]plan.Placeholder{}, Git: newGit(), Stores: new(Stores), Unguarded: new(Unguarded)}
	return &surveyor{ctx: ctx, scope: scope, policy: &scope.policy, look: &scope.look, options: options, out: out}
}

func (s *surveyor) finish() *Survey {
	out, scope := s.out, s.scope
	out.Policy, out.Caller, out.Workspace, out.Trust = scope.canonical, scope.caller, scope.workspace, scope.Trust
	out.Notices, out.grants = scope.notices, scope.grants
	out.StartDir = func(chdir string) string { return scope.startDir(out.Plan, chdir) }
	out.Dir = out.StartDir(s.policy.Chdir)
	out.Env, out.EnvDropped = s.environ()
	out.Stores.plan, out.Stores.rules, out.Stores.scope = out.Plan, s.rules, scope
	return out
}

func (s *surveyor) add(rule plan.Rule) {
	rule.Dest = cmp.Or(rule.Dest, rule.Source)
	s.rules = append(s.rules, rule)
}

func (s *surveyor) warn(format string, args ...any) {
	s.out.Warnings = addLine(s.out.Warnings, format, args...)
}

func addLine(lines []string, format string, args ...any) []string {
	if line := fmt.Sprintf(format, args...); !slices.Contains(lines, line) {
		return append(lines, line)
	}
	return lines
}

func (s *surveyor) strict() bool { return s.policy.Profile == policy.ProfileStrict }

// online reports whether commands may ever reach another host.
func (s *surveyor) online() bool {
	return s.policy.Net == policy.NetHost || s.policy.Net == policy.NetPublic || len(s.policy.AllowHosts)+len(s.policy.Secrets) > 0 || s.options.StayUp
}
