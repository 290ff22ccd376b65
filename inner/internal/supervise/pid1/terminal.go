//go:build linux

package pid1

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/handoff"
)

// leaderTimeout is how long a leader has to start its command.
const leaderTimeout = 10 * time.Second

// startOnTerminal starts the command under a session leader on a new
// pseudo-terminal, and returns that terminal's master side.
func (s *Server) startOnTerminal(j *job, r *request) ([]int, error) {
	master, terminal, err := openTerminal(&r.spawn.Terminal)
	if err != nil {
		return nil, fmt.Errorf("cannot make a terminal for the command: %w", err)
	}
	defer control.CloseFDs(terminal)
	leader, leaderEnd, err := control.Pair()
	if err != nil {
		return []int{master}, err
	}
	lead := &control.Spawn{Argv: []string{handoff.InnerPath, handoff.LeadSession}, Targets: []int{0, 3}, Ignored: r.spawn.Ignored}
	err = s.fork(j, lead, s.limits.passTo(lead, []int{terminal, leaderEnd}), &syscall.SysProcAttr{Setsid: true, Setctty: true})
	control.CloseFDs(leaderEnd)
	if j.leaderPID = j.pid; !s.setup.StayUp {
		s.leader.Store(int64(j.pid))
	}
	j.addOutput(terminal)

	// The command could stop its leader, before any timeout of its own has begun.
	leader.SetDeadline(time.Now().Add(leaderTimeout))
	defer leader.SetDeadline(time.Time{})
	cmd, fds := r.spawn, slices.Clone(r.fds)
	for _, stream := range cmd.Terminal.Streams {
		cmd.Targets, fds = append(cmd.Targets, stream), append(fds, terminal)
	}
	if err == nil {
		err = leader.Send(&cmd, fds...)
	}
	var started control.Started
	if err == nil {
		_, err = leader.Expect(&started)
	}
	if err != nil {
		if leader.Close(); errors.Is(err, os.ErrDeadlineExceeded) {
			kill(s.descendantsOf(j))
		}
		return []int{master}, err
	}
	// The leader shares the command's confinement, so it is not trusted either.
	// A false PID can only misdirect a signal within the sandbox.
	j.pid, j.group, j.leader, j.ended = started.PID, -started.PID, leader, make(chan control.Exited, 1)
	j.processes = s.descendantsOf(j)
	return []int{master}, nil
}

// followLeader passes on what the leader reports, until the command has ended.
func (j *job) followLeader() {
	defer j.leader.Close()
	var stopped control.Stopped
	var resumed control.Resume
	var exited control.Exited
	for {
		packet, err := j.leader.Receive()
		control.CloseFDs(packet.FDs...)
		switch {
		case err != nil: // The leader has died without reporting.
			kill(j.processes)
			j.ended <- control.Exited{Signal: unix.SIGKILL}
			return
		case packet.Decode(&stopped) == nil:
			_ = j.client.Send(&stopped)
		case packet.Decode(&resumed) == nil:
			_ = j.client.Send(&resumed)
		case packet.Decode(&exited) == nil:
			j.ended <- control.Exited{Code: exited.Code, Signal: exited.Signal}
			return
		}
	}
}

// openTerminal makes a pseudo-terminal in the sandbox's own /dev/pts.
func openTerminal(want *control.Terminal) (master, terminal int, err error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	if master, err = unix.Open("/dev/pts/ptmx", flags, 0); err != nil {
		return -1, -1, err
	}
	var modes unix.Termios
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&modes)), unsafe.Sizeof(modes)), want.Modes)
	err = cmp.Or(
		unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0),
		unix.IoctlSetTermios(master, unix.TCSETS, &modes),
		unix.IoctlSetWinsize(master, unix.TIOCSWINSZ, &unix.Winsize{Row: want.Rows, Col: want.Cols}),
	)
	if err == nil {
		peer, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(master), unix.TIOCGPTPEER, flags)
		if errno == 0 {
			return master, int(peer), nil
		}
		err = errno
	}
	control.CloseFDs(master)
	return -1, -1, err
}
