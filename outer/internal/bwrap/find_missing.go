//go:build linux

package bwrap

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/shared/fault"
)

// missing explains a search that found nothing. It offers to install
// bubblewrap only where the system has none.
func missing(search search, distrusted []string) error {
	where := "there is none on PATH"
	if len(distrusted) > 0 {
		where = "a sandbox could have written " + strings.Join(distrusted, " and ")
	}
	refusal := fault.New(fault.BwrapMissing, "bubblewrap is unavailable: %s, and there is no bundled copy", where)
	diagnosis := &report.Diagnosis{Err: refusal, Cause: report.Cause(fault.BwrapMissing)}

	systemPath := filepath.SplitList(caller.DefaultPath)
	installed := func(dir string) bool { return unix.Access(dir+"/bwrap", unix.X_OK) == nil }
	i := slices.IndexFunc(systemPath, installed)
	if i < 0 {
		refusal.Hint, diagnosis.NeedsRoot = "install your distribution's bubblewrap package", true
		release, _ := os.ReadFile("/etc/os-release") // Without it, the hint is less exact.
		if command := installCommand(string(release)); command != "" {
			refusal.Hint, diagnosis.Fix = "install it: "+command, []string{command}
		}
		return diagnosis
	}
	name := systemPath[i] + "/bwrap"
	switch found, err := search.trusted(name); {
	case err != nil:
		return err
	case found == nil:
		refusal.Hint = "keep " + name + " outside the workspace and the writable grants, and owned by root; or name another with --bwrap"
	default:
		refusal.Hint = "it is installed: add " + systemPath[i] + " to PATH, or pass --bwrap " + name
		diagnosis.Fix = []string{`export PATH="$PATH":` + shellquote.Join(systemPath[i])}
	}
	return diagnosis
}

// installCommand knows the distribution that osRelease describes, or one that it is like.
func installCommand(osRelease string) string {
	var ids []string
	for line := range strings.Lines(osRelease) {
		if key, value, _ := strings.Cut(line, "="); key == "ID" || key == "ID_LIKE" {
			ids = append(ids, strings.Fields(strings.Trim(value, "\"'\r\n"))...)
		}
	}
	for _, id := range ids {
		switch id {
		case "debian", "ubuntu":
			return "sudo apt-get install -y bubblewrap"
		case "fedora", "rhel", "centos":
			return "sudo dnf install -y bubblewrap"
		case "arch":
			return "sudo pacman -S bubblewrap"
		case "alpine":
			return "sudo apk add bubblewrap"
		case "suse", "opensuse":
			return "sudo zypper install bubblewrap"
		case "gentoo":
			return "sudo emerge sys-apps/bubblewrap"
		case "void":
			return "sudo xbps-install bubblewrap"
		case "nixos":
			return "nix-env -iA nixos.bubblewrap"
		}
	}
	return ""
}
