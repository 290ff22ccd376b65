//go:build linux

package pid1

import (
	"errors"
	"slices"
	"strconv"

	"github.com/airlock/airlock/inner/internal/process"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/handoff"
)

// limits bind what PID 1 starts, and not PID 1, which must outlive a sandbox that is full.
// The zero value limits nothing.
type limits struct {
	commands, helpers process.Limits
	events            map[string]int // each controller's file of counters
}

// limit puts a Limit in force if a trial shows that it can be, and answers. No command is running.
func (s *Server) limit(packet control.Packet) error {
	var order control.Limit
	if err := packet.Decode(&order); err != nil {
		return err
	}
	var l limits
	if fds := packet.FDs; order.Cgroup {
		if len(fds) != 2+len(order.Counted) {
			return errors.New("the limits came without their cgroup's files")
		}
		l.commands.Cgroup, l.helpers.Cgroup, l.events = fds[0], fds[1], map[string]int{}
		for i, name := range order.Counted {
			l.events[name] = fds[2+i]
		}
	}
	if order.Tasks > 0 {
		l.commands.Tasks, l.helpers.Tasks = order.Tasks, order.Tasks+control.HelperTasks
		process.MakeSpareThreads()
	}
	s.limits = l
	var trial job
	if err := s.fork(&trial, &control.Spawn{Argv: []string{handoff.InnerPath, handoff.Succeed}}, nil, nil); err != nil {
		s.limits = limits{}
		return s.outer.Fail(err)
	}
	<-trial.ended
	return s.outer.Send(&order)
}

// of returns the limits for a program.
func (l limits) of(argv []string) process.Limits {
	if len(argv) > 1 && argv[0] == handoff.InnerPath && slices.Contains([]string{handoff.LeadSession, handoff.File, handoff.Succeed}, argv[1]) {
		return l.helpers
	}
	return l.commands
}

// passTo gives a session leader the limits for its command, and returns its descriptors.
func (l limits) passTo(leader *control.Spawn, fds []int) []int {
	if l.commands.Tasks > 0 {
		leader.Argv = append(leader.Argv, handoff.LeaderTasks+strconv.Itoa(l.commands.Tasks+process.Threads()))
	}
	if l.commands.Cgroup != 0 {
		leader.Argv = append(leader.Argv, handoff.LeaderCgroup)
		leader.Targets, fds = append(leader.Targets, handoff.LeaderCgroupFD), append(fds, l.commands.Cgroup)
	}
	return fds
}
