//go:build linux

package toolcache

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

func (c Cache) cargoEnviron() []string {
	return append([]string{c.redirect("CARGO_HOME", "cargo")}, c.whenOffline("CARGO_NET_OFFLINE=true")...)
}

func (c Cache) cargoHome() string {
	return firstAbsolute(c.Host.Get("CARGO_HOME"), filepath.Join(c.Home, ".cargo"))
}

func (c Cache) cargoSource() source {
	return source{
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
	case within("registry/cache", name):
		return unlessDir(isDir, link)
	case !within("registry/index", name) && !within("git/db", name) || path.Ext(name) == ".lock":
		return skip
	case strings.Contains(name, "/objects/"): // Of a git repository.
		return unlessDir(isDir, link)
	}
	return unlessDir(isDir, duplicate)
}

// linkCargoConfig brings the user's settings into the moved CARGO_HOME. It waits
// for no sign of Rust: without them cargo would use the public registry in
// place of a private one. Inside, the link leads to the redacted file.
func (c Cache) linkCargoConfig() error {
	for _, name := range [...]string{"config", "config.toml"} { // In cargo's order.
		config := filepath.Join(c.cargoHome(), name)
		if _, err := os.Lstat(config); err != nil || !filepath.IsAbs(config) {
			continue
		}
		private, err := os.OpenRoot(c.Dir)
		if err != nil {
			return err
		}
		defer private.Close()
		if target, err := private.Readlink("cargo/config.toml"); err == nil && target == config {
			return nil
		}
		if err := private.Mkdir("cargo", 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		return replaceLink(private, config, "cargo/config.toml")
	}
	return nil
}
