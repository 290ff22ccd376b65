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
func (s *Survey) splitGlob(name string) (base, pattern string) {
	base, pattern = s.split(name)
	for pattern != "" {
		part, rest, _ := strings.Cut(pattern, "/")
		if glob.HasMeta(part) {
			break
		}
		base, pattern = strings.TrimSuffix(base, "/")+"/"+part, rest
	}
	return base, pattern
}

func (s *Survey) addMatches(matches []glob.Match, wishes []wish) error {
	if len(matches) > plan.MaxMounts {
		paths := make([]string, len(matches))
		for i, match := range matches {
			paths[i] = match.Path
		}
		return tooManyMounts(len(matches), paths)
	}
	for _, w := range wishes {
		if !slices.ContainsFunc(matches, func(m glob.Match) bool { return wishes[m.Pattern].flag == w.flag }) {
			s.warn("%s: the pattern matches nothing", w.flag)
			if !s.seemsToExist(w.name) {
				s.tellMistake(w)
			}
		}
	}
	exempt, err := s.exemptions()
	if err != nil {
		return err
	}
	var hidden []string
	for _, match := range matches {
		w := wishes[match.Pattern]
		if w.access == plan.Hide && !match.Whole && exempt(match.Path) {
			continue
		}
		if match.Whole {
			s.hideWhole(w, match.Path)
		}
		entry, err := hostfs.Lookup(match.Path)
		if w.access == plan.Hide && entry.IsRegular() && len(entry.Links) == 0 {
			hidden = append(hidden, entry.Path)
		}
		if err != nil || len(entry.Links) > 0 || !entry.Exists || plan.Within(entry.Path, string(s.setting.State)) {
			// Anyone may have put a matching link there, so it grants nothing.
			s.guard(match.Path, w.rule())
		} else if err := s.addWish(w, entry); err != nil {
			return err
		}
	}
	s.tellTracked(slices.Compact(hidden))
	return nil
}

// exemptions returns a test for the matches that --hide-except names. It goes by
// their own names, so that a link called .env.example cannot exempt .env.
func (s *Survey) exemptions() (func(match string) bool, error) {
	var all []glob.Pattern
	for _, name := range s.Policy.HideExcept {
		flag := "--hide-except " + name
		base, pattern := s.splitGlob(name)
		if pattern == "" {
			base, pattern = path.Split(path.Clean(base))
		}
		if !doublestar.ValidatePattern(pattern) {
			return nil, fault.New(fault.PolicyInvalid, "%s: a [ or { has no partner, or it ends in \\", flag).WithHint("correct the pattern")
		}
		host, _ := s.onHost(base)
		dir, err := lookup("--hide-except", host)
		if err = cmp.Or(err, s.refuseHostileLinks(dir, flag)); err != nil {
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

// tellTracked speaks up about hidden matches that git is going to fail on.
func (s *Survey) tellTracked(hidden []string) {
	if len(hidden) == 0 {
		return
	}
	tracked, err := git.Tracked(hidden)
	if err != nil {
		s.warn("cannot tell whether git tracks a hidden file: %v", err)
	}
	if len(tracked) > 0 {
		name := strings.TrimPrefix(tracked[0], s.Workspace+"/")
		s.notify("git tracks the hidden file %s%s, so `git diff` and `git add` may fail; if it is no secret, add --hide-except %s",
			name, andMore(len(tracked)-1), shellquote.Join(name))
	}
}

// hideWhole keeps a grant inside dir from outranking the matches that dir stands for.
func (s *Survey) hideWhole(w wish, dir string) {
	s.warn("%s: the folder %s is hidden whole", w.flag, dir)
	for _, g := range s.grants {
		if plan.Within(g.Path, dir) {
			s.guard(g.Path, w.rule())
		}
	}
}

func tooManyMounts(count int, paths []string) error {
	return fault.New(fault.LimitExceeded, "the policy needs %d mounts, past the limit of %d", count, plan.MaxMounts).
		WithHint("name whole folders instead of the files in them; the most crowded are %s", strings.Join(glob.Crowded(paths, 5), ", "))
}
