//go:build linux

package survey

import (
	"os"
	"path"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
	"github.com/airlock/airlock/outer/internal/survey/glob"
)

// addGrants adds the workspace, --write, --mount and --tmp.
func (s *surveyor) addGrants() error {
	for _, g := range s.scope.grants {
		if err := s.refuseState(g.Path, g.flag); err != nil {
			return err
		}
		s.warnIfRootCannotWrite(g)
		rule := plan.Rule{Source: g.Path, Dest: g.dest, IsDir: g.IsDir(), Rank: plan.Caller, Origin: plan.Origin{Name: g.flag}}
		if !g.writable {
			rule.Access = plan.Read
		}
		if g.isWorkspace {
			rule.Rank, rule.Origin, rule.Direct = plan.BuiltIn, s.profile(), !s.scope.holdsHome(g.Path)
			if s.scope.workspaceMount != nil {
				continue
			}
		}
		if g.Exists {
			s.add(rule)
		}
	}
	if s.scope.unfit != "" && !s.strict() {
		s.add(plan.Rule{Source: s.scope.workspace, Access: plan.Read, IsDir: true, Effect: plan.Imply, Rank: plan.BuiltIn, Origin: s.profile()})
	}
	return nil
}

func (s *surveyor) warnIfRootCannotWrite(g grant) {
	if os.Geteuid() == 0 && g.writable && g.Exists && !g.Mine() && g.Mode&0o002 == 0 {
		s.warn("%s belongs to user %d, and root has no capabilities in the sandbox, so writes there may fail; run airlock as that user", g.Path, g.Owner)
	}
}

// pathRule is one --read or --hide.
type pathRule struct {
	access plan.Access
	name   string
	flag   string // as the caller wrote it
	via    *grant // the mount under whose name it was given, if any
}

func (w pathRule) rule() plan.Rule {
	return plan.Rule{Access: w.access, Effect: plan.Guard, Rank: plan.Caller, Origin: plan.Origin{Name: w.flag}}
}

func (s *surveyor) addReadsAndHides() error {
	var patterns []glob.Pattern
	var given []pathRule
	for _, list := range []struct {
		access plan.Access
		names  []string
	}{{plan.Read, s.scope.canonical.Read}, {plan.Hide, s.scope.canonical.Hide}} {
		for i, name := range list.names {
			w := pathRule{access: list.access, name: name, flag: "--" + list.access.String() + " " + name}
			base, pattern := s.splitGlob(name)
			// A name such as [id].tsx is both. Neither reading may cancel the other.
			canonical, err := s.addLiteral(w, s.scope.expand(name), pattern == "")
			if err != nil {
				return err
			}
			if pattern == "" {
				list.names[i] = canonical
				continue
			}
			for _, reading := range []func(string) (string, *grant){s.scope.onHost, s.scope.inTmp} {
				var host string
				if host, w.via = reading(base); host == "" {
					continue
				}
				entry, err := s.resolvePathRule(w, host)
				if err != nil {
					return err
				}
				patterns = append(patterns, glob.Pattern{Base: entry.Path, Glob: pattern, Collapse: w.access == plan.Hide})
				given = append(given, w)
			}
		}
	}
	if len(patterns) == 0 {
		return nil
	}
	matches, err := glob.Find(s.ctx, patterns)
	if err != nil {
		return err
	}
	s.hideGlobs = slices.DeleteFunc(patterns, func(p glob.Pattern) bool { return !p.Collapse })
	return s.addMatches(matches, given)
}

func (s *surveyor) resolvePathRule(w pathRule, name string) (hostfs.Entry, error) {
	entry, err := lookup("--"+w.access.String(), name)
	if w.access == plan.Hide && len(entry.Links) > 0 {
		s.linkedHides = append(s.linkedHides, entry)
	}
	if err != nil || w.access == plan.Hide && !slices.ContainsFunc(entry.Links, s.scope.Trust.Writable) {
		return entry, err
	}
	return entry, s.scope.refuseUntrustedLinks(entry, w.flag)
}

// addLiteral adds a path that is no pattern, and returns its canonical name.
func (s *surveyor) addLiteral(w pathRule, name string, meant bool) (string, error) {
	host, via := s.scope.onHost(name)
	if twin, tmp := s.scope.inTmp(name); tmp != nil {
		if entry := s.look.Lstat(host); entry.Exists || s.scope.Trust.Writable(entry.Path) {
			s.guard(twin, w.rule())
		} else {
			host, via = twin, tmp
		}
	}
	if entry, err := hostfs.Lstat(host); !meant && !entry.Exists {
		if err != unix.ENAMETOOLONG && err != unix.EACCES && err != unix.ELOOP { // A pattern need be no possible name, and its search judges closed folders.
			s.look.Fail(host, err)
		}
		return "", nil
	}
	w.via = via
	entry, err := s.resolvePathRule(w, host)
	switch {
	case err != nil:
		return "", err
	case entry.Exists && !placeholder.Is(entry):
		if w.access == plan.Read {
			s.scope.addGrant(grant{Entry: entry})
			s.warnIfDevice(w.flag, entry)
		}
		err = s.addPathRule(w, entry)
	case w.access == plan.Read && s.scope.Trust.Writable(entry.Path):
		s.warnOfMistake(w)
		err = s.guardEvenIfAbsent(entry.Path, w.rule())
	default:
		s.warnOfMistake(w)
		s.warn("%s: it does not exist, so the rule has no effect", w.flag)
	}
	return via.inside(entry.Path), err
}

func (s *surveyor) addPathRule(w pathRule, entry hostfs.Entry) error {
	rule := w.rule()
	rule.Source, rule.IsDir = entry.Path, entry.IsDir()
	if s.add(rule); w.access == plan.Hide {
		return nil
	}
	rule.Effect, rule.Dest = plan.Grant, w.via.inside(entry.Path)
	s.add(rule)
	return s.refuseState(entry.Path, w.flag)
}

// warnOfMistake reports a --read or --hide that names nothing, if its
// spelling suggests that the caller meant something else. A path that is merely
// absent is common in a shared policy, and gets no line.
func (s *surveyor) warnOfMistake(w pathRule) {
	if mistake := s.likelyMistake(w.name); mistake != "" {
		s.scope.notify("--%s %q names nothing that exists: %s", w.access, w.name, mistake)
	}
}

func (s *surveyor) likelyMistake(name string) string {
	unseen := func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) }
	separator := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;:|", r) }
	parts := strings.FieldsFunc(name, separator)
	switch {
	case strings.Contains(name, "$") || strings.Count(name, "%") > 1:
		return "variables are not expanded; write ~ for your home folder, or the full path"
	case strings.TrimFunc(name, unseen) != name:
		return "it starts or ends with a space or an invisible character"
	case strings.Trim(name, "\"'`‘’“”") != name:
		return "the quotes are taken as part of the name"
	case strings.HasPrefix(name, "file:"):
		return "give a path, not a URL"
	case strings.HasPrefix(name, "!"):
		return "! does not negate; exempt a match with --hide-except"
	case strings.ContainsAny(name, ",;\n") && !strings.Contains(name, "{"), len(parts) > 1 && slices.ContainsFunc(parts, s.seemsToExist):
		return "it is taken as one path; repeat the flag, or write a JSON list"
	case strings.Contains(name, `\`) && (!glob.HasMeta(name) || strings.Contains(name, `*\`)):
		return `folders are separated by /, not \`
	case path.Dir(path.Clean(name)) == "/" && s.seemsToExist("."+name):
		return "a leading / means the root, not the workspace; leave it out"
	case strings.HasPrefix(name, "--"):
		return "it looks like a flag, so the path may be missing"
	default:
		return ""
	}
}

// seemsToExist serves only to word a message.
func (s *surveyor) seemsToExist(name string) bool {
	entry, err := hostfs.Lstat(s.scope.expand(name))
	return err == nil && entry.Exists
}
