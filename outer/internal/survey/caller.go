//go:build linux

package survey

import (
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/glob"
	"github.com/airlock/airlock/outer/internal/hostpath"
	"github.com/airlock/airlock/outer/internal/placeholder"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/shared/fault"
)

// addGrants adds the workspace, --write, --mount and --tmp.
func (s *Survey) addGrants() error {
	for i, g := range s.grants {
		if err := s.refuseState(g.Path, g.flag); err != nil {
			return err
		}
		rule := plan.Rule{Source: g.Path, Dest: g.dest, IsDir: g.IsDir(), Rank: plan.Caller, Why: plan.Why{Name: g.flag}}
		if !g.writable {
			rule.Access = plan.Read
		}
		if workspace := i == 0 && !s.broad; workspace {
			rule.Rank, rule.Why = plan.BuiltIn, s.profile()
			if s.shownAs != nil {
				continue
			}
		}
		if g.Exists {
			s.add(rule)
		}
	}
	if s.broad && !s.strict() {
		s.add(plan.Rule{Source: s.Workspace, Access: plan.Read, IsDir: true, Force: plan.Imply, Rank: plan.BuiltIn, Why: s.profile()})
	}
	return nil
}

// wish is one --read or --hide.
type wish struct {
	access plan.Access
	flag   string // as the caller wrote it
	via    *grant // the mount under whose name it was given, if any
}

func (s *Survey) addReadsAndHides() error {
	var patterns []glob.Pattern
	var wishes []wish
	for _, list := range []struct {
		access plan.Access
		names  []string
	}{{plan.Read, s.Policy.Read}, {plan.Hide, s.Policy.Hide}} {
		for i, name := range list.names {
			w := wish{access: list.access, flag: "--" + list.access.String() + " " + name}
			base, pattern := s.splitGlob(name)
			// A name such as [id].tsx is both. Neither reading may cancel the other.
			canonical, err := s.addLiteral(w, s.expand(name), pattern == "")
			if err != nil {
				return err
			}
			if pattern == "" {
				list.names[i] = canonical
				continue
			}
			base, w.via = s.onHost(base)
			entry, err := s.resolveWish(w, base)
			if err != nil {
				return err
			}
			patterns = append(patterns, glob.Pattern{Base: entry.Path, Glob: pattern, Collapse: w.access == plan.Hide})
			wishes = append(wishes, w)
		}
	}
	if len(patterns) == 0 {
		return nil
	}
	matches, err := glob.Find(patterns)
	if err != nil {
		return err
	}
	return s.addMatches(matches, wishes)
}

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

func (s *Survey) resolveWish(w wish, name string) (hostpath.Entry, error) {
	entry, err := lookup("--"+w.access.String(), name)
	if err != nil || w.access == plan.Hide && !slices.ContainsFunc(entry.Links, s.Writable) {
		return entry, err
	}
	return entry, s.refuseHostileLinks(entry, w.flag)
}

// addLiteral adds a path that is no pattern, and returns its canonical name.
func (s *Survey) addLiteral(w wish, name string, meant bool) (string, error) {
	host, via := s.onHost(name)
	if entry, _ := hostpath.Lstat(host); !meant && !entry.Exists {
		return "", nil
	}
	w.via = via
	entry, err := s.resolveWish(w, host)
	switch {
	case err != nil:
		return "", err
	case entry.Exists && !placeholder.Is(entry):
		if w.access == plan.Read {
			s.grants = append(s.grants, grant{Entry: entry})
		}
		err = s.addWish(w, entry)
	case w.access == plan.Read && s.Writable(entry.Path):
		s.add(plan.Rule{Source: entry.Path, Access: plan.Read, IsDir: true, Force: plan.Guard, Rank: plan.Caller, Why: plan.Why{Name: w.flag}})
	default:
		s.warn("%s: it does not exist, so the rule has no effect", w.flag)
	}
	return via.inside(entry.Path), err
}

func (s *Survey) addWish(w wish, entry hostpath.Entry) error {
	rule := plan.Rule{Source: entry.Path, Access: w.access, IsDir: entry.IsDir(), Force: plan.Guard, Rank: plan.Caller, Why: plan.Why{Name: w.flag}}
	if s.add(rule); w.access == plan.Hide {
		return nil
	}
	rule.Force, rule.Dest = plan.Grant, w.via.inside(entry.Path)
	s.add(rule)
	return s.refuseState(entry.Path, w.flag)
}

func (s *Survey) addMatches(matches []glob.Match, wishes []wish) error {
	if len(matches) > plan.MaxMounts {
		paths := make([]string, len(matches))
		for i, match := range matches {
			paths[i] = match.Path
		}
		return tooManyMounts(len(matches), paths)
	}
	for i, w := range wishes {
		if !slices.ContainsFunc(matches, func(m glob.Match) bool { return m.Pattern == i }) {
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
			s.guard(match.Path, plan.Rule{Access: w.access, Rank: plan.Caller, Why: plan.Why{Name: w.flag}})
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
			s.guard(g.Path, plan.Rule{Access: plan.Hide, Rank: plan.Caller, Why: plan.Why{Name: w.flag}})
		}
	}
}

func tooManyMounts(count int, paths []string) error {
	return fault.New(fault.LimitExceeded, "the policy needs %d mounts, past the limit of %d", count, plan.MaxMounts).
		WithHint("name whole folders instead of the files in them; the most crowded are %s", strings.Join(glob.Crowded(paths, 5), ", "))
}
