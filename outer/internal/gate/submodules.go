//go:build linux

package gate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/gate/rules"
	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/outer/internal/survey/git"
	"github.com/airlock/airlock/shared/fault"
)

// maxNesting bounds the submodules within a new submodule.
const maxNesting = 8

// worktrees is what the gate knows of the folders in which the host's git
// will work. It is protected by the lock on changes, and tops by mu.
type worktrees struct {
	tops map[string][]string // by git folder
	// made has the worktrees that commands have made, by their data.
	made map[string]git.Left
	// late are the submodules' folders that were gated during the run.
	late []string
	// warnings are for the next Audit to return.
	warnings []string
}

func newWorktrees(surveyed *survey.Git) worktrees {
	w := worktrees{tops: map[string][]string{}, made: map[string]git.Left{}}
	maps.Copy(w.tops, surveyed.Tops)
	maps.Copy(w.made, surveyed.Made)
	return w
}

// noteMade has a worktree audited from now on.
func (s *share) noteMade(data string) { s.gate.made[path.Join(s.Path, data)] = git.Left{} }

var errPlanted = errors.New("its .git is not a pointer to this repository's own data")

// pointerIn returns the folder of s's data that dir's .git leads to, or "" if it has none.
func (s *share) pointerIn(dir string) (string, error) {
	content, err := hostfs.ReadSmall(dir + "/.git")
	if errors.Is(err, unix.ENOENT) {
		return "", nil
	} else if target := rules.PointerTarget(dir, content); err == nil && target != "" && s.Host.MayServe(target, dir) {
		return target, nil
	}
	return "", errPlanted
}

// admit makes sure that git will find nothing of a command's in a folder that is to be a submodule of s's, now or later.
func (s *share) admit(submodule rules.Submodule, depth int) error {
	err := s.protect(submodule, depth)
	if _, refused := errors.AsType[*rules.Refusal](err); err == nil || refused {
		return err
	}
	return &rules.Refusal{Why: fmt.Sprintf("git on the host would enter %s, and %s", submodule.Path, fault.From(err).Message)}
}

func (s *share) protect(submodule rules.Submodule, depth int) error {
	g, dir := s.gate, submodule.Path
	if submodule.Coming {
		return s.owner().enterSubmodule(dir, submodule.GitFolder, depth)
	}
	entry, err := hostfs.Lookup(dir)
	if err != nil || len(entry.Links) > 0 || entry.Exists && !entry.IsDir() || depth > maxNesting {
		return cmp.Or(err, errors.New("that is no plain folder"))
	}
	target, err := s.pointerIn(dir)
	if err != nil && submodule.GitFolder == "" && g.isHarmless(dir) {
		return nil
	} else if onHost := entry.Exists || g.survey.Load().Trust.Writable(dir); err != nil || onHost && submodule.GitFolder != "" && target != submodule.GitFolder {
		return errPlanted
	}
	switch around := g.shareOf(dir); {
	case around != nil && around.owner() != s:
		return errors.New("that belongs to another repository")
	case around != nil:
		if slices.ContainsFunc(g.late, func(late string) bool { return plan.Within(dir, late) }) {
			g.watch(dir)
		}
	case !g.canWrite(dir), submodule.InOwnWorktree:
	case target == "":
		return s.gateFolder(dir)
	default:
		if err := g.guard(dir+"/.git", false); err != nil {
			return err
		} else if now, _ := s.pointerIn(dir); now != target {
			return errPlanted
		}
	}
	if target == "" || submodule.InOwnWorktree {
		return nil
	}
	return s.enterSubmodule(dir, target, depth)
}

// enterSubmodule admits the submodules of one that is checked out.
func (s *share) enterSubmodule(dir, gitFolder string, depth int) error {
	if slices.Contains(s.Host.Tops(gitFolder), dir) {
		return nil
	}
	v, done := s.view()
	defer done()
	names, err := v.Submodules(s.relative(gitFolder))
	for i := 0; i < len(names) && err == nil; i++ {
		err = s.admit(rules.Submodule{Path: path.Join(dir, names[i])}, depth+1)
	}
	if g := s.gate; err == nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.tops[gitFolder] = append(slices.Clip(g.tops[gitFolder]), dir)
	}
	return err
}

// gateFolder serves the empty folder of a submodule that is not checked out.
// It makes the folder anew, since a command that is in the old one would stay beneath the mount.
func (s *share) gateFolder(dir string) error {
	g, top := s.gate, &share{Folder: rules.Folder{Path: path.Dir(dir)}}
	for !s.Host.Exists(top.Path) {
		top.Path = path.Dir(top.Path)
	}
	var err error
	if top.root, err = hostfs.Open(top.Path, unix.O_PATH|unix.O_DIRECTORY); err != nil {
		return err
	}
	defer hostfs.Close(top.root)
	if err := top.unlink(top.relative(dir), unix.AT_REMOVEDIR); err != nil && err != unix.ENOENT {
		return fmt.Errorf("that folder is in use: %w", err)
	} else if err := top.makeFolders(top.relative(dir)); err != nil {
		return err
	} else if err := g.guard(dir, true); err != nil {
		return err
	}
	fresh, err := top.open(top.relative(dir), unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer hostfs.Close(fresh)
	gated, err := g.addShare(survey.Gated{Path: dir, IsWorktree: true, Super: s.Path}, fresh)
	if err != nil {
		return err
	}
	if g.watch(dir); gated.hostHas(".git") {
		return errPlanted
	}
	return g.hooks.Mount(dir, g.Share(dir))
}
