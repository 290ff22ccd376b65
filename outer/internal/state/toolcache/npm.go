//go:build linux

package toolcache

import (
	"cmp"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/airlock/airlock/outer/internal/plan"
)

func (c Cache) npmEnviron() []string {
	entries := []string{c.redirect("npm_config_cache", "npm")}
	// npm reads either case, and takes whichever comes last.
	if _, set := c.Host.Lookup("NPM_CONFIG_CACHE"); set {
		entries = append(entries, c.redirect("NPM_CONFIG_CACHE", "npm"))
	}
	return append(entries, c.npmOffline()...)
}

// npmOffline spares npm its retries, over a minute of them, before it falls back on its cache.
func (c Cache) npmOffline() []string { return c.whenOffline("npm_config_fetch_retries=0") }

// npmVariable reads either case, as npm does.
func (c Cache) npmVariable(name string) string {
	return cmp.Or(c.Host.Get(name), c.Host.Get(strings.ToUpper(name)))
}

func (c Cache) npmrc() settings {
	return readSettings(cmp.Or(c.npmVariable("npm_config_userconfig"), filepath.Join(c.Home, ".npmrc")))
}

// npmSource mirrors the whole cache, which can take seconds, only where npm may
// have to choose versions. Otherwise it mirrors what the lock file names.
func (c Cache) npmSource(cmd command) source {
	runs, choosesVersions := npmUse(cmd)
	if !runs && !cmd.has("package.json") {
		return source{}
	}
	s := c.npmCache()
	if choosesVersions {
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

// npmUse tells a command that runs npm on packages from one that only names it.
func npmUse(cmd command) (runs, choosesVersions bool) {
	if !cmd.mentions("npm", "npx") {
		return false, false
	}
	for _, words := range invocations(cmd.argv) {
		if words[0] != "npm" && words[0] != "npx" {
			continue
		}
		if len(words) > 1 && slices.Contains([]string{"-v", "--version", "-h", "--help", "help", "cache", "config"}, words[1]) {
			continue
		}
		runs = true
		if words[0] == "npm" && (command{words: words}).mentions("install", "i", "add", "update", "up", "exec", "create", "view") {
			return true, true
		}
	}
	return runs, false
}

func (c Cache) npmCache() source {
	return source{
		name:      "npm",
		host:      firstAbsolute(c.npmVariable("npm_config_cache"), c.configuredFolder(c.npmrc(), "cache"), filepath.Join(c.Home, ".npm")),
		private:   "npm",
		cleared:   "npm/_cacache",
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

const (
	npmLock    = "package-lock.json"
	maxNpmLock = 32 << 20
)

// lockedNpmAction narrows npmAction to the tarballs that the folders' lock files
// name; npm finds those by digest, without its index. The files are untrusted,
// but can only choose among what npmAction would mirror anyway.
func lockedNpmAction(folders []string) func(string, bool) action {
	wanted := sync.OnceValue(func() map[string]bool { return lockedTarballs(folders) }) // Not read while the stamp is unchanged.
	return func(name string, isDir bool) action {
		if !wanted()[name] {
			return skip
		}
		return npmAction(name, isDir)
	}
}

// lockedTarballs returns the path of each digest in the lock files, and of the folders above it.
func lockedTarballs(folders []string) map[string]bool {
	names := map[string]bool{}
	for _, folder := range folders {
		for rest := range strings.SplitSeq(readRegular(folder+"/"+npmLock, syscall.O_NOFOLLOW, maxNpmLock), "sha512-") {
			encoded, _, _ := strings.Cut(rest, `"`)
			digest, err := base64.StdEncoding.DecodeString(encoded)
			if err != nil || len(digest) != sha512.Size {
				continue
			}
			sum := hex.EncodeToString(digest)
			for name := path.Join("_cacache/content-v2/sha512", sum[:2], sum[2:4], sum[4:]); name != "."; name = path.Dir(name) {
				names[name] = true
			}
		}
	}
	return names
}
