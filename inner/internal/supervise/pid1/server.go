//go:build linux

// Package pid1 does the duties of the sandbox's first process: it starts
// commands, signals and reaps them, and says how they ended. When it exits,
// the kernel kills everything else inside.
package pid1

import (
	"cmp"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/supervise/rename"
	"github.com/airlock/airlock/inner/internal/supervise/watch"
	"github.com/airlock/airlock/shared/control"
)

// Server runs the commands that the outer stage sends.
type Server struct {
	// These are filled in by confinement, between NewServer and Serve.
	Syscalls Syscalls
	Ready    *control.Ready
	Confiner Confiner

	outer    *control.Conn
	setup    control.Setup
	only     *request // the one command, unless the sandbox stays up
	children *children
	passedOn ignoredSignals // children.mu protects it
	limits   limits
	attempts attemptLog
	jobs     sync.WaitGroup
	leader   atomic.Int64                // of the one command, if that has a terminal
	confined chan func()                 // carries work to the thread that was confined at the start
	latest   atomic.Pointer[chan func()] // does so to the one that took its place after a grant, if any has
	done     chan error
}

// request is a command that the outer stage has sent.
type request struct {
	fds   []int
	spawn control.Spawn
	conn  *control.Conn
}

// NewServer starts nothing. Unless the sandbox stays up, it receives the one
// command, since Landlock must know its descriptors.
func NewServer(outer *control.Conn, setup control.Setup) (*Server, error) {
	s := &Server{
		outer: outer, setup: setup, confined: make(chan func()), done: make(chan error, 2),
		attempts: attemptLog{tagged: setup.StayUp, counts: map[tag]map[control.Attempt]int{}},
	}
	if setup.StayUp {
		return s, nil
	}
	fd, err := outer.ExpectFD(&control.Attach{})
	if err == nil {
		s.only, err = readRequest(fd)
	}
	return s, err
}

// CommandFDs returns the descriptors of the one command, if there is one.
func (s *Server) CommandFDs() []int {
	if s.only == nil {
		return nil
	}
	return s.only.fds
}

func readRequest(fd int) (r *request, err error) {
	r = &request{}
	if r.conn, err = control.New(fd); err != nil {
		return nil, err
	}
	if r.fds, err = r.conn.Expect(&r.spawn); err != nil {
		r.conn.Close()
		return nil, err
	}
	return r, nil
}

// Serve returns when the sandbox is to end. It must be called on the confined thread.
func (s *Server) Serve() error {
	s.passedOn = ignoreSignals()
	// If bubblewrap is dead already, the outer stage knows, and closes the connection.
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	s.children = newChildren()
	if s.Ready.Watching {
		s.Syscalls.watcher = watch.New(&s.setup, s.attempts.record)
	}
	s.Syscalls.renamer = rename.New(s.setup.Drafts)
	if s.Syscalls.listener != nil {
		go s.Syscalls.listener.Serve(s.Syscalls.answer)
	}
	// Not on the confined thread, whose calls --explain would take for a command's.
	go func() { s.done <- s.serveControl() }()
	for {
		select {
		case work := <-s.confined:
			work()
		case err := <-s.done:
			return err
		}
	}
}

// serveControl says that the sandbox is ready, and handles messages until
// the outer stage closes the connection or dies.
func (s *Server) serveControl() error {
	guards := newGuardMonitor(s.setup.Guards, s.usage)
	if err := s.outer.Send(s.Ready); err != nil {
		return err
	}
	go guards.run()
	for {
		packet, err := s.outer.Receive()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		switch kind := packet.Kind; {
		case kind == control.KindChecked:
			guards.checks <- packet
		case kind == control.KindSocket:
			err = s.sendSocket(packet)
		case kind == control.KindLocate:
			err = SendPidfd(s.outer)
		case kind == control.KindLimit:
			err = s.limit(packet)
		case kind == control.KindRedirect:
			order := new(control.Redirect)
			err = packet.Decode(order)
			s.Syscalls.redirector.Follow(order)
		case kind == control.KindGo && s.only != nil:
			go func(r *request) { s.run(r); s.done <- nil }(s.only)
			s.only = nil
		case kind == control.KindAttach && len(packet.FDs) == 1 && s.setup.StayUp:
			s.jobs.Go(func() {
				if r, err := readRequest(packet.FDs[0]); err == nil {
					s.run(r)
				}
			})
		case kind == control.KindWiden && s.setup.StayUp:
			err = s.widen(packet, guards)
		case kind == control.KindTerminate:
			terminate(allProcesses{})
			s.awaitJobs()
			return nil
		default:
			err = errors.New("the outer stage sent a message out of turn")
		}
		if err != nil {
			return err
		}
	}
}

// awaitJobs waits until each client has been told how its command ended, or is stuck.
func (s *Server) awaitJobs() {
	told := make(chan struct{})
	go func() { s.jobs.Wait(); close(told) }()
	select {
	case <-told:
	case <-time.After(control.Grace / 2):
	}
}

func (s *Server) sendSocket(packet control.Packet) error {
	var want control.Socket
	if err := packet.Decode(&want); err != nil {
		return err
	}
	fd, err := unix.Socket(want.Family, want.Type|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return s.outer.Fail(os.NewSyscallError("socket", err))
	}
	defer control.CloseFDs(fd)
	return s.outer.Send(&want, fd)
}

// onConfinedThread runs work on the one thread from which commands may start, and waits for it.
func (s *Server) onConfinedThread(work func()) {
	finished := make(chan struct{})
	*cmp.Or(s.latest.Load(), &s.confined) <- func() { work(); close(finished) }
	<-finished
}
