//go:build linux

package placeholder

import (
	"errors"
	"io/fs"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
)

// A placeholder is told from a user's file or folder in two ways. Its mode is
// one that nobody has a use for, and is set in the step that creates it. Its
// text is for the filesystems that keep no such mode.
const (
	folderMode = unix.S_IFDIR | unix.S_ISVTX | 0o700
	fileMode   = unix.S_IFREG | unix.S_ISVTX | 0o600

	comment = "# A placeholder. Airlock removes it when the sandbox ends.\n"
	// The label ignores itself, and `git clean` keeps a folder that holds an ignored file.
	labelName = ".gitignore"
	labelText = comment + "/" + labelName + "\n"
)

func (s Spec) create(dir int, name string) error {
	if s.Kind == plan.CommentFile && !s.Parent {
		return createFile(dir, name, comment)
	}
	return unix.Mkdirat(dir, name, folderMode&^unix.S_IFMT)
}

// label puts the label into a new folder, where that is needed and does no harm.
func (s Spec) label(fd int) {
	entry, err := hostfs.Fstat(fd)
	if err == nil && entry.IsDir() && s.Kind != plan.EmptyFolder && (!s.Parent || !hasMode(entry)) {
		_ = createFile(fd, labelName, labelText) // It guards just as well without.
	}
}

func createFile(dir int, name, text string) error {
	fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, fileMode&^unix.S_IFMT)
	if err == nil {
		defer hostfs.Close(fd)
		_, _ = unix.Write(fd, []byte(text)) // On a full disk, the mode has to do.
	}
	return err
}

// Is reports whether entry is a placeholder. A mark alone does not tell: a
// sandbox can put one on a real folder, to have that taken for absent.
func Is(entry hostfs.Entry) bool {
	if entry.IsDir() {
		return (hasMode(entry) || isLabelled(entry.Path)) && !Filled(entry.Path)
	}
	return entry.IsLink() && isLink(entry.Path) || holds(entry, comment)
}

func hasMode(entry hostfs.Entry) bool {
	mode := entry.Mode &^ unix.S_ISGID
	return (mode == folderMode || mode == fileMode) && entry.Mine()
}

// holds reports whether entry is a file with that text, or one that is about to get it.
func holds(entry hostfs.Entry, text string) bool {
	if !entry.IsRegular() || entry.Size != int64(len(text)) {
		return entry.IsRegular() && entry.Size == 0 && hasMode(entry)
	}
	content, err := hostfs.ReadSmall(entry.Path)
	return err == nil && string(content) == text
}

func isLabelled(dir string) bool {
	label, err := hostfs.Lstat(dir + "/" + labelName)
	return err == nil && holds(label, labelText)
}

// Filled reports whether a folder holds anything but placeholders, or may.
func Filled(dir string) bool {
	const enough = 64
	entries, err := hostfs.ReadDir(dir, enough)
	if err != nil {
		return !errors.Is(err, unix.ENOENT) // Another run may just have removed it.
	}
	return len(entries) == enough || slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		entry, err := hostfs.Lstat(path.Join(dir, e.Name()))
		return err != nil || entry.Exists && !Is(entry) && (e.Name() != labelName || !holds(entry, labelText))
	})
}
