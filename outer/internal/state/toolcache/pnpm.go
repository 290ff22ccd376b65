//go:build linux

package toolcache

import (
	"path/filepath"
	"strings"
	"syscall"
)

// PnpmStoreVariable is read by pnpm 11 and later. Earlier ones keep to the usual store unasked.
const PnpmStoreVariable = "pnpm_config_store_dir"

// PnpmStore returns pnpm's usual store, or "" if the user or the project in dir has chosen one.
//
// pnpm cannot link from a layer into the workspace, so unless it is told the store
// it makes another in the project, and the host's pnpm then refuses that install.
func (c Cache) PnpmStore(dir string) string {
	if c.npmVariable(PnpmStoreVariable) != "" || c.pnpmSettings().get("storeDir") != "" {
		return ""
	}
	for ; filepath.IsAbs(dir) && dir != "/"; dir = filepath.Dir(dir) {
		if strings.Contains(readRegular(dir+"/pnpm-workspace.yaml", syscall.O_NOFOLLOW, maxSettings), "storeDir") {
			return ""
		}
	}
	return filepath.Join(firstAbsolute(c.Host.Get("PNPM_HOME"), filepath.Join(c.xdg("XDG_DATA_HOME", ".local/share"), "pnpm")), "store")
}

// pnpmOffline spares pnpm 11 and later over a minute of retries.
func (c Cache) pnpmOffline() []string { return c.whenOffline("pnpm_config_fetch_retries=0") }

// pnpmSettings reads the plain keys of the user's YAML file.
func (c Cache) pnpmSettings() settings {
	return settings(strings.ReplaceAll(string(c.pnpmFile("config.yaml")), ": ", "="))
}

func (c Cache) pnpmFile(name string) settings {
	return readSettings(filepath.Join(c.xdg("XDG_CONFIG_HOME", ".config"), "pnpm", name))
}
