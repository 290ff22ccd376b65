//go:build linux

package toolcache

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/caller/environ"
)

// OfflineEnviron is Environ for a home with layers, where nothing is redirected.
// It lets each tool succeed from its ordinary cache, or fail fast. Dir and Inside are not used.
func (c Cache) OfflineEnviron() []string {
	return slices.Concat(c.goOffline(), c.npmOffline(), c.pnpmOffline(), c.uvOffline(), c.cargoOffline())
}

// Configured returns the cache folders that the user's settings files name,
// sorted and once each. They are absolute, but need not be canonical or exist.
func Configured(home string, env environ.List) []string {
	c := Cache{Home: home, Host: env}
	goEnv, npmrc := c.goEnvFile(), c.npmrc()
	var folders []string
	add := func(folder string) {
		if filepath.IsAbs(folder) {
			folders = append(folders, filepath.Clean(folder))
		}
	}
	add(goEnv.get("GOCACHE"))
	add(goEnv.get("GOMODCACHE"))
	gopath, _, _ := strings.Cut(goEnv.get("GOPATH"), ":")
	add(filepath.Join(gopath, "pkg"))
	add(c.configuredFolder(npmrc, "cache"))
	add(c.configuredFolder(npmrc, "store-dir"))
	add(c.configuredFolder(c.pnpmFile("rc"), "store-dir"))
	add(c.configuredFolder(c.pnpmSettings(), "storeDir"))
	add(c.configuredFolder(c.pipSettings(), "cache-dir"))
	add(c.configuredFolder(c.uvSettings(), "cache-dir"))
	slices.Sort(folders)
	return slices.Compact(folders)
}
