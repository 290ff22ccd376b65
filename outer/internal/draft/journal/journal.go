//go:build linux

// Package journal changes the host's files wholly or not at all, and keeps what it replaces.
//
// Each changed path has a step, and each step a slot in a staging folder on the same filesystem.
// The name of the journal's file tells the phase:
//
//	staging.json    the new files are copied into their slots, and if those are not in the
//	                store, the old files are copied there. The host is untouched
//	swapping.json   each step renames between its slot and its path
//	journal.json    all is done, and the folder becomes the newest entry of the history
//
// All that takes space comes first, and a slot tells whether its step is done. So
// after a kill the next command drops what was only staged, and completes all else.
package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/draft"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/shared/fault"
)

// The names of a journal's file.
const (
	staging  = "/staging.json"
	swapping = "/swapping.json"
	finished = "/journal.json"
)

// Journal is the file of one apply or undo.
type Journal struct {
	draft.Header
	Draft string    `json:"draft"`
	Time  time.Time `json:"time"`
	// Undoes names the entry of the history that this takes back, if it does.
	Undoes  string   `json:"undoes,omitempty"`
	Roots   []root   `json:"roots"`
	Steps   []step   `json:"steps,omitempty"`
	Folders []folder `json:"folders,omitempty"`
	// Bases are what an undo gives back to a draft that has outlasted the apply.
	Bases []draft.EarlierBase `json:"bases,omitempty"`
}

// root is a host folder that steps lie in.
type root struct {
	Path  draft.Name `json:"path"`
	Inode uint64     `json:"inode"`
	// Staging names a folder in it that has its slots, where the store is on another filesystem.
	Staging string `json:"staging,omitempty"`
}

// step is one changed path. Its slot has its index for a name.
type step struct {
	Root int        `json:"root,omitempty"`
	Path draft.Name `json:"path"`
	Old  draft.Stat `json:"old,omitzero"`
	New  draft.Stat `json:"new,omitzero"` // as staged, with the mode that a folder is to end with
	Sum  string     `json:"sum,omitempty"`
	Undo UndoRule   `json:"undo,omitempty"`
	// KeepsTime and Note are as in the Edit.
	KeepsTime bool   `json:"keeps_time,omitempty"`
	Note      string `json:"note,omitempty"`
	// Skipped says that the host had changed the path by the time that a killed apply was completed.
	Skipped bool `json:"skipped,omitempty"`
}

// onlyChmods is true of a step that has no slot.
func (s step) onlyChmods() bool { return s.Old.IsDir() && s.New.IsDir() }

// folder is one that is open to its owner while the steps run. A mode is zero where there is no folder.
type folder struct {
	Root   int        `json:"root,omitempty"`
	Path   draft.Name `json:"path"`
	Before uint32     `json:"before,omitempty"`
	After  uint32     `json:"after,omitempty"`
}

// UndoRule says what an undo does with a step.
type UndoRule string

// The rules.
const (
	Always      UndoRule = ""
	Never       UndoRule = "never"        // later work may have come to need it
	IfUnchanged UndoRule = "if-unchanged" // a later change is kept, and is no conflict
)

// Progress is told how far a long task has got. total is zero if it is unknown.
type Progress func(task string, done, total int)

// Silent is the Progress that tells nobody.
func Silent(string, int, int) {}

// Book is a store's journal and history, which one command at a time may have open.
type Book struct {
	store    draft.Store
	lock     int
	progress Progress
}

// Open waits for its turn, and settles what a killed command has left. The notice says so, if it has.
func Open(ctx context.Context, store draft.Store, progress Progress) (_ *Book, notice string, _ error) {
	if err := os.MkdirAll(store.Dir, 0o700); err != nil {
		return nil, "", err
	}
	fd, err := hostfs.Open(store.Dir, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil, "", &fs.PathError{Op: "cannot open", Path: store.Dir, Err: err}
	}
	b := &Book{store, fd, progress}
	for err = unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB); err == unix.EWOULDBLOCK; {
		time.Sleep(10 * time.Millisecond)
		err = cmp.Or(ctx.Err(), unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB))
	}
	if err == nil {
		notice, err = b.recover()
	}
	if err != nil {
		b.Close()
		return nil, "", err
	}
	return b, notice, nil
}

// Recover is for a command that only needs the workspace to be whole. It usually costs one lookup.
// A failure is only a notice: the command may be the one that makes room.
func Recover(ctx context.Context, store draft.Store) (notice string) {
	if _, err := os.Lstat(pendingIn(store)); err != nil {
		return ""
	}
	b, notice, err := Open(ctx, store, Silent)
	if err != nil {
		return fault.From(err).Message
	}
	b.Close()
	return notice
}

// Close gives up the turn.
func (b *Book) Close() {
	_ = unix.Flock(b.lock, unix.LOCK_UN) // A child that has just been forked would hold it past the close.
	hostfs.Close(b.lock)
}

func pendingIn(store draft.Store) string { return store.Dir + "/pending" }

func slotsIn(dir string, root int) string { return dir + "/" + strconv.Itoa(root) }

func (b *Book) recover() (notice string, _ error) {
	t := b.newTransaction()
	defer t.close()
	phases := []string{finished, swapping, staging}
	for ; len(phases) > 0; phases = phases[1:] {
		if err := draft.Load(t.dir+phases[0], &t.Journal); err == nil {
			break
		} else if !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	if len(phases) == 0 {
		return "", state.RemoveAll(t.dir)
	}
	what := "apply of the draft " + t.Draft
	if t.Undoes != "" {
		what = "undo"
	}
	if phases[0] == staging {
		return "dropped an interrupted " + what + ", which had changed nothing", t.drop()
	}
	skipped, err := t.complete(phases[0] == swapping)
	if err != nil {
		return "", fault.New(fault.SetupFailed, "an interrupted %s in %s cannot be completed yet: %v", what, t.Roots[0].Path, err).WithCause(err)
	} else if len(skipped) > 0 {
		return fmt.Sprintf("completed an interrupted %s, but for what has changed since: %s", what, Some(skipped)), nil
	}
	return "completed an interrupted " + what, nil
}
