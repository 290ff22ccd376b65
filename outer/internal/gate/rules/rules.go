// Package rules decides what a command may write in a git folder. It is an
// allow list: a name, a config key or a content that it does not know is refused.
//
// The package is pure. It sees the folder through Files and the rest of the
// host through Host, and changes nothing: a Verdict says what has to be done.
package rules

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/outer/internal/gitfile"
	"github.com/airlock/airlock/outer/internal/plan"
)

// Kind says how a name may be written.
type Kind int

// The kinds.
const (
	// Refused names can only be read.
	Refused Kind = iota
	// Hidden names are Airlock's own, and seem absent.
	Hidden
	// Plain names are outside git's own data, and may be symlinks too.
	Plain
	// Free files take any content.
	Free
	// Appended files may grow, or be replaced by what Write accepts.
	Appended
	// Checked files may be created or replaced with what Write accepts.
	Checked
	// Rewritten files are Checked, and git also writes over them in place.
	Rewritten
	// Immutable files come whole, with what Write accepts, and never change.
	Immutable
	// Private files and folders are for the sandbox alone. Git renames most of them, and can do without the rest.
	Private
	// Lock files are Private, but their names must be taken on the host too.
	Lock
)

// Files reads the folder, by relative names. It follows no symlink.
type Files interface {
	Lstat(name string) (Info, error)
	// Read returns a regular file. The result is valid until the decision has been carried out.
	Read(name string) ([]byte, error)
	List(name string) ([]string, error)
}

// Info describes a name that exists.
type Info struct {
	IsDir, IsRegular bool
	Inode            uint64
	// In nanoseconds. Born is zero where the filesystem does not keep it.
	Born, Changed, Modified int64
}

// Host answers questions about paths outside the folder. They are absolute.
type Host interface {
	// Exists also says yes if it cannot tell.
	Exists(hostPath string) bool
	// Writable reports whether commands can write the host's own path, and no symlink leads there.
	Writable(hostPath string) bool
	// OnHost returns the host's path that commands see at a path, or "".
	OnHost(inside string) string
	// Trusts reports whether a path is a repository in which no command can have planted anything.
	Trusts(hostPath string) bool
	// MayServe is View.MayServe, for the repository that the folder belongs to.
	MayServe(gitFolder, top string) bool
	// Tops returns the working trees that are known to use a git folder.
	Tops(gitFolder string) []string
}

// Folder is a common git folder, or else the working tree of a submodule that
// is not checked out. Write and Remove must not be called concurrently.
type Folder struct {
	Path       string // canonical
	IsWorktree bool
	Host       Host
	// Granted is what the policy itself says about some names and all below them.
	Granted map[string]plan.Access

	packedRefs packedRefs
	tables     map[string]*gitfile.Table // those that are or were in a list
	spent      map[string]bool           // tables that the host's git will not come to need
}

// Refusal says why a change is not allowed.
type Refusal struct{ Why string }

func (r *Refusal) Error() string { return r.Why }

func refuse(format string, args ...any) error { return &Refusal{Why: fmt.Sprintf(format, args...)} }

// Verdict allows a change, once these things are done.
type Verdict struct {
	// Content, unless it is nil, is to be written in place of what was given.
	Content []byte
	// Writes are files of Airlock's own.
	Writes []OwnWrite
	// Submodules are folders that the host's git will enter. Each must be
	// found harmless, and be protected, or the change is refused.
	Submodules []Submodule
	// Removals, unless it is nil, is what to remove in place of the one name, in this order.
	Removals []string
	// AllSeen says of an index that git has seen the file of every entry.
	AllSeen bool
}

// OwnWrite is a file to be replaced or appended to, with the folders above it.
type OwnWrite struct {
	Name    string
	Content []byte
	Append  bool
	// Lock is the lock under which the host's git rewrites it.
	Lock string
	// Until, unless zero, is to be its modification time, in nanoseconds.
	Until int64
}

// Submodule is a folder that an index names as one.
type Submodule struct {
	Path string
	// GitFolder, if set, is what its .git must lead to.
	GitFolder string
	// Coming says that the change itself is what writes that .git.
	Coming bool
	// InOwnWorktree says that it is one of a worktree that a command has made, and may remove again.
	InOwnWorktree bool
}

// View is a Folder at one moment.
type View struct {
	*Folder
	Files Files
	Now   int64 // in nanoseconds
	// Context ends the check of a large pack.
	Context context.Context
}

// File says how a file of that name may be written. The error is why it may not.
func (v View) File(name string) (Kind, error) {
	d := v.decide(name)
	r := d.rule()
	if _, err := d.finish(nil); err != nil {
		return Refused, err
	} else if r.kind <= Hidden {
		return r.kind, r.refusal()
	}
	return r.kind, nil
}

// Write judges the whole new content of a file.
func (v View) Write(name string, content []byte) (Verdict, error) {
	d := v.decide(name)
	r := d.rule()
	if r.kind <= Hidden {
		return d.finish(r.refusal())
	}
	var err error
	if len(content) > cmp.Or(r.limit, gitfile.MaxConfig) && r.kind > Free && r.kind != Immutable {
		err = refuse("it is too large to be checked")
	} else if r.check != nil {
		err = r.check(d, content)
	}
	if err == nil && r.tips != nil {
		before := r.tips(d, d.read(name))
		if len(before) == 0 && strings.HasPrefix(d.rest, "refs/") {
			before = d.packed(d.rest)
		}
		d.keepDropped(before, r.tips(d, content))
	}
	return d.finish(err)
}

// Remove judges the removal of a file of the host's. If the Verdict has Content, that is to stay in its place.
func (v View) Remove(name string) (Verdict, error) {
	d := v.decide(name)
	r := d.rule()
	var err error
	switch {
	case r.kind == Hidden || r.granted:
		if r.kind <= Hidden {
			err = r.refusal()
		}
	case d.inWorktreeData() && r.kind != Lock && d.mayGoWhole():
		// The mark stays for as long as git knows the worktree, whichever of the two goes first.
		if d.rest == MadeMark && d.exists(d.dir+"gitdir") {
			d.verdict.Removals = []string{}
		} else if d.rest == "gitdir" && d.isOwnWorktree() {
			d.verdict.Removals = []string{name, d.dir + MadeMark}
		}
	case d.inWorktreeData() && r.kind != Lock && !d.Host.Writable(d.worktree()):
		err = refuse("it belongs to a worktree that is in use outside the sandbox")
	case r.remove == nil:
		err = cmp.Or(r.refusal(), refuse("%s", cmp.Or(r.why, "git cannot do without it")))
	default:
		err = r.remove(d)
	}
	if info, _ := d.lstat(name); err == nil && r.tips != nil && info.IsRegular && d.verdict.Removals == nil {
		d.keepDropped(r.tips(d, d.read(name)), nil)
	}
	return d.finish(err)
}

// MakeFolder says whether a new folder is the host's, as Free, or is Private.
func (v View) MakeFolder(name string) (Kind, Verdict, error) {
	d := v.decide(name + "/")
	r := d.folderRule()
	if r.kind == Free && d.rest == "" && d.inWorktreeData() {
		d.verdict.Writes = []OwnWrite{{Name: d.dir + MadeMark}}
	}
	verdict, err := d.finish(r.refusal())
	return r.kind, verdict, err
}

// RemoveFolder judges the removal of an empty folder of the host's.
func (v View) RemoveFolder(name string) error {
	d := v.decide(name + "/")
	err := d.folderRule().refusal()
	if !d.unborn && d.dir == d.common && slices.Contains([]string{"objects/", "refs/"}, d.rest) && !d.IsWorktree && !d.isBlankModule() {
		err = refuse("git cannot do without it")
	}
	_, err = d.finish(err)
	return err
}
