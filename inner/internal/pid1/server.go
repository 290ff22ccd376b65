//go:build linux

// Package pid1 does the duties of the sandbox's first process: it starts
// commands, signals and reaps them, and says how they ended. When it exits,
// the kernel kills everything else inside.
package pid1

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/inner/internal/process"
	"github.com/airlock/airlock/shared/control"
)

type server struct {
	outer    *control.Conn
	setup    *control.Setup
	children *children
	guards   *guardWatch
	ledger   ledger
	jobs     sync.WaitGroup
	// confined carries work to the one thread from which commands may start.
	confined chan func()
	done     chan error
}

// Request is a command that the outer stage has sent.
type Request struct {
	FDs   []int
	spawn control.Spawn
	conn  *control.Conn
}

// Accept receives the next command from the outer stage.
func Accept(outer *control.Conn) (*Request, error) {
	fd, err := outer.ExpectFD(&control.Attach{})
	if err != nil {
		return nil, err
	}
	return readRequest(fd)
}

func readRequest(fd int) (r *Request, err error) {
	r = &Request{}
	if r.conn, err = control.New(fd); err != nil {
		return nil, err
	}
	if r.FDs, err = r.conn.Expect(&r.spawn); err != nil {
		r.conn.Close()
		return nil, err
	}
	return r, nil
}

// Serve runs only, or without it whatever the outer stage sends, and returns
// when the sandbox is to end. It must be called on the confined thread.
func Serve(outer *control.Conn, only *Request, setup *control.Setup, ready control.Ready, services Services) error {
	process.Deafen()
	// If bubblewrap is dead already, the outer stage knows, and closes the connection.
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	s := &server{outer: outer, setup: setup, children: newChildren(), confined: make(chan func()), done: make(chan error, 2)}
	services.start(setup, ready.Watching, &s.ledger)
	// Not on the confined thread, whose calls --explain would take for a command's.
	go func() { s.done <- s.obey(only, &ready) }()
	for {
		select {
		case work := <-s.confined:
			work()
		case err := <-s.done:
			return err
		}
	}
}

// obey says that the sandbox is ready, and serves the control connection until
// the outer stage closes it or dies.
func (s *server) obey(only *Request, ready *control.Ready) error {
	s.guards = newGuardWatch(s.setup.Guards)
	if err := s.outer.Send(ready); err != nil {
		return err
	}
	go s.guards.run()
	for {
		packet, err := s.outer.Receive()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		switch kind := packet.Kind; {
		case kind == control.KindChecked:
			s.guards.checks <- packet
		case kind == control.KindSocket:
			err = s.sendSocket(packet)
		case kind == control.KindGo && only != nil:
			go func(r *Request) { s.run(r); s.done <- nil }(only)
			only = nil
		case kind == control.KindAttach && len(packet.FDs) == 1 && s.setup.StayUp:
			s.jobs.Go(func() {
				if r, err := readRequest(packet.FDs[0]); err == nil {
					s.run(r)
				}
			})
		case kind == control.KindTerminate:
			terminate(everyone{})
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

// awaitJobs lets each client hear how its command ended, unless it is stuck.
func (s *server) awaitJobs() {
	told := make(chan struct{})
	go func() { s.jobs.Wait(); close(told) }()
	select {
	case <-told:
	case <-time.After(control.Grace / 2):
	}
}

func (s *server) sendSocket(packet control.Packet) error {
	var want control.Socket
	if err := packet.Decode(&want); err != nil {
		return err
	}
	family := unix.AF_INET
	if want.IPv6 {
		family = unix.AF_INET6
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return s.outer.Fail(os.NewSyscallError("socket", err))
	}
	defer control.CloseFDs(fd)
	return s.outer.Send(&want, fd)
}

// onConfinedThread runs work there and waits for it.
func (s *server) onConfinedThread(work func()) {
	finished := make(chan struct{})
	s.confined <- func() { work(); close(finished) }
	<-finished
}
