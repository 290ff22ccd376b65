//go:build linux

package gate

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gate/rules"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/shared/control"
)

// Two kinds of .git have no mount that is sure to hold. That of a command's own worktree
// has none, or git could not remove it again. And a command that opens a new submodule's
// folder in the moment before it is gated stays beneath the mount. So these are checked.

// watch has a submodule's folder checked from now on. The caller holds the lock on changes.
func (g *Gate) watch(dir string) {
	if slices.Contains(g.late, dir) {
		return
	} else if g.late = append(g.late, dir); len(g.late) > 1 {
		return
	}
	go func() {
		for g.change(func() error { g.checkLate(); return nil }) == nil {
			time.Sleep(control.CheckInterval)
		}
	}()
}

func (g *Gate) checkLate() {
	for _, dir := range g.late {
		s := g.shareOf(dir) // The host may have put another folder in its place.
		if _, err := s.pointerIn(dir); err != nil && hostfs.StillNames(s.Path, s.root) {
			g.hooks.Stop(dir + "/.git")
			g.warnings = append(g.warnings, setAside(dir, ""))
		}
	}
}

// Audit takes away each .git that a command has planted where git expects a pointer, and says so.
func (g *Gate) Audit() (warnings []string) {
	if g == nil {
		return nil
	}
	_ = g.change(func() error { // After Close, all has been said.
		g.checkLate()
		for _, data := range slices.Sorted(maps.Keys(g.made)) {
			g.auditWorktree(data)
		}
		warnings, g.warnings = g.warnings, nil
		return nil
	})
	return warnings
}

func (g *Gate) auditWorktree(data string) {
	s := g.shareOf(data)
	top, submodules := g.madeWorktree(data)
	if top == "" || s == nil {
		return
	}
	pointer, err := hostfs.ReadSmall(top + "/.git")
	intact := err == nil && rules.PointerTarget(top, pointer) == data
	if intact && len(submodules) == 0 || !g.canWrite(top+"/.git") {
		return
	}
	if entry, err := hostfs.Lookup(top); err != nil || len(entry.Links) > 0 {
		g.warnings = append(g.warnings, fmt.Sprintf("the worktree %s is no longer a plain folder; check it before you run git there", top))
		return
	}
	// With no .git at all, git would take the layout of a bare repository.
	if !intact && (!errors.Is(err, unix.ENOENT) || s.Host.Exists(top+"/HEAD")) {
		g.warnings = append(g.warnings, setAside(top, "gitdir: "+data+"\n"))
	}
	for _, dir := range submodules {
		// Git enters none through a symlink.
		if entry, err := hostfs.Lookup(dir); err != nil || entry.IsDir() && len(entry.Links) == 0 {
			if _, err := s.pointerIn(dir); err != nil && g.canWrite(dir+"/.git") {
				g.warnings = append(g.warnings, setAside(dir, ""))
			}
		}
	}
}

// setAside renames a folder's .git, and puts a pointer in its place if one is given.
func setAside(dir, pointer string) (warning string) {
	folder, aside := &share{}, ".git-refused-"+rand.Text()[:8]
	var err error
	if folder.root, err = hostfs.Open(dir, unix.O_PATH|unix.O_DIRECTORY); err == nil {
		defer hostfs.Close(folder.root)
		if entry, err := hostfs.Fstat(folder.root); err == nil && entry.Mode&0o700 != 0o700 {
			_ = unix.Chmod(hostfs.OfFD(folder.root), entry.Mode&0o777|0o700) // Else the rename says why.
		}
		if err = unix.Renameat(folder.root, ".git", folder.root, aside); pointer != "" && (err == nil || err == unix.ENOENT) {
			err = folder.replace(".git", []byte(pointer), 0o644)
		}
	}
	if err != nil {
		return fmt.Sprintf("%s/.git is not the pointer that git made, and cannot be put right: %v; do not run git there", dir, err)
	}
	return fmt.Sprintf("%s/.git was not the pointer that git made, so git could have run code from it; it is now %s", dir, aside)
}
