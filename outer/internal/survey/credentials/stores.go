// Package credentials knows where tools keep credentials in a home folder, and how
// to take the tokens out of a file that also holds settings.
//
// It touches no file. It covers the usual places only: a secret anywhere else,
// such as a project's .env, needs a rule of the caller's own.
package credentials

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/caller/environ"
	"github.com/airlock/airlock/outer/internal/plan"
)

// Kind says what happens when the host creates or replaces a store during a
// run, which leaves it without a mask.
type Kind int

// The kinds of store.
const (
	Credentials Kind = iota // the sandbox is stopped
	Volatile                // the host does that all the time, so the user is only warned
	History                 // as Volatile, and not hidden if --write names its folder
)

// Store is a file or folder that holds secrets.
type Store struct {
	// Path is absolute, not resolved, and may not exist. If it has a star in its
	// last part, it stands for all that match.
	Path string
	*Place
}

// Place is a row of the catalog: where one tool keeps one sort of secret.
type Place struct {
	Exposes string // what granting it gives away: "your SSH keys"
	Kind    Kind
	// Redact is set for a settings file, which is shown without its tokens
	// instead of being hidden. It returns equal bytes if there are none.
	Redact func([]byte) []byte
	// Public is set for a folder whose entries are often symlinks. What they lead
	// to is secret as well, unless their name matches one of these patterns.
	Public []string
	// Checkouts are patterns for the subfolders in which the tool keeps repositories.
	Checkouts []string
	// SaveSuffix is set if the tool saves a file by writing it under its name plus this, and renaming it.
	SaveSuffix string

	paths   []string // below the home folder
	movedBy string   // variables that name another location, each as NAME or NAME/FILE
}

// IsPattern reports whether the store's path is one.
func (s Store) IsPattern() bool { return strings.Contains(s.base(), "*") }

func (s Store) base() string { return s.Path[strings.LastIndexByte(s.Path, '/')+1:] }

// Matches reports whether the store covers that entry of its parent folder.
func (s Store) Matches(name string) bool { return matches(s.base(), name) }

// Covers reports whether the clean path is in the store.
func (s Store) Covers(path string) bool {
	rest, inParent := strings.CutPrefix(path, strings.TrimSuffix(s.Path, s.base()))
	name, _, _ := strings.Cut(rest, "/")
	return inParent && s.Matches(name)
}

// HoldsCheckout reports whether the clean path is in one of the repositories that the store keeps.
func (s Store) HoldsCheckout(path string) bool {
	rest, inStore := strings.CutPrefix(path, s.Path+"/")
	folder, _, below := strings.Cut(rest, "/")
	return inStore && below && slices.ContainsFunc(s.Checkouts, func(pattern string) bool { return matches(pattern, folder) })
}

// IsPublic reports whether an entry of that name in the store is no secret.
func (p *Place) IsPublic(name string) bool {
	return slices.ContainsFunc(p.Public, func(pattern string) bool { return matches(pattern, name) })
}

// matches knows one star. Any other byte stands for itself, since a variable may have supplied it.
func matches(pattern, name string) bool {
	if prefix, suffix, isPattern := strings.Cut(pattern, "*"); isPattern {
		rest, ok := strings.CutPrefix(name, prefix)
		return ok && strings.HasSuffix(rest, suffix)
	}
	return name == pattern
}

// Stores lists the stores of the user with that home folder and environment.
// A store that a variable moves is listed in both places, because the old one
// is seldom emptied.
func Stores(home string, env environ.List) []Store {
	stores := make([]Store, 0, 400)
	if home != "" {
		home = filepath.Clean(home)
		prefix := strings.TrimSuffix(home, "/") + "/"
		for i := range catalog {
			for _, path := range catalog[i].paths {
				stores = append(stores, Store{prefix + path, &catalog[i]})
			}
		}
	}
	for _, store := range movedStores(env) {
		// A badly set variable must not hide the whole home folder, or /dev/null.
		unusable := !filepath.IsAbs(store.Path) || plan.Within(home, store.Path) || plan.Within(store.Path, "/dev")
		if !unusable && !slices.ContainsFunc(stores, func(s Store) bool { return s.Path == store.Path }) {
			stores = append(stores, store)
		}
	}
	return stores
}

func movedStores(env environ.List) (stores []Store) {
	for _, root := range &roots {
		dir, prefix := env.Get(root.variable), root.path+"/"
		for i := 0; i < len(catalog) && dir != ""; i++ {
			for _, path := range catalog[i].paths {
				if rest, ok := strings.CutPrefix(path, prefix); ok {
					stores = append(stores, Store{filepath.Join(dir, rest), &catalog[i]})
				}
			}
		}
	}
	for i := range catalog {
		for setting := range strings.FieldsSeq(catalog[i].movedBy) {
			for _, path := range movedPaths(setting, env) {
				stores = append(stores, Store{filepath.Clean(path), &catalog[i]})
			}
		}
	}
	return stores
}

// movedPaths expands NAME or NAME/FILE.
func movedPaths(setting string, env environ.List) []string {
	name, file, _ := strings.Cut(setting, "/")
	switch value := env.Get(name); {
	case value == "":
		return nil
	case name == "KUBECONFIG":
		return filepath.SplitList(value)
	default:
		return []string{filepath.Join(value, file)}
	}
}
