//go:build linux

package pid1

import (
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/shared/control"
)

// job is one running command.
type job struct {
	client    *control.Conn
	tag       tag
	pid       int
	group     int // negative, as kill takes it; zero for PID 1's own
	processes processSet
	leader    *control.Conn // to its session leader, if it has a terminal
	ended     chan control.Exited

	leaderPID int
	outputs   []fileID
}

// run serves one request from start to end.
func (s *Server) run(r *request) {
	defer r.conn.Close()
	j := &job{client: r.conn, processes: allProcesses{}}
	if s.setup.StayUp {
		j.tag = newTag()
	}
	s.attempts.open(j.tag)
	defer s.attempts.close(j.tag)
	meter := s.limits.newMeter()

	if err := s.start(j, r); err != nil {
		meter.close()
		_ = r.conn.Fail(err) // A client that is gone needs no answer.
		return
	}
	meter.follow(j.leaderPID)
	messages := make(chan control.Packet)
	go receiveAll(r.conn, messages)
	exited := j.supervise(messages, r.spawn.Timeout)

	for _, limit := range meter.reached(exited) {
		_ = r.conn.Send(&control.Attempt{Op: control.OpLimit, Target: limit})
	}
	meter.close()
	for attempt, count := range s.attempts.close(j.tag) {
		attempt.Count = count
		_ = r.conn.Send(&attempt)
	}
	_ = r.conn.Send(&exited)
	if s.setup.StayUp {
		for message := range messages {
			drain(message.FDs)
		}
	}
}

func (s *Server) start(j *job, r *request) (err error) {
	defer control.CloseFDs(r.fds...) // Or the command's pipes would never end.
	for i, target := range r.spawn.Targets {
		if (target == 1 || target == 2) && i < len(r.fds) {
			j.addOutput(r.fds[i])
		}
	}
	var master []int
	if len(r.spawn.Terminal.Streams) > 0 {
		master, err = s.startOnTerminal(j, r)
		defer control.CloseFDs(master...)
	} else if s.setup.StayUp {
		err = s.fork(j, &r.spawn, r.fds, &syscall.SysProcAttr{Setpgid: true})
		j.group, j.processes = -j.pid, s.descendantsOf(j)
	} else { // It shares PID 1's group, so that it is free to call setsid.
		err = s.fork(j, &r.spawn, r.fds, nil)
	}
	if err != nil {
		return err
	}
	_ = j.client.Send(&control.Started{PID: j.pid}, master...) // If it is gone, supervise finds out.
	if j.leader != nil {
		go j.followLeader() // Only now, or a stop could overtake the start.
	}
	return nil
}

func (s *Server) descendantsOf(j *job) processSet {
	switch {
	case !s.setup.StayUp:
		return allProcesses{}
	case s.setup.NoProc:
		return processGroup(j.pid)
	default:
		return j.tag
	}
}

func (s *Server) fork(j *job, cmd *control.Spawn, fds []int, sys *syscall.SysProcAttr) (err error) {
	s.onConfinedThread(func() {
		j.pid, j.ended, err = s.children.start(func() (int, error) {
			if j.tag != noTag {
				if err := j.tag.apply(); err != nil {
					return 0, err
				}
			}
			s.passedOn.change(cmd.Ignored)
			return s.limits.of(cmd.Argv).Start(cmd, fds, sys)
		})
	})
	return err
}

// supervise handles the client's messages until the command has ended.
// The time limit is kept here, where it holds even while the client is stopped.
func (j *job) supervise(messages <-chan control.Packet, limit time.Duration) control.Exited {
	var timeout <-chan time.Time
	if limit > 0 {
		timeout = time.After(limit)
	}
	for {
		select {
		case exited := <-j.ended:
			j.awaitOutput()
			return exited
		case <-timeout:
			exited := j.end(terminate)
			exited.TimedOut = true
			return exited
		case message, connected := <-messages:
			if !connected {
				return j.end(kill)
			}
			if message.Kind == control.KindTerminate {
				return j.end(terminate)
			}
			j.handle(message)
		}
	}
}

func (j *job) end(how func(processSet)) control.Exited {
	how(j.processes)
	select {
	case exited := <-j.ended:
		return exited
	case <-time.After(100 * time.Millisecond): // It has changed its tag, or is stuck in the kernel.
		_ = unix.Kill(j.pid, unix.SIGKILL)
		return control.Exited{Signal: unix.SIGKILL}
	}
}

func (j *job) handle(message control.Packet) {
	control.CloseFDs(message.FDs...)
	var signal control.Signal
	var resume control.Resume
	switch {
	case message.Decode(&signal) == nil && signal.Group:
		_ = unix.Kill(j.group, signal.Signal) // Each of these fails only if the command has just ended.
	case message.Kind == control.KindSignal:
		_ = unix.Kill(j.pid, signal.Signal)
	case message.Decode(&resume) == nil && j.leader != nil:
		if j.leader.SendWithin(control.Grace, &resume) != nil {
			j.leader.Close() // It has been tampered with, and must not hold up the timeout.
		}
	}
}

func receiveAll(conn *control.Conn, packets chan<- control.Packet) {
	defer close(packets)
	for {
		packet, err := conn.Receive()
		if err != nil {
			return
		}
		packets <- packet
	}
}

// drain discards what is written to fds until their last writer is gone.
func drain(fds []int) {
	for _, fd := range fds {
		_ = unix.SetNonblock(fd, true) // So that it holds no thread.
		go func(f *os.File) {
			_, _ = io.Copy(io.Discard, f)
			_ = f.Close()
		}(os.NewFile(uintptr(fd), "leftover output"))
	}
}
