package control

import "time"

// CheckInterval is how often the outer stage checks the guards.
const CheckInterval = 100 * time.Millisecond

// ExitUnchecked is PID 1's exit status when it ends the sandbox because a
// watched path changed while the outer stage was not checking.
const ExitUnchecked = 3

// Guard is a mount that takes access away from a host path.
type Guard struct {
	Dest       string
	Hidden     bool // the host may remove the path, which leaves nothing to hide
	InWritable bool // once the mount is gone, a command can rename what is there
}

// Checked says that the outer stage is running, and so checking the guards.
// While these do not come, it is suspended, and PID 1 watches in its place.
//
// The first may come with the inotify descriptor that reports new entries
// beside hidden paths. PID 1 only asks whether it has unread events.
type Checked struct {
	// Stores, unless empty, replaces the list of credential stores that no mount covers.
	Stores []Store
}

// Store is the state in which a credential store held no secret.
// Inode and Changed are zero if it was absent.
type Store struct {
	Dest    string
	Inode   int64
	Changed int64 // the change time, in nanoseconds
}

func (*Checked) Kind() Kind { return KindChecked }

func (m *Checked) Fields(c *Codec) {
	List(c, &m.Stores, func(c *Codec, s *Store) {
		String(c, &s.Dest)
		Int(c, &s.Inode)
		Int(c, &s.Changed)
	})
}
