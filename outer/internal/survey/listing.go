//go:build linux

package survey

import (
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/survey/credentials"
)

// listedFolder is a folder as it was listed once. Most credential stores are
// absent, and one listing shows that for all of those beneath it.
type listedFolder struct {
	path, canonical string
	names           []string
	folded          map[string]bool // the names in lower case, since the filesystem may ignore case
	changed         unix.Timespec   // zero if a later change might not alter it
	err             error           // why it could not be listed; that it is absent is no error
}

func listFolder(dir string) *listedFolder {
	entry, err := hostfs.Lookup(dir)
	f := &listedFolder{path: dir, canonical: entry.Path, err: err}
	if err != nil || !entry.IsDir() {
		return f
	}
	var st unix.Stat_t // Taken first, so that it is no newer than the listing.
	if unix.Stat(entry.Path, &st) == nil && settled(st.Ctim) {
		f.changed = st.Ctim
	}
	f.names, f.err = readNames(entry.Path)
	f.folded = make(map[string]bool, len(f.names))
	for _, name := range f.names {
		f.folded[strings.ToLower(name)] = true
	}
	return f
}

// readNames takes half the calls and allocations of hostfs.ReadDir.
func readNames(dir string) (names []string, err error) {
	fd, err := hostfs.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer hostfs.Close(fd)
	var buf [8 << 10]byte
	for {
		n, err := unix.ReadDirent(fd, buf[:])
		if n == 0 || err != nil && err != unix.EINTR {
			return names, err
		}
		_, _, names = unix.ParseDirent(buf[:max(n, 0)], -1, names)
	}
}

// settled reports whether a change time is old enough that the next change must
// alter it. A second write within the filesystem's tick leaves it as it is.
func settled(changed unix.Timespec) bool {
	return time.Since(time.Unix(changed.Unix())) > 2*time.Second
}

// lacks reports whether the relative name is surely absent.
func (f *listedFolder) lacks(name string) bool {
	first, _, _ := strings.Cut(name, "/")
	return f != nil && f.err == nil && !f.folded[strings.ToLower(first)]
}

// matches returns the stores that a pattern in this very folder stands for.
func (f *listedFolder) matches(pattern credentials.Store) (stores []credentials.Store) {
	if f.path != path.Dir(pattern.Path) {
		return nil
	}
	for _, name := range f.names {
		if pattern.Matches(name) {
			stores = append(stores, credentials.Store{Path: path.Join(f.path, name), Place: pattern.Place})
		}
	}
	return stores
}

// untouched reports whether no entry has been added since the listing.
func (f *listedFolder) untouched() bool {
	var st unix.Stat_t
	return f.err == nil && unix.Stat(f.path, &st) == nil && st.Ctim == f.changed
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
