//go:build linux

package toolcache

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/airlock/airlock/outer/internal/plan"
)

func (c Cache) npmEnviron() []string {
	entries := []string{c.redirect("npm_config_cache", "npm")}
	// npm reads either case, and takes whichever comes last.
	if _, set := c.Host.Lookup("NPM_CONFIG_CACHE"); set {
		entries = append(entries, c.redirect("NPM_CONFIG_CACHE", "npm"))
	}
	// npm falls back on its cache once its retries, over a minute of them, have failed.
	return append(entries, c.whenOffline("npm_config_fetch_retries=0")...)
}

// npmSource mirrors the whole cache, which can take seconds, only where npm may
// have to choose versions. Otherwise it mirrors what the lock file names.
func (c Cache) npmSource(cmd command) source {
	if !cmd.has("package.json") && !cmd.mentions("npm", "npx") {
		return source{}
	}
	s := c.npmCache()
	if cmd.mentions("npm") && cmd.mentions("install", "i", "add", "update", "up", "exec", "create", "view") {
		return s
	}
	if s.project = cmd.files(npmLock); len(s.project) > 0 {
		s.name, s.actionFor = "npm-lock", lockedNpmAction(cmd.folders)
		return s
	}
	if cmd.has("node_modules", "yarn.lock", "pnpm-lock.yaml", "bun.lock") {
		return source{}
	}
	return s
}

func (c Cache) npmCache() source {
	get := func(name string) string { return cmp.Or(c.Host.Get(name), c.Host.Get(strings.ToUpper(name))) }
	npmrc := cmp.Or(get("npm_config_userconfig"), filepath.Join(c.Home, ".npmrc"))
	return source{
		name:      "npm",
		host:      firstAbsolute(get("npm_config_cache"), c.configuredFolder(npmrc, "cache"), filepath.Join(c.Home, ".npm")),
		private:   "npm",
		watch:     []string{"_cacache/tmp", "_cacache/index-v5"}, // All new content passes through tmp.
		actionFor: npmAction,
	}
}

func npmAction(name string, isDir bool) action {
	switch {
	case name == "_cacache":
		return descend
	case plan.Within(name, "_cacache/content-v2"):
		return descendOr(isDir, link)
	case plan.Within(name, "_cacache/index-v5"): // npm appends to these.
		return descendOr(isDir, copyFile)
	}
	return skip
}
