//go:build linux

package gate

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gate/rules"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/survey/git"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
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

// Audit takes away what a command has planted for git in the working trees that it has made, and says so.
func (g *Gate) Audit() (warnings []string) {
	if g == nil {
		return nil
	}
	_ = g.change(func() error { // After Close, all has been said.
		g.checkLate()
		finder := g.survey.Load().Git.NewFinder()
		for _, w := range hostfs.LookAtEach(slices.Sorted(maps.Keys(g.made)), g.readMade) {
			g.auditWorktree(finder, w)
			g.markAudited(finder, w.data)
		}
		g.auditNewSubmodules(finder)
		if err := finder.Look.Err(); err != nil {
			g.warnings = append(g.warnings, fault.From(err).Message+"; check the worktrees and submodules that commands have made before you run git there")
		}
		warnings, g.warnings = g.warnings, nil
		return nil
	})
	return warnings
}

// madeWorktree is one that a command has made.
type madeWorktree struct {
	data, top  string // top is empty if there is nothing to audit
	submodules []string
	// What its .git is.
	intact, absent bool
}

func (g *Gate) readMade(data string) madeWorktree {
	w := madeWorktree{data: data, top: g.made[data].PlainTop()}
	if w.top == "" {
		w.top, w.submodules = readData(data)
	}
	if w.top == "" || g.survey.Load().Git.Guarded[w.top] { // Then it is a workspace of this run's.
		return madeWorktree{data: data}
	}
	pointer, err := hostfs.ReadSmall(w.top + "/.git")
	w.intact, w.absent = err == nil && rules.PointerTarget(w.top, pointer) == data, errors.Is(err, unix.ENOENT)
	return w
}

// readData returns the folders that the data of a command's worktree names.
func readData(data string) (top string, submodules []string) {
	pointer, err := hostfs.ReadSmall(data + "/gitdir")
	mark, markErr := hostfs.ReadSmall(data + "/" + rules.MadeMark)
	if top = path.Dir(strings.TrimSpace(string(pointer))); err != nil || markErr != nil {
		return "", nil
	} else if !path.IsAbs(top) {
		top = path.Join(data, top)
	}
	for name := range strings.FieldsFuncSeq(string(mark), func(r rune) bool { return r == 0 }) {
		submodules = append(submodules, path.Join(top, name))
	}
	return top, submodules
}

func (g *Gate) auditWorktree(finder *git.Finder, w madeWorktree) {
	s, top, common := g.shareOf(w.data), w.top, path.Dir(path.Dir(w.data))
	if top == "" || s == nil {
		return
	}
	if w.intact && len(w.submodules) == 0 && len(finder.Relative(common)) == 0 || !g.canWrite(top+"/.git") {
		return
	}
	if entry, err := hostfs.Lookup(top); err != nil || len(entry.Links) > 0 {
		g.warnings = append(g.warnings, fmt.Sprintf("the worktree %s is no longer a plain folder; check it before you run git there", top))
		return
	}
	// With no .git at all, git would take the layout of a bare repository.
	if !w.intact && (!w.absent || s.Host.Exists(top+"/HEAD")) {
		g.warnings = append(g.warnings, setAside(top, "gitdir: "+w.data+"\n"))
	}
	g.auditInputs(finder, common, top)
	for _, dir := range w.submodules {
		// Git enters none through a symlink.
		if entry, err := hostfs.Lookup(dir); err != nil || entry.IsDir() && len(entry.Links) == 0 {
			if target, err := s.pointerIn(dir); err != nil && g.canWrite(dir+"/.git") {
				g.warnings = append(g.warnings, setAside(dir, ""))
			} else if target != "" {
				g.auditInputs(finder, target, dir)
			}
		}
	}
}

// markAudited lets later runs take a worktree's hooks for the user's, and guard them. After a kill they audit it instead.
func (g *Gate) markAudited(finder *git.Finder, data string) {
	s := g.shareOf(data)
	if s == nil || len(finder.Relative(path.Dir(path.Dir(data)))) == 0 {
		return
	}
	if mark, err := s.onHost(s.relative(data) + "/" + rules.MadeMark); err == nil {
		_ = unix.Chmod(hostfs.OfFD(mark.fd), mark.Mode&0o444) // Else it is audited again.
		mark.close()
	}
}

// auditNewSubmodules covers those that commands have checked out. The user's own config holds there too.
func (g *Gate) auditNewSubmodules(finder *git.Finder) {
	for gitFolder, tops := range g.tops {
		for _, top := range tops {
			if !g.survey.Load().Git.Guarded[top] {
				g.auditInputs(finder, gitFolder, top)
			}
		}
	}
}

// setAside renames a folder's .git, and puts a pointer in its place if one is given.
func setAside(dir, pointer string) (warning string) {
	aside, err := renameAside(dir, ".git", pointer)
	if err != nil {
		return fmt.Sprintf("%s/.git is not the pointer that git made, and cannot be put right: %v; do not run git there", dir, err)
	}
	return fmt.Sprintf("%s/.git was not the pointer that git made, so git could have run code from it; it is now %s", dir, aside)
}

// renameAside gives an entry a name that git does not read, and puts a file in its place if a content is given.
func renameAside(dir, name, content string) (aside string, err error) {
	folder, aside := &share{}, name+"-refused-"+rand.Text()[:8]
	if folder.root, err = hostfs.Open(dir, unix.O_PATH|unix.O_DIRECTORY); err != nil {
		return "", err
	}
	defer hostfs.Close(folder.root)
	if entry, err := hostfs.Fstat(folder.root); err == nil && entry.Mode&0o700 != 0o700 {
		_ = unix.Chmod(hostfs.OfFD(folder.root), entry.Mode&0o777|0o700) // Else the rename says why.
	}
	if err = unix.Renameat(folder.root, name, folder.root, aside); content != "" && (err == nil || err == unix.ENOENT) {
		err = folder.replace(name, []byte(content), 0o644)
	}
	return aside, err
}
