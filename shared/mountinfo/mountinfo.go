//go:build linux

// Package mountinfo describes the mounts of this process's namespace.
package mountinfo

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// File is the table that Read reads.
const File = "/proc/self/mountinfo"

// Mount is one line of the table; see proc_pid_mountinfo(5).
type Mount struct {
	ID       string
	Device   string // the superblock's major:minor
	Root     string // the folder of the filesystem that the mount shows
	Point    string
	Type     string
	ReadOnly bool // the mount's own flag, not the superblock's
}

// Read lists the mounts, including those that later ones cover.
func Read() ([]Mount, error) {
	text, err := os.ReadFile(File)
	return parse(string(text)), err
}

func parse(text string) (table []Mount) {
	for line := range strings.Lines(text) {
		mount, filesystem, _ := strings.Cut(line, " - ")
		fsType, _, _ := strings.Cut(filesystem, " ")
		if f := strings.SplitN(mount, " ", 6); len(f) == 6 {
			table = append(table, Mount{
				ID: f[0], Device: f[2], Root: unescape(f[3]), Point: unescape(f[4]),
				Type: fsType, ReadOnly: strings.HasPrefix(f[5], "ro"),
			})
		}
	}
	return table
}

func unescape(field string) string {
	if !strings.Contains(field, `\`) {
		return field
	}
	return strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace(field)
}

// IsReadOnly reports whether path is on a read-only mount. It needs no /proc.
// For a symlink it looks at the link, not at the target.
func IsReadOnly(path string) (bool, error) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return false, err
	}
	defer unix.Close(fd)
	var fs unix.Statfs_t
	err = unix.Fstatfs(fd, &fs)
	return fs.Flags&unix.ST_RDONLY != 0, err
}

// IsWritable reports whether path exists on a mount that is not read-only.
func IsWritable(path string) bool {
	readOnly, err := IsReadOnly(path)
	return err == nil && !readOnly
}
