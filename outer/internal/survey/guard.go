//go:build linux

package survey

import (
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/hostfs"
	"github.com/airlock/airlock/outer/internal/plan"
	"github.com/airlock/airlock/outer/internal/trust"
	"github.com/airlock/airlock/shared/fault"
)

// guard narrows access to whatever name leads to, and returns that.
// The rule is built in unless it has a higher rank.
func (s *surveyor) guard(name string, rule plan.Rule) hostfs.Entry {
	entry := s.guardTarget(name, rule)
	if i := slices.IndexFunc(entry.Links, s.scope.Trust.Writable); i >= 0 {
		s.warn("%s is a symlink: what it leads to is protected, but the link itself can be swapped", entry.Links[i])
	}
	return entry
}

// guardTarget is guard for a caller that handles the symlinks on the way itself.
func (s *surveyor) guardTarget(name string, rule plan.Rule) hostfs.Entry {
	entry, err := hostfs.Lookup(name)
	if err != unix.EACCES && err != unix.ELOOP {
		s.look.Fail(entry.Path, err)
	}
	// A sandbox may have closed a folder so that the next survey misses what is
	// in it, meaning to open it again. Then the folder stands in.
	if closed := s.closedAbove(entry, err); closed.Exists {
		s.warn("%s cannot be entered, so all of it is protected", closed.Path)
		closed.Links = entry.Links
		if entry, rule.Gate = closed, plan.NoGate; rule.Access == plan.Redact {
			rule.Access = plan.Hide
		}
	} else if err == unix.EACCES {
		return hostfs.Entry{}
	}
	if entry.Exists {
		rule.Source, rule.IsDir, rule.Effect, rule.Rank = entry.Path, entry.IsDir(), plan.Guard, max(rule.Rank, plan.BuiltIn)
		s.add(rule)
	}
	return entry
}

// closedAbove returns the folder that keeps a mount from the result of a lookup, if one does.
func (s *surveyor) closedAbove(entry hostfs.Entry, err error) (closed hostfs.Entry) {
	if err == unix.EACCES && s.scope.canUnlock(entry.Path) {
		return nearestParent(entry.Path)
	}
	if !entry.Exists || os.Geteuid() != 0 {
		return closed
	}
	// Root sees through any mode here, and through none in the sandbox.
	for dir := path.Dir(entry.Path); dir != "/" && !s.scope.grantsWrite(dir); dir = path.Dir(dir) {
		if parent := s.look.Lstat(dir); parent.Exists && !parent.ModeLetsIn() {
			closed = parent
		}
	}
	return closed
}

// canUnlock reports whether the sandbox could open up the folder that hides name.
func (t *Scope) canUnlock(name string) bool {
	barred, err := hostfs.Lstat(name)
	if err != nil || !barred.Exists {
		barred = nearestParent(name)
	}
	return barred.Mine() && t.Trust.Writable(barred.Path)
}

// nearestParent returns the closest thing above name that can be seen to exist.
func nearestParent(name string) hostfs.Entry {
	for {
		name = path.Dir(name)
		if entry, err := hostfs.Lstat(name); err == nil && entry.Exists || name == "/" {
			return entry
		}
	}
}

// guardEvenIfAbsent is guard for a path that the sandbox must not create either.
func (s *surveyor) guardEvenIfAbsent(name string, rule plan.Rule) error {
	if entry := s.guard(name, rule); s.scope.Trust.FirstLink(trust.Granted, entry.Links) == "" {
		return s.reserve(entry, rule)
	}
	return nil
}

// reserve keeps the sandbox from creating a path that is absent, or that the host removes later.
func (s *surveyor) reserve(entry hostfs.Entry, rule plan.Rule) error {
	if entry.Path == "" || !s.scope.Trust.Writable(entry.Path) {
		return nil
	}
	if s.out.Reserved[entry.Path] = rule.Placeholder; entry.Exists {
		return nil
	}
	parent, standIn := nearestParent(entry.Path), rule
	standIn.Access, standIn.Gate = plan.Read, plan.NoGate
	switch err := unix.Access(parent.Path, unix.W_OK); {
	case !parent.IsDir(): // While the file stays, nothing can be made beneath it.
		s.guard(parent.Path, standIn)
	case err == unix.EACCES && parent.Mine(): // The sandbox could open it up again.
		return fault.New(fault.PolicyInvalid, "cannot guard the absent %s: %s is not writable, so it takes no placeholder", entry.Path, parent.Path).
			WithHint("make the folder writable with chmod u+w, or run with it read-only")
	case err == nil, err == unix.ENOENT: // The parent was another run's placeholder.
		rule.Source, rule.IsDir, rule.Effect, rule.Rank = entry.Path, rule.Placeholder != plan.CommentFile, plan.Guard, max(rule.Rank, plan.BuiltIn)
		s.add(rule)
	case s.canMoveAside(parent.Path): // It takes no placeholder, but another folder could take its name.
		s.guard(parent.Path, standIn)
	}
	return nil
}

// canMoveAside reports whether the sandbox could rename dir, or a folder above it.
func (s *surveyor) canMoveAside(dir string) bool {
	for dir != "/" && s.scope.Trust.Writable(path.Dir(dir)) {
		dir = path.Dir(dir)
		if s.look.Lstat(dir).Mine() || unix.Access(dir, unix.W_OK) == nil {
			return true
		}
	}
	return false
}
