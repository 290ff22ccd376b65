//go:build linux

// Package toolcache lets Go, npm, pip, uv and cargo work on a read-only host.
// Environ points them at a private folder, and Seed mirrors there what the
// host's caches already hold: links to content that never changes, and copies
// of the small files that a tool rewrites in place.
//
// A sandbox writes that folder, perhaps at this very moment. It is reached only
// through os.Root, no file in it is ever opened unless just created, and what
// is found there decides only how much work is skipped.
package toolcache

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/airlock/airlock/outer/internal/caller/environ"
	"github.com/airlock/airlock/outer/internal/plan"
)

// Cache is one workspace's private cache.
type Cache struct {
	Dir     string       // on the host; must exist
	Inside  string       // where Dir is mounted in the sandbox
	Home    string       // the user's home folder on the host
	Host    environ.List // the host's environment; no credential in it is passed on
	Offline bool         // the sandbox has no network at all

	// Hidden lists canonical host paths that the sandbox cannot read.
	// Seed mirrors nothing that lies in one.
	Hidden []string
}

// Environ returns the variables that send each tool to the private cache.
// It reads two small files and changes nothing.
func (c Cache) Environ() []string {
	return slices.Concat(c.goEnviron(), c.npmEnviron(), c.pythonEnviron(), c.cargoEnviron())
}

// redirect returns the entry that points a variable into the private cache.
func (c Cache) redirect(name, folder string) string {
	return name + "=" + c.Inside + "/" + folder
}

// whenOffline returns entry if there is no network and the user has not set that variable.
func (c Cache) whenOffline(entry string) []string {
	name, _, _ := strings.Cut(entry, "=")
	if _, set := c.Host.Lookup(name); set || !c.Offline {
		return nil
	}
	return []string{entry}
}

// xdg returns a base folder of the host, such as XDG_CACHE_HOME.
func (c Cache) xdg(name, usual string) string {
	return firstAbsolute(c.Host.Get(name), filepath.Join(c.Home, usual))
}

// xdgSettings reads the file that a variable names, or else the usual one in XDG_CONFIG_HOME.
func (c Cache) xdgSettings(variable, usual string) settings {
	return readSettings(cmp.Or(c.Host.Get(variable), filepath.Join(c.xdg("XDG_CONFIG_HOME", ".config"), usual)))
}

// hiddenAround returns the hidden paths that lie in dir or contain it.
func (c Cache) hiddenAround(dir string) []string {
	return slices.DeleteFunc(slices.Clone(c.Hidden), func(hidden string) bool {
		return !plan.Within(dir, hidden) && !plan.Within(hidden, dir)
	})
}

func firstAbsolute(paths ...string) string {
	for _, path := range paths {
		if filepath.IsAbs(path) {
			return filepath.Clean(path)
		}
	}
	return ""
}

const maxSettings = 64 << 10

// settings is the text of a file of KEY=VALUE lines on the host.
type settings string

// readSettings treats a file that it cannot read as empty, as the tools do.
func readSettings(path string) settings {
	if !filepath.IsAbs(path) {
		return ""
	}
	return settings(readRegular(path, 0, maxSettings))
}

// readRegular returns the start of a regular file, or "". It never blocks.
func readRegular(path string, flags int, limit int64) string {
	file, err := os.OpenFile(path, flags|os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, err := io.ReadAll(io.LimitReader(file, limit))
	if err != nil {
		return ""
	}
	return string(text)
}

// get returns the last value of key.
func (s settings) get(key string) (value string) {
	for line := range strings.Lines(string(s)) {
		if k, v, ok := strings.Cut(line, "="); ok && strings.TrimSpace(k) == key && !strings.Contains(v, "\x00") {
			value = strings.TrimSpace(v)
		}
	}
	return value
}

// configuredFolder returns the folder that a settings file gives for key.
func (c Cache) configuredFolder(file settings, key string) string {
	folder := strings.Trim(file.get(key), `"'`)
	for _, home := range [...]string{"~/", "${HOME}/"} {
		if rest, ok := strings.CutPrefix(folder, home); ok {
			return filepath.Join(c.Home, rest)
		}
	}
	return folder
}
