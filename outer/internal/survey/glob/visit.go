//go:build linux

package glob

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/fault"
)

// maxFolderPath leaves room under PATH_MAX for two more names, so that every
// match can be mounted. It also bounds the descriptors that a deep tree holds open.
const maxFolderPath = 3500

func (w *worker) visit(f *folder) {
	if w.exhausted() {
		f.parent.release()
		return
	}
	readable, err := f.open()
	f.parent.release()
	if err == nil {
		f.users.Store(1)
		err = w.search(f, readable)
		f.release()
	}
	if err != nil && !vanished(err) {
		w.fail(cannotSearch(f, err.Error()))
	}
}

func (w *worker) search(f *folder, readable bool) error {
	switch _, err := f.typeOf("."); {
	case denied(err) && f.foreign():
		return nil // The sandbox cannot get in either.
	case denied(err):
		w.failClosed(f, f.state, "permission denied") // The sandbox could chmod it.
		return nil
	case err != nil:
		return err
	case f.pathSize > maxFolderPath:
		w.failClosed(f, f.state, "its path is too long")
		return nil
	case !readable:
		literals, wildcards := w.program.partition(f.state, step.isLiteral)
		// A pattern that gets the folder whole has no more to find in it.
		return w.lookUp(f, w.without(literals, w.failClosed(f, wildcards, "permission denied")))
	case slices.ContainsFunc(f.state, func(i int) bool { return !w.program[i].inBase() }):
		return w.list(f)
	default:
		return w.lookUp(f, f.state)
	}
}

// failClosed deals with steps that might match unseen in f, and returns their patterns.
func (w *worker) failClosed(f *folder, unseen state, cause string) (patterns []int) {
	for _, i := range unseen {
		patterns = append(patterns, w.program[i].pattern)
	}
	patterns = slices.Compact(patterns)
	for _, pattern := range patterns {
		if w.patterns[pattern].Collapse {
			w.hits = append(w.hits, hit{place: f.place, pattern: pattern, whole: true})
		} else {
			w.fail(cannotSearch(f, cause))
		}
	}
	return patterns
}

func cannotSearch(f *folder, cause string) *fault.Error {
	return fault.New(fault.SetupFailed, "cannot search %s for the matches of a glob: %s", f.path(), cause).
		WithHint("make the folder readable, remove it, or narrow the glob so that it stays out")
}

// lookUp tries literal steps by name, which needs no right to list f.
func (w *worker) lookUp(f *folder, literals state) error {
	var names []string
	for _, i := range literals {
		names = append(names, w.program[i].text)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if err := w.consider(f, literals, name, unix.DT_UNKNOWN); err != nil {
			return err
		}
	}
	return nil
}

func (w *worker) list(f *folder) error {
	for !w.exhausted() {
		batch, err := f.read(w.buffer)
		if batch == "" {
			return err
		}
		before := f.entries
		for batch != "" {
			name, entryType, rest := cutRecord(batch)
			if batch = rest; name == "." || name == ".." {
				continue
			}
			f.entries++
			if err := w.consider(f, f.state, name, entryType); err != nil {
				return err
			}
		}
		w.budget.Add(int64(before - f.entries))
	}
	return nil
}

// consider records an entry's matches, and queues it if more may lie below.
func (w *worker) consider(f *folder, current state, name string, entryType uint8) error {
	if entryType == unix.DT_UNKNOWN {
		var err error
		if entryType, err = f.typeOf(name); vanished(err) {
			return nil
		} else if err != nil {
			return err
		}
	}
	w.scratch = w.program.advance(w.scratch[:0], current, name, entryType == unix.DT_DIR)
	if len(w.scratch) == 0 {
		return nil
	}
	entry := place{parent: f, name: strings.Clone(name)} // The name would keep its whole batch alive.
	if entryType == unix.DT_LNK && w.namesBase(current, name) {
		w.fail(fault.New(fault.PathReplaced, "%s became a symlink before a glob was searched in it", entry.path()).
			WithHint("check the path and run again"))
	}
	next := w.settle(entry, w.scratch, entryType == unix.DT_LNK)
	if entryType == unix.DT_DIR {
		w.queue(entry, next)
	}
	return nil
}

func (w *worker) namesBase(current state, name string) bool {
	return slices.ContainsFunc(current, func(i int) bool { return w.program[i].inBase() && w.program[i].text == name })
}

// settle records the patterns that are done at entry, and returns the steps of the others.
func (w *worker) settle(entry place, reached state, link bool) state {
	var matched []int
	for _, i := range reached {
		if s := w.program[i]; s.kind == done && !slices.Contains(matched, s.pattern) {
			matched = append(matched, s.pattern)
			w.hits = append(w.hits, hit{place: entry, pattern: s.pattern, link: link})
		}
	}
	return w.without(reached, matched)
}

// without removes in place the steps of some patterns.
func (w *worker) without(s state, patterns []int) state {
	return slices.DeleteFunc(s, func(i int) bool { return slices.Contains(patterns, w.program[i].pattern) })
}

func (w *worker) queue(entry place, next state) {
	parent := entry.parent
	if parent.parent == nil && inKernelFolder(entry.path()) {
		next, _ = w.program.partition(next, step.inBase) // Only a Base in /dev/shm leads on.
	}
	if len(next) == 0 {
		return
	}
	sub := &folder{place: entry, pathSize: parent.pathSize + len("/") + len(entry.name), state: parent.state}
	if !slices.Equal(next, parent.state) {
		sub.state = slices.Clone(next)
	}
	parent.users.Add(1)
	w.found = append(w.found, sub)
}
