//go:build linux

// Package install finds the inner stage, and checks that this system can run it.
package install

import (
	"cmp"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/trust"
	"github.com/airlock/airlock/shared/fault"
)

const innerName = "airlock-inner"

// CheckPlatform refuses WSL1, which calls itself Linux but has no namespaces.
func CheckPlatform() error {
	for _, name := range []string{"/proc/version", "/proc/sys/kernel/osrelease"} {
		if text, _ := os.ReadFile(name); isWSL1(string(text)) {
			return fault.Unsupported("WSL1").WithHint("convert the distribution: wsl --set-version NAME 2")
		}
	}
	return nil
}

// isWSL1 knows "4.4.0-19041-Microsoft" from WSL2's "5.15.1-microsoft-standard-WSL2".
func isWSL1(version string) bool {
	return strings.Contains(version, "-Microsoft") && !strings.Contains(version, "WSL2") || strings.Contains(version, "WSL1")
}

// Folders returns where the running program's companions may be installed.
func Folders() []string {
	self, err := os.Executable() // The kernel has followed any symlinks.
	if err != nil {
		return nil
	}
	return foldersOf(self)
}

func foldersOf(program string) []string {
	dir := path.Dir(program)
	return []string{dir, path.Join(dir, "../libexec/airlock")}
}

// Inner returns the canonical path of airlock-inner: the chosen one, else the
// one installed with this program, else the one of the airlock on PATH.
func Inner(chosen string, model trust.Model) (string, error) {
	var look hostfs.Reader
	name, err := findInner(&look, chosen, model)
	return name, cmp.Or(look.Err(), err)
}

func findInner(look *hostfs.Reader, chosen string, model trust.Model) (string, error) {
	if chosen != "" {
		return usable(look.Lookup(model.Caller.Abs(chosen)))
	}

	untrusted := func(entry hostfs.Entry) bool { return model.Reaches(trust.Granted, entry) }
	found := innersIn(look, Folders())
	switch {
	case len(found) == 2 && found[0].Path != found[1].Path && (untrusted(found[0]) || untrusted(found[1])):
		return "", fault.New(fault.InnerUnusable, "both %s and %s exist, and a sandbox could have planted one", found[0].Path, found[1].Path).
			WithHint("remove the one that you did not install")
	case len(found) > 0 && (!untrusted(found[0]) || isAirlock()):
		// If airlock itself lies in the workspace, both have been read-only in each of its runs.
		return usable(found[0])
	}

	if !isAirlock() {
		for _, dir := range model.Caller.SearchPath() {
			if unix.Access(dir+"/airlock", unix.X_OK) != nil {
				continue
			}
			if program := look.Lookup(dir + "/airlock"); program.IsRegular() && !untrusted(program) {
				if found = innersIn(look, foldersOf(program.Path)); len(found) > 0 && !untrusted(found[0]) {
					return usable(found[0])
				}
			}
		}
	}
	return "", fault.New(fault.InnerUnusable, "cannot find %s beside this program or in ../libexec/airlock", innerName).
		WithHint("install both binaries together; a Go program can also set Policy.Inner")
}

func innersIn(look *hostfs.Reader, folders []string) (found []hostfs.Entry) {
	for _, dir := range folders {
		// What this user cannot reach is not what they installed.
		if entry, err := hostfs.Lookup(path.Join(dir, innerName)); err != unix.EACCES && look.Fail(entry.Path, err) && entry.Exists {
			found = append(found, entry)
		}
	}
	return found
}

// isAirlock tells the airlock command from a program that imports the package.
func isAirlock() bool {
	self, _ := os.Executable()
	return path.Base(self) == "airlock"
}

func usable(entry hostfs.Entry) (string, error) {
	if !entry.IsRegular() || unix.Access(entry.Path, unix.X_OK) != nil {
		return "", fault.New(fault.InnerUnusable, "%s is not an executable file", entry.Path).WithHint("reinstall Airlock")
	}
	return entry.Path, nil
}
