//go:build linux

package gate

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"runtime/debug"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gate/rules"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/survey"
)

// Batch applies the gate's rules to changes that a draft has collected, with no mount. It must be closed.
type Batch struct {
	gate *Gate
	// added are the Immutable files that have passed, by folder and name. Refs may name what is in them.
	added map[string]map[string]Proposal
	// keepsOut sees to it that no .git of the draft's comes to a folder, and reports whether it could.
	keepsOut func(dir string) bool
}

// Proposal is one change in a git folder.
type Proposal struct {
	Path     string
	Old, New uint32 // modes with their type bits, or zero
	// Open opens the new file. Only if that stays as it is may the ruling be acted on.
	Open func() (int, error)
}

// Ruling allows a proposal.
type Ruling struct {
	// Kind is how git writes the name. Hidden says that the host can do without the change.
	Kind rules.Kind
	Mode uint32
	// Content, unless it is nil, is to be written in place of the file's.
	Content []byte

	share  *share
	writes []rules.OwnWrite
}

// NewBatch opens the git folders that the survey wants gated.
func NewBatch(surveyed *survey.Survey, pins hostfs.Pins, keepsOut func(dir string) bool) (*Batch, error) {
	g, err := New(surveyed, pins, Hooks{})
	return &Batch{g, map[string]map[string]Proposal{}, keepsOut}, err
}

// Close may be called after an error.
func (b *Batch) Close() { b.gate.Close() }

// Folder returns the git folder that a host path lies below, or "".
func (b *Batch) Folder(hostPath string) string {
	if s := b.gate.shareOf(hostPath); s != nil && !s.IsWorktree && s.Path != hostPath {
		return s.Path
	}
	return ""
}

// Turn says when a path is to be judged: what others may refer to comes first.
func (b *Batch) Turn(hostPath string) int {
	s := b.gate.shareOf(hostPath)
	if kind, _ := s.kindOf(s.relative(hostPath)); kind != rules.Immutable {
		return 2
	} else if path.Ext(hostPath) == ".idx" {
		return 1
	}
	return 0
}

// Judge changes nothing. A *rules.Refusal says why the proposal may not reach the host.
func (b *Batch) Judge(ctx context.Context, p Proposal) (_ Ruling, err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { // A draft that is only looked at may be in use, and a file may shrink while it is mapped.
		failure := recover()
		if _, isFault := failure.(interface{ Addr() uintptr }); isFault {
			err = &rules.Refusal{Why: "it is still being written"}
		} else if failure != nil {
			panic(failure)
		}
	}()
	s := b.gate.shareOf(p.Path)
	v, done := s.view()
	defer done()
	v.Files, v.Context = withAdded{v.Files.(*reader), b}, ctx
	name, oldType, newType := s.relative(p.Path), p.Old&unix.S_IFMT, p.New&unix.S_IFMT
	var removal Ruling
	if p.Old != 0 && p.New != 0 && oldType != newType && (oldType == unix.S_IFDIR || newType == unix.S_IFDIR) {
		if removal, err = b.Judge(ctx, Proposal{Path: p.Path, Old: p.Old}); err != nil { // As when the branch a/b follows a.
			return Ruling{}, err
		}
	}
	isDir := cmp.Or(newType, oldType) == unix.S_IFDIR
	if isDir && !v.IsSettled(name+"/") || !isDir && !v.IsSettled(name) {
		return Ruling{}, &rules.Refusal{Why: "it makes, moves or removes a submodule or a worktree"}
	} else if isDir {
		ruling, err := judgeFolder(v, name, p)
		ruling.share, ruling.writes = s, removal.writes
		return ruling, err
	}
	ruling, verdict, err := b.judgeFile(v, name, p)
	for i := 0; i < len(verdict.Submodules) && err == nil; i++ {
		err = b.checkSubmodule(s, verdict.Submodules[i])
	}
	ruling.share, ruling.writes = s, append(removal.writes, verdict.Writes...)
	return ruling, err
}

func judgeFolder(v rules.View, name string, p Proposal) (Ruling, error) {
	kind, _, err := v.MakeFolder(name)
	switch {
	case p.New == 0:
		err = v.RemoveFolder(name)
	case kind == rules.Private, p.Old&unix.S_IFMT == unix.S_IFDIR:
		return Ruling{Kind: rules.Hidden}, nil
	}
	return Ruling{Kind: kind, Mode: safeFolderMode(p.New)}, err
}

func (b *Batch) judgeFile(v rules.View, name string, p Proposal) (Ruling, rules.Verdict, error) {
	kind, err := v.File(name)
	ruling := Ruling{Kind: kind, Mode: safeMode(kind, p.New)}
	switch {
	case err != nil:
		return ruling, rules.Verdict{}, err
	case kind == rules.Private, kind == rules.Lock, kind == rules.Immutable && p.Old != 0, p.New == 0 && strings.HasSuffix(name, ".promisor"):
		return Ruling{Kind: rules.Hidden}, rules.Verdict{}, nil // Objects stay, whatever a gc in the draft has done.
	case p.New == 0:
		verdict, err := v.Remove(name)
		if verdict.Content != nil || verdict.Removals != nil {
			ruling.Kind = rules.Hidden
		}
		return ruling, verdict, err
	case p.New&unix.S_IFMT != unix.S_IFREG:
		return ruling, rules.Verdict{}, &rules.Refusal{Why: "git on the host would follow a symlink"}
	}
	content, err := v.Files.(withAdded).content(p)
	if err != nil {
		return ruling, rules.Verdict{}, err
	}
	verdict, err := v.Write(name, content)
	if dir := path.Dir(p.Path); err == nil && kind == rules.Immutable {
		if b.added[dir] == nil {
			b.added[dir] = map[string]Proposal{}
		}
		b.added[dir][path.Base(name)] = p
	}
	ruling.Content = slices.Clone(verdict.Content)
	return ruling, verdict, err
}

// checkSubmodule is admit where no command is running: the next sandbox will guard the folder.
func (b *Batch) checkSubmodule(s *share, submodule rules.Submodule) error {
	dir := submodule.Path
	if entry, err := hostfs.Lookup(dir + "/.git"); err == nil && len(entry.Links) == 0 && submodule.GitFolder == "" && b.keepsOut(dir) {
		if _, planted := s.pointerIn(dir); !entry.Exists || planted == nil && s.gate.survey.Load().Git.Guarded[dir] || s.gate.isHarmless(dir) {
			return nil
		}
	}
	return &rules.Refusal{Why: fmt.Sprintf("git on the host would enter %s", dir)}
}

// Prepare keeps the tips that the change is about to take away.
func (r Ruling) Prepare() error {
	if len(r.writes) == 0 {
		return nil
	}
	return r.share.prepare(rules.Verdict{Writes: r.writes})
}

// withAdded is a git folder as it will be once it has the Immutable files that have passed.
type withAdded struct {
	*reader
	batch *Batch
}

func (w withAdded) find(name string) (Proposal, bool) {
	p, found := w.batch.added[path.Join(w.Path, path.Dir(name))][path.Base(name)]
	return p, found
}

func (w withAdded) content(p Proposal) ([]byte, error) {
	file, err := describe(p.Open())
	if err != nil {
		return nil, err
	}
	defer file.close()
	if hole, err := unix.Seek(file.fd, 0, unix.SEEK_HOLE); err == nil && hole < file.Size { // It could cost nothing to make, and hours to check.
		return nil, &rules.Refusal{Why: "it has holes"}
	}
	return w.mapFile(file.fd, file.Size)
}

func (w withAdded) Lstat(name string) (rules.Info, error) {
	if _, found := w.find(name); found {
		return rules.Info{IsRegular: true}, nil
	}
	return w.reader.Lstat(name)
}

func (w withAdded) Read(name string) ([]byte, error) {
	if p, found := w.find(name); found {
		return w.content(p)
	}
	return w.reader.Read(name)
}

func (w withAdded) List(name string) ([]string, error) {
	names, err := w.reader.List(name)
	for added := range w.batch.added[path.Join(w.Path, name)] {
		if names = append(names, added); err == unix.ENOENT {
			err = nil
		}
	}
	return names, err
}
