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

func (c Cache) cargoSource(j job) source {
	if !j.mentions("cargo") && !j.has("Cargo.toml") {
		return source{}
	}
	return source{
		name:    "cargo",
		host:    c.cargoHome(),
		private: "cargo",
		watch:   []string{"registry/cache/*", "git/db", "git/checkouts/*"},
		treat:   treatCargo,
	}
}

// treatCargo leaves out unpacked sources, which cargo makes again from the rest.
func treatCargo(name string, isDir bool) treatment {
	switch {
	case name == "registry" || name == "git":
		return descend
	case plan.Within(name, "registry/cache"):
		return unlessDir(isDir, link)
	case !plan.Within(name, "registry/index") && !plan.Within(name, "git/db") || path.Ext(name) == ".lock":
		return skip
	case isDir && isObjectStore(name):
		return borrow
	}
	return unlessDir(isDir, duplicate)
}

// isObjectStore tells a repository's objects from a branch or a crate of that name.
func isObjectStore(name string) bool {
	repository, ok := strings.CutSuffix(name, "/objects")
	return ok && (path.Dir(repository) == "git/db" || path.Base(repository) == ".git")
}
