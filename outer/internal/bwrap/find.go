//go:build linux

// Package bwrap finds a bubblewrap that can be trusted, turns a plan into its
// command line, starts it, and says why it failed.
package bwrap

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/bwrap/install"
	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/outer/internal/trust"
	"github.com/airlock/airlock/shared/fault"
)

// bundledSHA256 is the digest of the bundled copy, set by the linker.
// Without one, no bundled copy is ever used.
var bundledSHA256 string

const bundledName = "airlock-resources/bwrap"

// Binary is a bubblewrap that no sandbox could have written.
type Binary struct {
	Path string
	// Legacy says that it cannot bind by descriptor.
	Legacy bool
	// Before050 says that it is older than 0.5.0, which brought --perms and the means to mount on a socket or a FIFO.
	Before050 bool
	// bundled is the verified file, which is run by descriptor.
	bundled *os.File
	// memo is the symlink that remembers its features.
	memo string
}

// Find returns the chosen bubblewrap, else the system's, else the bundled one.
func Find(name string, model trust.Model) (*Binary, error) {
	if name != "" {
		return chosen(name, model)
	}
	var distrusted []string
	for _, dir := range model.Caller.SearchPath() {
		name := dir + "/bwrap"
		if unix.Access(name, unix.X_OK) != nil {
			continue
		}
		if found, err := trusted(name, model); found != nil || err != nil {
			return found, err
		}
		distrusted = append(distrusted, name)
	}
	if bundledSHA256 != "" {
		for _, dir := range install.Folders() {
			if entry, err := hostfs.Lookup(path.Join(dir, bundledName)); err != nil {
				return nil, hostfs.Unreadable(entry.Path, err)
			} else if entry.Exists {
				return bundled(entry.Path)
			}
		}
	}
	return nil, missing(model, distrusted)
}

// trusted returns the program at name, or nil if a sandbox could have written it.
func trusted(name string, model trust.Model) (*Binary, error) {
	var look hostfs.Reader
	entry := look.Lookup(name)
	reasons := trust.Granted | trust.UserWritable
	if !slices.Contains(filepath.SplitList(caller.DefaultPath), path.Dir(name)) { // Root has no other check against an earlier sandbox.
		reasons |= trust.Recorded
	}
	if !entry.IsRegular() || model.Reaches(reasons, entry) {
		return nil, look.Err()
	}
	return &Binary{Path: entry.Path}, nil
}

func chosen(name string, model trust.Model) (*Binary, error) {
	entry, err := hostfs.Lookup(name)
	if err == nil {
		err = unix.Access(entry.Path, unix.X_OK)
	}
	const hint = "give --bwrap the path of an executable bubblewrap, or leave the flag out"
	switch {
	case err != nil:
		return nil, Unusable(name, err.Error()).WithHint(hint)
	case !entry.IsRegular():
		return nil, Unusable(name, "it is not a file").WithHint(hint)
	case model.Reaches(trust.Granted, entry):
		return nil, Unusable(name, "it lies where a sandbox can write").WithHint("keep it outside the workspace and the writable grants")
	default:
		return &Binary{Path: entry.Path}, nil
	}
}

func bundled(name string) (*Binary, error) {
	file, err := hostfs.OpenRegular(name)
	if err != nil {
		return nil, Unusable(name, err.Error())
	}
	b := &Binary{Path: name, bundled: file}
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	if digest := hex.EncodeToString(hash.Sum(nil)); err == nil && !strings.EqualFold(digest, bundledSHA256) {
		err = fmt.Errorf("its SHA-256 digest is %s, not %s", digest, bundledSHA256)
	}
	if err != nil {
		b.Close()
		return nil, Unusable(name, err.Error()).WithHint("reinstall Airlock, or install the system's bubblewrap")
	}
	return b, nil
}

// Close releases a bundled copy.
func (b *Binary) Close() { _ = b.bundled.Close() }

// Unusable is the refusal of the bubblewrap at name.
func Unusable(name, cause string) *fault.Error {
	return fault.New(fault.BwrapUnusable, "cannot use the bubblewrap at %s: %s", name, cause).
		WithHint("check this host's load and limits (uptime, ulimit -a) and try again, or name another with --bwrap")
}

// missing explains a search that found nothing. It offers to install
// bubblewrap only where the system has none.
func missing(model trust.Model, distrusted []string) error {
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
	switch found, err := trusted(name, model); {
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
	const apt, dnf, zypper = "sudo apt-get install -y bubblewrap", "sudo dnf install -y bubblewrap", "sudo zypper install bubblewrap"
	commands := map[string]string{
		"debian": apt, "ubuntu": apt,
		"fedora": dnf, "rhel": dnf, "centos": dnf,
		"suse": zypper, "opensuse": zypper,
		"arch":   "sudo pacman -S bubblewrap",
		"alpine": "sudo apk add bubblewrap",
		"gentoo": "sudo emerge sys-apps/bubblewrap",
		"void":   "sudo xbps-install bubblewrap",
		"nixos":  "nix-env -iA nixos.bubblewrap",
	}
	for line := range strings.Lines(osRelease) {
		key, ids, _ := strings.Cut(line, "=")
		if key != "ID" && key != "ID_LIKE" {
			continue
		}
		for id := range strings.FieldsSeq(strings.Trim(ids, "\"'\r\n")) {
			if command, known := commands[id]; known {
				return command
			}
		}
	}
	return ""
}
