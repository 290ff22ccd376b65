// Package secrets knows where tools keep credentials in a home folder, and how
// to take the tokens out of a file that also holds settings.
//
// It touches no file. It covers the usual places only: a secret anywhere else,
// such as a project's .env, needs a rule of the caller's own.
package secrets

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/environ"
	"github.com/airlock/airlock/outer/internal/plan"
)

// Store is a file or folder that holds credentials.
type Store struct {
	Path    string // absolute, not resolved; may not exist
	Exposes string // what granting it gives away: "your SSH keys"

	// Redact is set for a settings file, which is shown without its tokens
	// instead of being hidden. It returns equal bytes if there are none.
	Redact func([]byte) []byte
}

// Stores lists the credential stores of the user with that home folder and
// environment. A store that a variable moves is listed in both places, because
// the old one is seldom emptied.
func Stores(home string, env environ.List) []Store {
	stores := make([]Store, 0, len(catalog))
	add := func(p place, path string) {
		if !filepath.IsAbs(path) {
			return
		}
		path = filepath.Clean(path)
		// A careless variable must not hide the whole home folder, or /dev/null.
		if plan.Within(filepath.Clean(home), path) || plan.Within(path, "/dev") {
			return
		}
		if !slices.ContainsFunc(stores, func(s Store) bool { return s.Path == path }) {
			stores = append(stores, Store{Path: path, Exposes: p.exposes, Redact: p.redact})
		}
	}
	configHome, dataHome := env.Get("XDG_CONFIG_HOME"), env.Get("XDG_DATA_HOME")
	for _, p := range &catalog {
		if home != "" {
			add(p, home+"/"+p.path)
		}
		if rest, ok := strings.CutPrefix(p.path, ".config/"); ok && configHome != "" {
			add(p, configHome+"/"+rest)
		}
		if rest, ok := strings.CutPrefix(p.path, ".local/share/"); ok && dataHome != "" {
			add(p, dataHome+"/"+rest)
		}
		for mover := range strings.FieldsSeq(p.movedBy) {
			for _, path := range movedPaths(mover, env) {
				add(p, path)
			}
		}
	}
	return stores
}

// movedPaths expands NAME or NAME/FILE.
func movedPaths(mover string, env environ.List) []string {
	name, file, _ := strings.Cut(mover, "/")
	switch value := env.Get(name); {
	case value == "":
		return nil
	case name == "KUBECONFIG":
		return filepath.SplitList(value)
	default:
		return []string{filepath.Join(value, file)}
	}
}
