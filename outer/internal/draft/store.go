//go:build linux

package draft

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/shared/fault"
)

// Places returns where drafts may be, in order of preference. They are the user's data, and so in no cache.
func Places(c caller.Caller) (places []string) {
	if dir := c.Path("XDG_STATE_HOME"); dir != "" {
		places = append(places, path.Join(dir, "airlock"))
	}
	if home := c.Home(); home != "" {
		places = append(places, path.Join(home, ".local/state/airlock"))
	}
	return places
}

// Store holds the drafts and the undo history of one workspace.
type Store struct {
	Dir       string // canonical; it may be yet to be made
	Workspace string
}

// Home returns the folder of the user's data. Only the first place counts: work must not seem to vanish when that fails.
func Home(c caller.Caller, create bool) (string, error) {
	places := Places(c)
	if len(places) == 0 {
		return "", fault.New(fault.FeatureUnavailable, "there is no home folder to keep drafts and agents' sessions in").WithHint("set HOME or XDG_STATE_HOME")
	}
	dir, err := state.Claim(places[0], create)
	if err != nil {
		return "", fault.New(fault.FeatureUnavailable, "cannot keep drafts and agents' sessions in %s: %v", places[0], err).WithHint("set XDG_STATE_HOME to a folder of your own")
	}
	return string(dir), nil
}

// home returns the folder of all stores.
func home(c caller.Caller, create bool) (string, error) {
	dir, err := Home(c, create)
	return dir + "/workspaces", err
}

// Find returns the store of a canonical workspace. It creates nothing unless create is set.
func Find(c caller.Caller, workspace string, create bool) (Store, error) {
	dir, err := home(c, create)
	return Store{Dir: dir + "/" + state.Digest(workspace), Workspace: workspace}, err
}

// All returns the stores of every workspace. Their Workspace is not set.
func All(c caller.Caller) (stores []Store, _ error) {
	dir, err := home(c, false)
	if err != nil {
		return nil, err
	}
	names, err := Entries(dir)
	for _, name := range names {
		stores = append(stores, Store{Dir: dir + "/" + name})
	}
	return stores, err
}

// Entries lists one of a store's folders, which may be absent.
func Entries(dir string) (names []string, _ error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return names, err
}

func (s Store) drafts() string { return s.Dir + "/drafts" }

// Remove takes one of the store's folders away in one step, and then frees its space.
func (s Store) Remove(dir string) error {
	if err := os.Rename(dir, s.Dir+"/removed-"+rand.Text()); err != nil {
		return err
	}
	entries, err := Entries(s.Dir)
	for _, name := range entries { // With what a killed command has left.
		if matched, _ := filepath.Match("removed-*", name); matched {
			err = cmp.Or(err, state.RemoveAll(s.Dir+"/"+name))
		}
	}
	return err
}

// Names lists the drafts' folders, damaged ones too.
func (s Store) Names() ([]string, error) { return Entries(s.drafts()) }

// List describes the drafts, by name.
func (s Store) List() (drafts []*Draft, _ error) {
	names, err := s.Names()
	for _, name := range names {
		d := s.Blank(name)
		if failure := d.load(); failure == nil {
			drafts = append(drafts, d)
		} else if !errors.Is(failure, fs.ErrNotExist) {
			err = cmp.Or(err, failure)
		}
	}
	return drafts, err
}

// Borrow returns a function that removes a draft again, with the empty folders that were made for it.
func (s Store) Borrow(name string) (giveBack func()) {
	had := s.drafts()
	for _, err := os.Lstat(had); errors.Is(err, fs.ErrNotExist); _, err = os.Lstat(had) {
		had = path.Dir(had)
	}
	return func() {
		_ = s.Discard(name) // It may never have been made.
		for dir := s.drafts(); dir != had; dir = path.Dir(dir) {
			_ = os.Remove(dir) // Another draft may have come to need it.
		}
	}
}

// Above returns the nearest folder above the workspace that has a store, if the workspace has none.
func (s Store) Above() string {
	for dir := s.Workspace; path.IsAbs(dir) && dir != "/"; dir = path.Dir(dir) {
		if _, err := os.Lstat(path.Dir(s.Dir) + "/" + state.Digest(dir)); err == nil && dir == s.Workspace {
			break
		} else if err == nil {
			return dir
		}
	}
	return ""
}
