//go:build linux

package glob

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"github.com/airlock/airlock/shared/fault"
)

const (
	// maxFolderPath leaves room under PATH_MAX for two more names, so that every
	// match can be mounted. It also bounds the descriptors that a deep tree holds open.
	maxFolderPath = 3500
	batchSize     = 1024
)

// hit is a Match that still knows its folder.
type hit struct {
	entry
	pattern     int
	link, whole bool
}

// walk is one depth-first search from the root, for all patterns at once.
type walk struct {
	ctx      context.Context
	patterns []Pattern
	matcher  matcher
	limit    int      // of entries
	route    []string // the folders still to be entered before the search begins

	entries int
	hits    []hit
}

// enter searches the folder e for the steps in current.
func (w *walk) enter(e entry, current state) error {
	f, err := openFolder(e)
	if err != nil {
		return unlessVanished(f, err)
	}
	file := os.NewFile(uintptr(f.fd), f.path)
	defer file.Close()
	if len(w.route) > 0 {
		next := entry{f, w.route[0]}
		w.route = w.route[1:]
		return w.enter(next, current)
	}

	switch _, err := f.typeOf("."); {
	case denied(err) && f.ownedByOther():
		return nil // The sandbox cannot get in either.
	case denied(err):
		return w.failClosed(f, current, "permission denied") // The sandbox could chmod it.
	case err != nil:
		return unlessVanished(f, err)
	case len(f.path) > maxFolderPath:
		return w.failClosed(f, current, "its path is too long")
	case !f.listable:
		literals, wildcards := w.matcher.partition(current, step.isLiteral)
		if err := w.failClosed(f, wildcards, "permission denied"); err != nil {
			return err
		}
		// A pattern that has matched the whole folder has no more to find in it.
		return w.lookUp(f, w.matcher.without(literals, w.matcher.patternsOf(wildcards)))
	case slices.ContainsFunc(current, func(i int) bool { return !w.matcher[i].inBase() }):
		return w.list(f, file, current)
	default:
		return w.lookUp(f, current)
	}
}

// failClosed handles steps that might match in a folder that cannot be searched.
// A Collapse pattern matches the whole folder; any other is an error.
func (w *walk) failClosed(f *folder, untested state, cause string) error {
	for _, pattern := range w.matcher.patternsOf(untested) {
		if !w.patterns[pattern].Collapse {
			return cannotSearch(f, cause)
		}
		w.hits = append(w.hits, hit{entry: f.entry, pattern: pattern, whole: true})
	}
	return nil
}

// lookUp tries literal steps by name, which needs no right to list f.
func (w *walk) lookUp(f *folder, literals state) error {
	var names []string
	for _, i := range literals {
		names = append(names, w.matcher[i].text)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		mode, err := f.typeOf(name)
		if err != nil {
			err = unlessVanished(f, err)
		} else {
			err = w.match(entry{f, name}, mode, literals)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) list(f *folder, file *os.File, current state) error {
	for w.ctx.Err() == nil {
		batch, err := file.ReadDir(batchSize)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return unlessVanished(f, err)
		}
		f.entries += len(batch)
		if w.entries += len(batch); w.entries > w.limit {
			return fault.New(fault.LimitExceeded, "the globs need more than the limit of %s entries in one walk", withCommas(w.limit)).
				WithHint("start each glob in a smaller folder, or use * in place of **")
		}
		for _, listed := range batch {
			if err := w.match(entry{f, listed.Name()}, listed.Type(), current); err != nil {
				return err
			}
		}
	}
	return w.ctx.Err()
}

// match records the patterns that match e, and enters it if more may match below.
func (w *walk) match(e entry, mode fs.FileMode, current state) error {
	link := mode == fs.ModeSymlink
	if link && slices.ContainsFunc(current, func(i int) bool { return w.matcher[i].inBase() && w.matcher[i].text == e.name }) {
		return fault.New(fault.PathReplaced, "%s became a symlink before a glob was searched in it", e.path()).
			WithHint("check the path and run again")
	}
	next := w.record(e, link, w.matcher.advance(current, e.name, mode.IsDir()))
	if e.parent.parent == nil && inKernelFolder(e.path()) {
		next, _ = w.matcher.partition(next, step.inBase) // Only a Base in /dev/shm leads on.
	}
	if !mode.IsDir() || len(next) == 0 {
		return nil
	}
	return w.enter(e, next)
}

// record adds a hit for each pattern that is done at e, and returns the steps of the others.
func (w *walk) record(e entry, link bool, reached state) state {
	finished, _ := w.matcher.partition(reached, step.isDone)
	matched := w.matcher.patternsOf(finished)
	for _, pattern := range matched {
		w.hits = append(w.hits, hit{entry: e, pattern: pattern, link: link})
	}
	return w.matcher.without(reached, matched)
}

func unlessVanished(f *folder, err error) error {
	if vanished(err) {
		return nil
	}
	return cannotSearch(f, err.Error())
}

func cannotSearch(f *folder, cause string) error {
	return fault.New(fault.SetupFailed, "cannot search %s for the matches of a glob: %s", f.path, cause).
		WithHint("make the folder readable, remove it, or narrow the glob so that it stays out")
}

// withCommas writes 2000000 as 2,000,000.
func withCommas(n int) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
