//go:build linux

package git

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gitfile"
	"github.com/airlock/airlock/outer/internal/hostfs"
)

// Audit notices what a sandbox that could commit has left for the host's git.
type Audit struct {
	repo   Repo
	gated  bool
	look   hostfs.Reader
	absent []string // files that would make git read other config
	index  *os.File // git replaces the index by rename, so this should stay as it was
	stamp  unix.Stat_t
	// A sandbox can write the old index in place and put its size and time
	// back. It cannot match a hash whose seed it does not know.
	seed maphash.Seed
	sum  uint64
}

// NewAudit remembers the repository as it is now. Behind the gate, all that
// is left to notice is a read-only file that a checkout could not update.
func NewAudit(repo Repo, gated bool) *Audit {
	a := &Audit{repo: repo, gated: gated, seed: maphash.MakeSeed()}
	if !gated {
		a.noteAbsent()
	}
	if index, err := hostfs.OpenRegular(repo.Dir + "/index"); err == nil { // Else all that is staged counts as new.
		a.index = index
		_ = unix.Fstat(int(a.index.Fd()), &a.stamp) // A zero stamp counts as changed.
		a.sum = a.hashOld(func(io.Reader) {})
	}
	return a
}

func (a *Audit) noteAbsent() {
	nested := NestedIn(&a.look, Memo{}, a.repo.Common)
	for _, dir := range slices.Concat([]string{a.repo.Common}, nested.Worktrees, nested.Modules) {
		for _, name := range []string{dir + "/commondir", dir + "/config.worktree"} {
			if !a.look.Lstat(name).Exists {
				a.absent = append(a.absent, name)
			}
		}
	}
}

// hashOld hashes the old index, of which read sees the very same bytes.
func (a *Audit) hashOld(read func(io.Reader)) uint64 {
	var hash maphash.Hash
	hash.SetSeed(a.seed)
	in := io.TeeReader(io.NewSectionReader(a.index, 0, gitfile.MaxIndex), &hash)
	read(in)
	_, _ = io.Copy(io.Discard, in) // After an error the hash differs.
	return hash.Sum64()
}

// before returns what was notable in the old index, unless that is lost.
func (a *Audit) before(readOnly func(string) bool) (found map[string]gitfile.Entry) {
	if a.index == nil || a.hashOld(func(in io.Reader) { found, _ = a.notable(in, readOnly) }) != a.sum {
		return nil
	}
	return found
}

// after returns what is notable in the index now.
func (a *Audit) after(readOnly func(string) bool) (map[string]gitfile.Entry, error) {
	index, err := hostfs.OpenRegular(a.repo.Dir + "/index")
	if err != nil {
		return nil, gitfile.ErrIndex
	}
	defer func() { _ = index.Close() }()
	if info, err := index.Stat(); err == nil && info.Size() > gitfile.MaxIndex {
		return nil, gitfile.ErrLargeIndex
	}
	return a.notable(io.LimitReader(index, gitfile.MaxIndex), readOnly)
}

// mayBeSplit reports whether the index could change while its own file does not.
func (a *Audit) mayBeSplit() bool {
	entries, err := hostfs.ReadDir(a.repo.Dir, MaxEntries)
	return err != nil || len(entries) == MaxEntries ||
		slices.ContainsFunc(entries, func(e os.DirEntry) bool { return strings.HasPrefix(e.Name(), "sharedindex.") })
}

// Close releases the old index.
func (a *Audit) Close() { _ = a.index.Close() }

// Warnings describes the changes since NewAudit that the user should know of.
func (a *Audit) Warnings(readOnly func(hostPath string) bool) (warnings []string) {
	for _, name := range a.absent {
		if a.look.Lstat(name).Exists {
			warnings = append(warnings, fmt.Sprintf("%s was created during the run, and makes git read config that the sandbox could write; unless the host made it, remove it before you run git", name))
		}
	}

	if err := a.look.Err(); err != nil {
		warnings = append(warnings, fmt.Sprintf("cannot check what the sandbox left in %s: %v", a.repo.Common, err))
	}

	var now unix.Stat_t
	if unix.Stat(a.repo.Dir+"/index", &now) != nil || now.Ino == a.stamp.Ino && now.Ctim == a.stamp.Ctim && !a.mayBeSplit() {
		return warnings
	}
	after, err := a.after(readOnly)
	if err != nil && a.gated {
		return warnings
	} else if err != nil {
		return append(warnings, fmt.Sprintf("cannot check what the sandbox staged in %s: %v", a.repo.Top, err))
	}

	before := a.before(readOnly)
	for name, entry := range after {
		switch old := before[name]; {
		case entry.Mode == gitfile.ModeGitlink && old.Mode != gitfile.ModeGitlink && !a.gated:
			warnings = append(warnings, fmt.Sprintf("the sandbox staged the nested repository %s, whose config git will read; check it before you run git", name))
		case entry.Mode != gitfile.ModeGitlink && entry.Object != old.Object && !matches(name, entry):
			warnings = append(warnings, stale(name))
		}
	}
	for name, old := range before {
		if _, staged := after[name]; !staged && old.Mode != gitfile.ModeGitlink {
			warnings = append(warnings, stale(name))
		}
	}
	slices.Sort(warnings)
	return warnings
}

// matches reports whether git staged the file as it is, which it shows by
// recording its size and time. A checkout that could not write records neither.
func matches(name string, entry gitfile.Entry) bool {
	var st unix.Stat_t
	return unix.Lstat(name, &st) == nil && uint32(st.Mtim.Sec) == entry.Modified && uint32(st.Size) == entry.Size
}

func stale(name string) string {
	return fmt.Sprintf("git could not update %s, which is tracked but read-only in the sandbox; see `git status` on the host", name)
}

// notable returns the nested repositories and read-only files in an index, by host path.
func (a *Audit) notable(index io.Reader, readOnly func(string) bool) (map[string]gitfile.Entry, error) {
	data, err := indexBytes(index)
	if err != nil {
		return nil, err
	}
	found := map[string]gitfile.Entry{}
	parsed, err := gitfile.ParseIndex(data, readConfig(&a.look, a.repo.Common+"/config").Hash(), func(entry gitfile.Entry) {
		const enough = 10_000
		if name := path.Join(a.repo.Top, entry.Name); entry.Mode == gitfile.ModeGitlink && len(found) < 2*enough || len(found) < enough && readOnly(name) {
			found[name] = entry
		}
	})
	if parsed.Shared != "" {
		err = errors.New("the index is split")
	}
	return found, err
}
