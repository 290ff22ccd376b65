package handoff

// These arguments give a session leader the limits for its command.
const (
	// LeaderTasks is followed by a number: the tasks that may exist beside the leader's threads.
	LeaderTasks = "--tasks="
	// LeaderCgroup says that LeaderCgroupFD is the cgroup.procs file for the command.
	LeaderCgroup   = "--cgroup"
	LeaderCgroupFD = 4
)

// RemoveCgroup, as the first argument, takes the folders of a cgroup, deepest first.
// The inner binary then runs on the host, and removes them once its standard input ends.
const RemoveCgroup = "--remove-cgroup"
