//go:build linux

package agent

import (
	"fmt"
	"path"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/sandbox/placeholder"
)

// projectSettings are what the built-in agents run code from, at the top of a project. Each is
// read-only if it exists. A placeholder cannot keep them absent, since agents fail on a folder in a file's place.
var projectSettings = [...]string{".agents", ".claude", ".codex", ".gemini", ".mcp.json", ".opencode", "opencode.json", "opencode.jsonc"}

// Absent are those that did not exist at the start, and so have no guard.
type Absent []string

// FindAbsent leaves out the ones that the caller has made writable.
func FindAbsent(workspace string, writable []string) (absent Absent) {
	for _, name := range projectSettings {
		file := path.Join(workspace, name)
		if entry, err := hostfs.Lstat(file); err == nil && !entry.Exists && !slices.Contains(writable, file) {
			absent = append(absent, file)
		}
	}
	return absent
}

// Note records them for the next run, in case this one is killed.
func (f *Folder) Note(absent Absent) {
	f.change(func(r *record) { r.Absent = slices.Compact(slices.Sorted(slices.Values(append(r.Absent, absent...)))) })
}

func (f *Folder) withholdAfterKill() {
	f.change(func(r *record) {
		if len(r.Absent) == 0 {
			return
		}
		if unix.Flock(int(f.use.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
			f.warnings, r.Absent = append(f.warnings, r.Absent.Withhold()...), nil
		}
		// Even a failed change of a lock drops it. Only a run that holds the record tries for the other kind.
		f.warn(unix.Flock(int(f.use.Fd()), unix.LOCK_SH), "cannot lock %s", f.use.Name())
	})
}

// Withhold gives each that has appeared a name that no agent reads, and returns what the user should be told.
func (absent Absent) Withhold() (warnings []string) {
	for _, file := range absent {
		if entry, err := hostfs.Lstat(file); err == nil && placeholder.Is(entry) {
			continue // Another run's.
		}
		switch to, err := rename(file); err {
		case unix.ENOENT:
		case nil:
			warnings = append(warnings, fmt.Sprintf("the new %s is now %s; check it, and rename it back if you want it", path.Base(file), to))
		default:
			warnings = append(warnings, fmt.Sprintf("check %s before you run an agent there: it cannot be set aside: %v", file, err))
		}
	}
	return warnings
}

func rename(file string) (to string, _ error) {
	dir, err := hostfs.Open(path.Dir(file), unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return "", err
	}
	defer hostfs.Close(dir)
	// The sandbox may have closed the folder.
	if now, err := hostfs.Fstat(dir); err == nil && now.Mode&0o300 != 0o300 && unix.Chmod(hostfs.OfFD(dir), now.Mode&0o7777|0o300) == nil {
		defer func() { _ = unix.Chmod(hostfs.OfFD(dir), now.Mode&0o7777) }()
	}
	for n, to := 2, file+".withheld"; ; n, to = n+1, file+"."+strconv.Itoa(n)+".withheld" {
		if err := unix.Renameat2(dir, path.Base(file), dir, path.Base(to), unix.RENAME_NOREPLACE); err != unix.EEXIST {
			return to, err
		}
	}
}
