//go:build linux

package toolcache

import (
	"path"
	"strings"

	"github.com/airlock/airlock/outer/internal/plan"
)

func (c Cache) pythonEnviron() []string {
	return append([]string{
		c.redirect("PIP_CACHE_DIR", "pip"),
		c.redirect("UV_CACHE_DIR", "uv"),
		c.redirect("UV_TOOL_DIR", "uv-tools"), // uvx locks it, even to run a tool from the cache.
	}, c.uvOffline()...)
}

// uvOffline always has uv copy: hard links cannot cross mounts, and it would warn of that each time.
func (c Cache) uvOffline() []string {
	return append([]string{"UV_LINK_MODE=copy"}, c.whenOffline("UV_OFFLINE=1")...)
}

func (c Cache) pipSource(cmd command) source {
	project := cmd.files("requirements.txt", "pyproject.toml", "setup.py")
	// pip cannot install by name without asking the index, so offline a project file is not enough.
	if !cmd.mentions("pip", "pip3", "pipx") && (c.Offline || len(project) == 0) {
		return source{}
	}
	return source{
		name:      "pip",
		host:      c.pythonCache("pip", "PIP_CACHE_DIR", c.pipSettings()),
		private:   "pip",
		watch:     []string{".", "http/*", "http-v2/*", "wheels"},
		daily:     true,
		project:   project,
		actionFor: pipAction,
	}
}

func (c Cache) uvSource(cmd command) source {
	if !cmd.mentions("uv", "uvx") && !cmd.has("uv.lock") {
		return source{}
	}
	return source{
		name:      "uv",
		host:      c.pythonCache("uv", "UV_CACHE_DIR", c.uvSettings()),
		private:   "uv",
		watch:     []string{"archive-*", "simple-*/pypi", "simple-*/index/*"},
		actionFor: uvAction,
	}
}

func (c Cache) pipSettings() settings { return c.xdgSettings("PIP_CONFIG_FILE", "pip/pip.conf") }

func (c Cache) uvSettings() settings { return c.xdgSettings("UV_CONFIG_FILE", "uv/uv.toml") }

// pythonCache finds the host's cache of pip or uv, which share their conventions.
func (c Cache) pythonCache(tool, cacheVariable string, file settings) string {
	return firstAbsolute(c.Host.Get(cacheVariable), c.configuredFolder(file, "cache-dir"), path.Join(c.xdg("XDG_CACHE_HOME", ".cache"), tool))
}

// pipAction links every file: pip replaces them by renaming.
func pipAction(name string, isDir bool) action {
	if plan.Within(name, "http") || plan.Within(name, "http-v2") || plan.Within(name, "wheels") {
		return descendOr(isDir, link)
	}
	return skip
}

// uvAction knows uv's buckets by their kind, because their versions keep changing.
func uvAction(name string, isDir bool) action {
	bucket, rest, _ := strings.Cut(name, "/")
	kind, _, _ := strings.Cut(bucket, "-v")
	switch {
	case kind == "archive" && rest != "" && !strings.Contains(rest, "/"):
		return wheel
	case kind != "archive" && path.Ext(name) == ".lock":
		return skip
	case kind == "sdists" && isDir && path.Base(name) == "src": // Builds write here.
		return skip
	case kind == "archive" || kind == "simple" || kind == "flat-index" || kind == "wheels" || kind == "sdists":
		return descendOr(isDir, link)
	}
	return skip
}
