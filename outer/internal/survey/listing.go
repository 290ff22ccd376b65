//go:build linux

package survey

import (
	"cmp"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/survey/credentials"
)

// listedFolder is a folder as it was listed once. Most credential stores are
// absent, and one listing shows that for all of those beneath it.
type listedFolder struct {
	path, canonical string
	links           []string // on the way from the one to the other
	entries         []os.DirEntry
	lowerNames      map[string]bool // since the filesystem may ignore case
	version         version         // from before the listing
	err             error           // why it could not be listed; that it is absent is no error

	later atomic.Pointer[listedFolder] // the last listing, if it has changed since this one
}

func listFolder(dir string) *listedFolder {
	entry, err := hostfs.Lookup(dir)
	f := &listedFolder{path: dir, canonical: entry.Path, links: entry.Links, version: versionOf(entry), err: err}
	if err == nil && entry.IsDir() {
		f.entries, f.err = hostfs.ReadDir(entry.Path, -1)
	}
	f.lowerNames = make(map[string]bool, len(f.entries))
	for _, child := range f.entries {
		f.lowerNames[strings.ToLower(child.Name())] = true
	}
	return f
}

// stableCtime returns an entry's change time if the next change must alter it,
// and else zero. A second write within the filesystem's tick leaves it as it is.
func stableCtime(entry hostfs.Entry) int64 {
	if time.Since(time.Unix(0, entry.Changed)) < 2*time.Second {
		return 0
	}
	return entry.Changed
}

// version identifies a folder with its entries.
type version struct {
	id      hostfs.ID
	changed int64
}

func versionOf(folder hostfs.Entry) version { return version{folder.ID, stableCtime(folder)} }

// same is false for a folder that is absent, or has changed too recently to tell.
func (v version) same(other version) bool { return v.changed != 0 && v == other }

// lacks reports whether the relative name is surely absent.
func (f *listedFolder) lacks(name string) bool {
	first, _, _ := strings.Cut(name, "/")
	return f != nil && f.err == nil && !f.lowerNames[strings.ToLower(first)]
}

// matches returns the stores that a pattern in this folder stands for.
func (f *listedFolder) matches(pattern credentials.Store) (stores []credentials.Store) {
	if f.path != path.Dir(pattern.Path) {
		return nil
	}
	for _, child := range f.entries {
		if name := child.Name(); pattern.Matches(name) {
			stores = append(stores, credentials.Store{Path: path.Join(f.path, name), Place: pattern.Place})
		}
	}
	return stores
}

// current returns a listing that has every entry which the folder has now.
func (f *listedFolder) current() *listedFolder {
	last := cmp.Or(f.later.Load(), f)
	if now, err := hostfs.Lookup(f.path); last.err != nil || err != nil || !versionOf(now).same(last.version) {
		last = listFolder(f.path)
		f.later.Store(last)
	}
	return last
}

// folderCache holds the folders that have been listed, by path.
type folderCache map[string]*listedFolder

// nearest returns the deepest folder that exists on the way from home to a
// store, and the store's name within it. Outside home only a pattern gets one.
func (c folderCache) nearest(home string, store credentials.Store) (_ *listedFolder, name string) {
	dir := home
	if !plan.Within(store.Path, home) {
		if dir = path.Dir(store.Path); !store.IsPattern() {
			return nil, ""
		}
	}
	for {
		if c[dir] == nil {
			c[dir] = listFolder(dir)
		}
		name = strings.TrimPrefix(store.Path[len(dir):], "/")
		_, rest, deeper := strings.Cut(name, "/")
		if !deeper || c[dir].lacks(name) {
			return c[dir], name
		}
		dir = store.Path[:len(store.Path)-len(rest)-1]
	}
}
