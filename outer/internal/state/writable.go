//go:build linux

package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/airlock/airlock/outer/internal/hostfs"
)

// Each folder or single file that a sandbox could write has a record in the state: a symlink
// to it, made before the first such sandbox started. Records outlast Clean,
// since what was planted does, and a folder that is gone may only have moved.
const recordPrefix = "writable-"

// record is named by the folder's identity, so that it follows a rename, and
// says nothing of a later folder with the same name.
func (d Dir) record(dir hostfs.Entry) string {
	key := fmt.Sprint(dir.ID.Inode, dir.ID.Birth)
	if dir.ID.Birth == 0 {
		key += dir.Path
	}
	return string(d) + "/" + recordPrefix + Digest(key)
}

// RecordWritable notes that a sandbox is about to be able to write in dir.
func (d Dir) RecordWritable(dir hostfs.Entry) error {
	if err := os.Symlink(dir.Path, d.record(dir)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// WritableAbove returns the folders above a path in which a sandbox could write
// when the path last changed, or a folder on the way did, as by being renamed.
// For an absent path, that is at any time. A file that was granted by itself counts as above itself.
func (d Dir) WritableAbove(canonical string) (dirs []string, _ error) {
	var look hostfs.Reader
	entry := look.Lstat(canonical)
	if entry.IsRegular() {
		if record := look.Lstat(d.record(entry)); record.Exists && entry.Changed >= record.Modified {
			dirs = append(dirs, canonical)
		}
	}
	for name, changed := canonical, entry.Changed; name != "/"; {
		name = path.Dir(name)
		if dir := look.Lstat(name); dir.Exists {
			if record := look.Lstat(d.record(dir)); record.Exists && (!entry.Exists || changed >= record.Modified) {
				dirs = append(dirs, name)
			}
			changed = max(changed, dir.Changed)
		}
	}
	return dirs, look.Err()
}

// Git is the folder of what has been derived from git's large files.
func (d Dir) Git() string { return string(d) + "/git" }
