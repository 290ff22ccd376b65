//go:build linux

package glob

import (
	"cmp"
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"pgregory.net/rapid"

	"github.com/airlock/airlock/shared/fault"
)

// model is the obvious way to do what Find does, short of collapsing.
func model(t *rapid.T, patterns []Pattern) (matches []Match) {
	for i, pattern := range patterns {
		must(t, filepath.WalkDir(pattern.Base, func(path string, entry fs.DirEntry, err error) error {
			// Both sides start with a name, so that ** can match the base itself.
			name := "base" + strings.TrimPrefix(path, pattern.Base)
			if err != nil || !doublestar.MatchUnvalidated("base/"+pattern.Glob, name) && !matchesFolder(pattern.Glob, name) {
				return err
			}
			matches = append(matches, Match{Path: path, Pattern: i, Link: entry.Type() == fs.ModeSymlink})
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}))
	}
	slices.SortFunc(matches, func(a, b Match) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), cmp.Compare(a.Pattern, b.Pattern))
	})
	return matches
}

// matchesFolder spells out that x/** matches x, which doublestar misses where x ends in a star.
func matchesFolder(glob, name string) bool {
	glob = "base/" + glob
	for strings.HasSuffix(glob, "/**") {
		glob = strings.TrimSuffix(glob, "/**")
	}
	return doublestar.MatchUnvalidated(glob, name)
}

func joined(parts ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 1, 4), func(drawn []string) string { return strings.Join(drawn, "/") })
}

func TestFindAgreesWithModel(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		must(t, flag.Set("rapid.seed", "1"))
	}
	root := tree(t, "") + "/root"
	folders := joined("a", "b", "ab", ".d", "\xff")
	leaves := rapid.SampledFrom([]string{"x", ".env", "a.pem", "é.pem", "link", "*"})
	globs := joined("**", "**", "*", "a", "b", "?", "a*", "*b", ".*", "*.pem", ".env", "x", "l*k", `\*`, "[ab]", "{a,b/a}", "{x,{?b,.d}}")
	rapid.Check(t, func(t *rapid.T) {
		must(t, os.RemoveAll(root), os.MkdirAll(root+"/a", 0o755))
		for _, folder := range rapid.SliceOfN(folders, 3, 12).Draw(t, "folders") {
			must(t, os.MkdirAll(filepath.Join(root, folder), 0o755))
			path := filepath.Join(root, folder, leaves.Draw(t, "leaf"))
			if must(t, os.RemoveAll(path)); filepath.Base(path) == "link" {
				must(t, os.Symlink(root, path))
			} else {
				must(t, os.WriteFile(path, nil, 0o644))
			}
		}
		var patterns []Pattern
		for _, glob := range rapid.SliceOfN(globs, 1, 6).Draw(t, "globs") {
			patterns = append(patterns, Pattern{Base: root + rapid.SampledFrom([]string{"", "/a"}).Draw(t, "base"), Glob: glob})
		}
		got, err := Find(t.Context(), patterns)
		if want := model(t, patterns); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %v, %v\nwant %v", got, err, want)
		}
	})
}

func FuzzCompile(f *testing.F) {
	f.Add(`**/{a,[!]}]\{,{b/,}}*.pem`)
	f.Fuzz(func(t *testing.T, glob string) {
		steps, err := compile([]Pattern{{Base: "/base", Glob: glob}})
		if err != nil && !errors.Is(err, fault.PolicyInvalid) && !errors.Is(err, fault.LimitExceeded) {
			t.Fatal(err)
		}
		for _, s := range steps {
			if s.kind == wildcard && !doublestar.ValidatePattern(s.text) {
				t.Fatalf("%q was cut into the malformed %q", glob, s.text)
			}
		}
	})
}
