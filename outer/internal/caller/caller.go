// Package caller holds what Airlock takes from the process that calls it.
// It is read once, at the start of each operation, and passed down.
package caller

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/airlock/airlock/outer/internal/caller/environ"
)

// DefaultPath stands in for a PATH that is not set, as under `env -i`.
const DefaultPath = "/usr/local/bin:/usr/bin:/bin:/run/current-system/sw/bin"

// Caller is an environment and a current folder.
type Caller struct {
	Env environ.List
	Dir string // canonical; empty if it has been removed
}

// Current reads them from this process.
func Current() Caller {
	dir, _ := syscall.Getwd() // It matters only if something is relative to it.
	return Caller{Env: os.Environ(), Dir: dir}
}

// Path returns a variable's value if that is an absolute path, and else "".
func (c Caller) Path(variable string) string {
	if value := c.Env.Get(variable); path.IsAbs(value) {
		return value
	}
	return ""
}

// Home returns $HOME, or "".
func (c Caller) Home() string { return c.Path("HOME") }

// SearchPath returns the absolute folders on PATH.
func (c Caller) SearchPath() []string {
	return slices.DeleteFunc(filepath.SplitList(cmp.Or(c.Env.Get("PATH"), DefaultPath)), func(dir string) bool { return !path.IsAbs(dir) })
}

// Abs makes a name absolute. It leaves ".." alone, which may follow a symlink.
func (c Caller) Abs(name string) string {
	if name == "" || path.IsAbs(name) {
		return name
	}
	return c.Dir + "/" + name
}
