//go:build linux

package guard

import "golang.org/x/sys/unix"

// events is what inotify has told of one guard.
type events struct {
	count     int
	appeared  bool // its name, or that of a folder above, was given to an object that is not covered
	created   bool // its own name was
	missed    bool // the queue overflowed
	unwatched bool // a folder on the way could not be watched
}

// blind reports whether an event may have gone unrecorded.
func (e events) blind() bool { return e.missed || e.unwatched }

// watchAll watches the guards that the start did not have to, and reports whether this is the first call.
func (s *Set) watchAll() bool {
	if s.watchesAll {
		return false
	}
	s.watchesAll = true
	for _, g := range s.guards {
		if g.Restorable && !g.needsEvents() {
			s.watcher.add(g)
		}
	}
	return true
}

// readEvents takes in the events that are waiting, and queues the guards that they concern.
func (s *Set) readEvents() {
	if complete := s.watcher.read(s.record); !complete {
		for _, g := range s.guards {
			g.missed, s.changed[g] = true, true
		}
	}
}

func (s *Set) record(e event) {
	arrived := e.mask&unix.IN_MOVED_FROM == 0
	if arrived {
		s.strays.arrive(e)
		delete(s.anchored, e.path) // A new folder can have the inode number of the old.
	} else {
		s.strays.leave(e)
	}
	for _, g := range e.guards {
		g.count++
		g.appeared = g.appeared || arrived
		g.created = g.created || arrived && e.path == g.path
		s.changed[g] = true
	}
}
