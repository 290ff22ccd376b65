//go:build linux

package gitrepo

import (
	"fmt"
	"io"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostpath"
)

// maxIndex bounds how much of an index is read.
const maxIndex = 1 << 30

// Audit notices what a sandbox that could commit has left for the host's git.
type Audit struct {
	repo   Repo
	absent []string // files that would make git read other config
	index  *os.File // git replaces the index by rename, so this stays as it was
	stamp  unix.Stat_t
}

// NewAudit remembers the repository as it is now. It reads nothing large.
func NewAudit(repo Repo) *Audit {
	a := &Audit{repo: repo}
	nested := NestedIn(repo.Common)
	for _, dir := range slices.Concat([]string{repo.Common}, nested.Worktrees, nested.Modules) {
		for _, name := range []string{dir + "/commondir", dir + "/config.worktree"} {
			if entry, _ := hostpath.Lstat(name); !entry.Exists {
				a.absent = append(a.absent, name)
			}
		}
	}
	if a.index, _ = hostpath.OpenRegular(repo.Dir + "/index"); a.index != nil {
		_ = unix.Fstat(int(a.index.Fd()), &a.stamp) // A zero stamp counts as changed.
	}
	return a
}

// Close releases the old index.
func (a *Audit) Close() { _ = a.index.Close() }

// Warnings describes the changes since NewAudit that the user should know of.
func (a *Audit) Warnings(readOnly func(hostPath string) bool) (warnings []string) {
	for _, name := range a.absent {
		if entry, _ := hostpath.Lstat(name); entry.Exists {
			warnings = append(warnings, fmt.Sprintf("the sandbox created %s, which makes git read config that the sandbox wrote; remove it before you run git", name))
		}
	}

	var now unix.Stat_t
	if unix.Stat(a.repo.Dir+"/index", &now) != nil || now.Ino == a.stamp.Ino && now.Ctim == a.stamp.Ctim {
		return warnings
	}
	before, _ := a.notable(a.index, readOnly)
	if now.Ino == a.stamp.Ino { // It was written in place, and what it held is lost.
		before = nil
	}
	index, _ := hostpath.OpenRegular(a.repo.Dir + "/index")
	defer func() { _ = index.Close() }()
	after, err := a.notable(index, readOnly)
	if err != nil {
		return append(warnings, fmt.Sprintf("cannot check what the sandbox staged in %s: %v", a.repo.Top, err))
	}

	for name, entry := range after {
		switch old := before[name]; {
		case entry.mode == modeGitlink && old.mode != modeGitlink:
			warnings = append(warnings, fmt.Sprintf("the sandbox staged the nested repository %s, whose config git will read; check it before you run git", name))
		case entry.mode != modeGitlink && entry.object != old.object && !matches(name, entry):
			warnings = append(warnings, stale(name))
		}
	}
	for name, old := range before {
		if _, staged := after[name]; !staged && old.mode != modeGitlink {
			warnings = append(warnings, stale(name))
		}
	}
	slices.Sort(warnings)
	return warnings
}

// matches reports whether git staged the file as it is, which it shows by
// recording its size and time. A checkout that could not write records neither.
func matches(name string, entry indexEntry) bool {
	var st unix.Stat_t
	return unix.Lstat(name, &st) == nil && uint32(st.Mtim.Sec) == entry.modified && uint32(st.Size) == entry.size
}

func stale(name string) string {
	return fmt.Sprintf("git could not update %s, which is tracked but read-only in the sandbox; see `git status` on the host", name)
}

// notable returns the nested repositories and read-only files in an index, by host path.
func (a *Audit) notable(index *os.File, readOnly func(string) bool) (map[string]indexEntry, error) {
	if index == nil {
		return nil, errIndex
	}
	hashSize := 20
	if setting(a.repo.Common, "objectformat") == "sha256" {
		hashSize = 32
	}
	found := map[string]indexEntry{}
	err := readIndex(io.NewSectionReader(index, 0, maxIndex), hashSize, func(entry indexEntry) {
		const enough = 10_000
		if name := path.Join(a.repo.Top, entry.name); entry.mode == modeGitlink && len(found) < 2*enough || len(found) < enough && readOnly(name) {
			found[name] = entry
		}
	})
	return found, err
}
