//go:build linux

package toolcache

import (
	"path/filepath"

	"golang.org/x/sys/unix"
)

// goRoot finds the installation of the first go on PATH, or returns "". Asking
// go itself would run, on the host, a program that a sandbox may have written.
func (c Cache) goRoot() string {
	for _, dir := range filepath.SplitList(c.Host.Get("PATH")) {
		if !filepath.IsAbs(dir) || unix.Access(dir+"/go", unix.X_OK) != nil {
			continue
		}
		program, err := filepath.EvalSymlinks(dir + "/go")
		if err != nil {
			return ""
		}
		return filepath.Dir(filepath.Dir(program))
	}
	return ""
}
