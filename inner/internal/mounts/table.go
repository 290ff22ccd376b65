//go:build linux

package mounts

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
)

// Entry is a line of /proc/self/mountinfo.
type Entry struct {
	ID       string
	Device   string // the superblock's major:minor
	Point    string
	Writable bool
}

// Table lists this namespace's mounts, covered ones too.
func Table() ([]Entry, error) {
	text, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return nil, err
	}
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	var table []Entry
	for line := range strings.Lines(string(text)) {
		if f := strings.Split(line, " "); len(f) > 5 {
			table = append(table, Entry{ID: f[0], Device: f[2], Point: unescape.Replace(f[4]), Writable: strings.HasPrefix(f[5], "rw")})
		}
	}
	return table, nil
}

// Writable reports whether path exists on a mount that is not read-only.
// For a symlink, that is the link's own mount.
func Writable(path string) bool {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer control.CloseFDs(fd)
	var fs unix.Statfs_t
	return unix.Fstatfs(fd, &fs) == nil && fs.Flags&unix.ST_RDONLY == 0
}
