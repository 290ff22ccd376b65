//go:build linux

package survey

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/kballard/go-shellquote"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/survey/git"
	"github.com/airlock/airlock/outer/internal/survey/glob"
	"github.com/airlock/airlock/shared/fault"
)

// splitGlob divides a name before its first part that has a wildcard.
func (s *surveyor) splitGlob(name string) (base, pattern string) {
	base, pattern = s.scope.split(name)
	for pattern != "" {
		part, rest, _ := strings.Cut(pattern, "/")
		if glob.HasMeta(part) {
			break
		}
		base, pattern = strings.TrimSuffix(base, "/")+"/"+part, rest
	}
	return base, pattern
}

func (s *surveyor) addMatches(matches []glob.Match, given []pathRule) error {
	limit := plan.MaxMounts
	if s.options.Delegate {
		limit = plan.MaxDelegated
	}
	if len(matches) > limit {
		paths := make([]string, len(matches))
		for i, match := range matches {
			paths[i] = match.Path
		}
		return s.tooManyMounts(len(matches), limit, paths)
	}
	for _, w := range given {
		if !slices.ContainsFunc(matches, func(m glob.Match) bool { return given[m.Pattern].flag == w.flag }) {
			s.warn("%s: the pattern matches nothing", w.flag)
			if !s.seemsToExist(w.name) {
				s.warnOfMistake(w)
			}
		}
	}
	var err error
	if s.exempt, err = s.exemptions(); err != nil {
		return err
	}
	var hidden []string
	for _, match := range matches {
		w := given[match.Pattern]
		if w.access == plan.Hide && !match.Whole && s.exempt(match.Path) {
			continue
		}
		if match.Whole {
			s.hideWhole(w, match.Path)
		}
		entry, err := hostfs.Lookup(match.Path)
		if w.access == plan.Hide && entry.IsRegular() && len(entry.Links) == 0 {
			hidden = append(hidden, entry.Path)
		}
		if err != nil || len(entry.Links) > 0 || !entry.Exists || plan.Within(entry.Path, string(s.options.State)) {
			// Anyone may have put a matching link there, so it grants nothing.
			s.guard(match.Path, w.rule())
		} else if err := s.addPathRule(w, entry); err != nil {
			return err
		}
	}
	s.warnOfTracked(slices.Compact(hidden))
	return nil
}

// exemptions returns a test for the matches that --hide-except names. It goes by
// their own names, so that a link called .env.example cannot exempt .env.
func (s *surveyor) exemptions() (func(match string) bool, error) {
	var all []glob.Pattern
	for _, name := range s.policy.HideExcept {
		flag := "--hide-except " + name
		base, pattern := s.splitGlob(name)
		if pattern == "" {
			base, pattern = path.Split(path.Clean(base))
		}
		if !doublestar.ValidatePattern(pattern) {
			return nil, fault.New(fault.PolicyInvalid, "%s: a [ or { has no partner, or it ends in \\", flag).WithHint("correct the pattern")
		}
		host, _ := s.scope.onHost(base)
		dir, err := lookup("--hide-except", host)
		if err = cmp.Or(err, s.scope.refuseUntrustedLinks(dir, flag)); err != nil {
			return nil, err
		}
		all = append(all, glob.Pattern{Base: dir.Path, Glob: path.Clean(pattern)})
	}
	return func(match string) bool {
		return slices.ContainsFunc(all, func(p glob.Pattern) bool {
			rest, below := strings.CutPrefix(match, strings.TrimSuffix(p.Base, "/")+"/")
			return below && (rest == p.Glob || doublestar.MatchUnvalidated(p.Glob, rest))
		})
	}, nil
}

// warnOfTracked reports hidden matches that git is going to fail on.
func (s *surveyor) warnOfTracked(hidden []string) {
	if len(hidden) == 0 {
		return
	}
	tracked, err := git.Tracked(hidden)
	if err != nil {
		s.warn("cannot tell whether git tracks a hidden file: %v", err)
	}
	if len(tracked) > 0 {
		name := strings.TrimPrefix(tracked[0], s.scope.workspace+"/")
		s.scope.notify("git tracks the hidden file %s%s, so `git diff` and `git add` may fail; if it is no secret, add --hide-except %s",
			name, andMore(len(tracked)-1), shellquote.Join(name))
	}
}

// hideWhole keeps a grant inside dir from outranking the matches that dir stands for.
func (s *surveyor) hideWhole(w pathRule, dir string) {
	s.warn("%s: the folder %s is hidden whole", w.flag, dir)
	for _, g := range s.scope.grants {
		if plan.Within(g.Path, dir) {
			s.guard(g.Path, w.rule())
		}
	}
}

func (s *surveyor) tooManyMounts(count, limit int, paths []string) error {
	why := ""
	if !s.options.Delegate && s.options.NoLayers != "" {
		why = " that holds without the mounter (" + s.options.NoLayers + ")"
	}
	return fault.New(fault.LimitExceeded, "the policy needs %d mounts, past the limit of %d%s", count, limit, why).
		WithHint("name whole folders instead of the files in them; the most crowded are %s", strings.Join(glob.Crowded(paths, 5), ", "))
}
