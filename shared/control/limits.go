package control

// Limit applies to each command that starts afterwards. It follows Ready if the
// policy has limits, and is answered with itself or with Failure.
//
// With a Cgroup it comes with two cgroup.procs files, the commands' and the
// helpers', and then with the events file of each of the Counted controllers.
type Limit struct {
	Cgroup  bool
	Counted []string
	// Tasks bounds processes and threads through RLIMIT_NPROC, where no cgroup does.
	Tasks int
}

// The limits that a command can run into. They are named as their controllers are.
const (
	LimitMemory = "memory"
	LimitPids   = "pids"
)

// HelperTasks bounds the threads of the inner binary's helpers, such as a terminal's
// session leader. They are counted apart, since a Go program dies if it is refused one.
const HelperTasks = 256

// Resize has the mounter bound each tmpfs at Dests.
type Resize struct {
	Dests []string
	Bytes int64
}

func (*Limit) Kind() Kind  { return KindLimit }
func (*Resize) Kind() Kind { return KindResize }
