//go:build linux

package toolcache

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/plan"
)

func (c Cache) cargoEnviron() []string {
	return append([]string{c.redirect("CARGO_HOME", "cargo")}, c.cargoOffline()...)
}

func (c Cache) cargoOffline() []string { return c.whenOffline("CARGO_NET_OFFLINE=true") }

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

// Where the user's settings can be linked in the private cache.
const (
	configForAll     = "cargo/config.toml"  // in CARGO_HOME
	configForInstall = ".cargo/config.toml" // above it, where only `cargo install` looks
)

// linkCargoConfig links the user's settings into the private CARGO_HOME, even
// with no sign of Rust: without them cargo would use the public registry
// in place of a private one. Inside, the link leads to the redacted file.
func (c Cache) linkCargoConfig(folders []string) error {
	config := c.cargoConfig()
	if config == "" {
		return nil
	}
	private, err := os.OpenRoot(c.Dir)
	if err != nil {
		return err
	}
	defer private.Close()

	wanted := c.cargoConfigLink(config, folders)
	for _, name := range [...]string{configForAll, configForInstall} {
		target, _ := private.Readlink(name) // Empty unless it is a link.
		switch {
		case name == wanted && target != config:
			err = errors.Join(err, private.MkdirAll(path.Dir(name), 0o700), replaceLink(private, config, name))
		case name != wanted && target == config:
			err = errors.Join(err, ignore(private.Remove(name), fs.ErrNotExist))
		}
	}
	return err
}

func (c Cache) cargoConfig() string {
	for _, name := range [...]string{"/config", "/config.toml"} { // In cargo's order.
		if _, err := os.Lstat(c.cargoHome() + name); err == nil && c.cargoHome() != "" {
			return c.cargoHome() + name
		}
	}
	return ""
}

// cargoConfigLink says where to link config. It avoids having it read twice:
// cargo also reads .cargo in each folder above its own, and joins the arrays that it
// finds, which breaks aliases and doubles rustflags.
func (c Cache) cargoConfigLink(config string, folders []string) string {
	above, named := strings.CutSuffix(c.cargoHome(), "/.cargo")
	outside := slices.ContainsFunc(folders, func(folder string) bool { return !plan.Within(folder, above) })
	switch {
	case !named || outside || !readSettings(config).hasArray():
		return configForAll
	case plan.Within(c.Inside, above):
		return ""
	}
	return configForInstall
}

func (s settings) hasArray() bool {
	return strings.Contains(strings.ReplaceAll(string(s), " ", ""), "=[")
}
