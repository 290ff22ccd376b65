//go:build linux

package toolcache

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/airlock/airlock/outer/internal/plan"
)

func (c Cache) cargoEnviron() []string {
	return append([]string{c.redirect("CARGO_HOME", "cargo")}, c.whenOffline("CARGO_NET_OFFLINE=true")...)
}

func (c Cache) cargoHome() string {
	return firstAbsolute(c.Host.Get("CARGO_HOME"), filepath.Join(c.Home, ".cargo"))
}

func (c Cache) cargoSource(cmd command) source {
	if !cmd.mentions("cargo") && !cmd.has("Cargo.toml") {
		return source{}
	}
	return source{
		name:      "cargo",
		host:      c.cargoHome(),
		private:   "cargo",
		watch:     []string{"registry/cache/*", "git/db", "git/checkouts/*"},
		actionFor: cargoAction,
	}
}

// cargoAction leaves out unpacked sources, which cargo makes again from the rest.
func cargoAction(name string, isDir bool) action {
	switch {
	case name == "registry" || name == "git":
		return descend
	case plan.Within(name, "registry/cache"):
		return descendOr(isDir, link)
	case !plan.Within(name, "registry/index") && !plan.Within(name, "git/db") || path.Ext(name) == ".lock":
		return skip
	case isDir && isObjectStore(name):
		return alternate
	}
	return descendOr(isDir, copyFile)
}

// isObjectStore tells a repository's objects from a branch or a crate of that name.
func isObjectStore(name string) bool {
	repository, ok := strings.CutSuffix(name, "/objects")
	return ok && (path.Dir(repository) == "git/db" || path.Base(repository) == ".git")
}
