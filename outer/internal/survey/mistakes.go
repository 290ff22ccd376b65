//go:build linux

package survey

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/survey/glob"
)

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
