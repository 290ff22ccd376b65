//go:build linux

package git

import (
	"encoding/binary"
	"encoding/hex"
	"io/fs"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gate/rules"
	"github.com/airlock/airlock/outer/internal/hostfs"
)

// worktree is a linked worktree.
type worktree struct {
	dir string // its git folder
	listing
	top string // canonical; empty if it names none
	// pointsBack tells one that a command has made from any other folder that its git folder may name.
	// One behind a symlink has neither.
	pointsBack, pointsAway bool

	// stamp changes with the listing. It is empty if that is not to be remembered.
	stamp  string
	closed bool
}

// listing is what a worktree's git folder holds: a letter for each thing of note, and the path in its gitdir.
type listing struct{ has, pointer string }

const (
	aLink          = "l"
	aModulesFolder = "m"
	aConfig        = "c"
	aMadeMark      = "a"
	submodules     = "s" // in that mark
)

func (l listing) holds(what string) bool { return strings.Contains(l.has, what) }

// Left is a worktree that a command has made.
type Left struct{ found worktree }

// Dir returns its git folder.
func (l Left) Dir() string { return l.found.dir }

// PlainTop returns its top if its git folder surely still names that, and no submodule. Else it returns "".
func (l Left) PlainTop() string {
	if w := l.found; w.stamp != "" && !w.holds(submodules) && stampListing(w.dir) == w.stamp {
		return w.top
	}
	return ""
}

// Doubtful is a worktree that a command has made, and in which git now finds another repository.
// That is the user's, or was planted by a run that was killed before its audit.
type Doubtful struct{ Top, Dir string }

// manyWorktrees is the number from which listing them costs more than reading a memo.
const manyWorktrees = 32

// readWorktrees looks at many at once, since there may be thousands.
// Whatever fails is tried again alone, by the Reader that knows what a failure means.
func (n *Nested) readWorktrees(memo Memo, common string) []worktree {
	var known map[string]listing
	if memo.Dir != "" && len(n.Worktrees) >= manyWorktrees {
		known = memo.recallListings(common)
	}
	n.worktrees = hostfs.LookAtEach(n.Worktrees, func(dir string) worktree {
		var look hostfs.Reader
		if w := readWorktree(&look, dir, known); look.Err() == nil {
			return w
		}
		return worktree{}
	})
	learned := false
	for i, dir := range n.Worktrees {
		w := &n.worktrees[i]
		if w.dir == "" {
			*w = readWorktree(n.look, dir, nil)
		}
		if w.closed {
			n.Closed = append(n.Closed, dir)
		}
		_, remembered := known[w.stamp]
		learned = learned || w.stamp != "" && !remembered
	}
	if learned && !memo.ReadOnly {
		memo.rememberListings(common, n.worktrees)
	}
	return n.worktrees
}

// readWorktree takes a nil map for no memo.
func readWorktree(look *hostfs.Reader, dir string, known map[string]listing) worktree {
	w := worktree{dir: dir}
	if known != nil {
		w.stamp = stampListing(dir) // First, so that a change during the listing outdates it.
	}
	if remembered, ok := known[w.stamp]; ok {
		w.listing = remembered
	} else if w.listing, w.closed = list(look, dir); w.closed {
		w.stamp = ""
	}
	top, namesTop := strings.CutSuffix(w.pointer, "/.git")
	if !namesTop {
		return w
	}
	made := w.holds(aMadeMark)
	if made && top == path.Clean(top) && leadsTo(top, dir) { // A name that can be read has no symlink in it.
		w.top, w.pointsBack = top, true
		return w
	}
	entry := look.Lookup(top)
	if w.top = entry.Path; made {
		back := leadsTo(w.top, dir)
		w.pointsBack, w.pointsAway = back && len(entry.Links) == 0, !back
	}
	return w
}

func list(look *hostfs.Reader, dir string) (l listing, closed bool) {
	entries, err := hostfs.ReadDir(dir+"/.", MaxEntries) // The dot needs the right to enter, too.
	if closed = err == unix.EACCES; !closed {
		look.Fail(dir, err)
	}
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink && !l.holds(aLink) {
			l.has += aLink
		}
		switch name := entry.Name(); {
		case name == "modules":
			l.has += aModulesFolder
		case name == "config.worktree":
			l.has += aConfig
		case name == rules.MadeMark:
			if l.has += aMadeMark; look.Lstat(dir+"/"+name).Size > 0 { // The gate only replaces it whole.
				l.has += submodules
			}
		case name == "gitdir" && entry.Type().IsRegular():
			l.pointer = readPointer(look, dir+"/gitdir", dir, "")
		case name == "gitdir":
			l.pointer = pointerIn(look, dir, "gitdir")
		}
	}
	return l, closed
}

func leadsTo(top, dir string) bool {
	pointer, err := hostfs.ReadSmall(top + "/.git")
	return err == nil && rules.PointerTarget(top, pointer) == dir
}

// stampListing goes by the ctimes of the folder and its gitdir, which no sandbox can set.
func stampListing(dir string) string {
	folder, err := hostfs.Lstat(dir)
	pointer, pointerErr := hostfs.Lstat(dir + "/gitdir")
	if err != nil || pointerErr != nil || !folder.IsDir() || !pointer.IsRegular() || !isSettled(folder) || !isSettled(pointer) {
		return ""
	}
	var numbers []byte
	for _, n := range []uint64{folder.ID.Device, folder.ID.Inode, uint64(folder.Changed), pointer.ID.Inode, uint64(pointer.Changed)} {
		numbers = binary.AppendUvarint(numbers, n)
	}
	return hex.EncodeToString(numbers) + " " + path.Base(dir)
}

// listingsFormat changes with what a listing holds.
const listingsFormat = "worktrees v1"

func (m Memo) recallListings(common string) map[string]listing {
	words, _ := recall(m.file("worktrees", common), listingsFormat)
	known := make(map[string]listing, len(words)/3)
	for ; len(words) >= 3; words = words[3:] {
		known[words[0]] = listing{words[1], words[2]}
	}
	return known
}

func (m Memo) rememberListings(common string, worktrees []worktree) {
	var words []string
	for _, w := range worktrees {
		if w.stamp != "" {
			words = append(words, w.stamp, w.has, w.pointer)
		}
	}
	_ = m.remember(m.file("worktrees", common), listingsFormat, words) // Without it, the next run lists them again.
}
