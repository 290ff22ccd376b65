//go:build linux

package survey

import (
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/glob"
	"github.com/airlock/airlock/outer/internal/hostpath"
	"github.com/airlock/airlock/outer/internal/plan"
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
		}
	}
	for _, match := range matches {
		w := wishes[match.Pattern]
		if match.Whole {
			s.hideWhole(w, match.Path)
		}
		entry, _ := hostpath.Lookup(match.Path)
		if len(entry.Links) > 0 || !entry.Exists || plan.Within(entry.Path, string(s.setting.State)) {
			// Anyone may have put a matching link there, so it grants nothing.
			s.guard(match.Path, w.rule())
		} else if err := s.addWish(w, entry); err != nil {
			return err
		}
	}
	return nil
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
