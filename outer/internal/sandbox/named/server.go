//go:build linux

package named

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/sandbox"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// greetingLimit is how long a client has to say what it wants.
const greetingLimit = 10 * time.Second

// Server holds a name, and serves the sandbox that has it.
type Server struct {
	place
	file     *os.File
	entry    record
	previous []byte // the record of the dead sandbox that had the name
	saving   sync.Mutex
	listener *os.File
	sandbox  *sandbox.Sandbox
	released chan struct{} // the name is free
	clients  sync.WaitGroup
	done     chan struct{} // and the clients have their answers
	leaving  atomic.Bool
}

// Claim takes a name that is free or dead. Keep must follow.
func Claim(c caller.Caller, name string) (*Server, error) {
	p, err := placeOf(c, name, true)
	if err == nil {
		err = os.MkdirAll(p.dir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	s := &Server{place: p, released: make(chan struct{}), done: make(chan struct{})}
	if s.file, err = p.lock(unix.O_CREAT); err == unix.EAGAIN {
		return nil, fault.New(fault.NameTaken, "a sandbox named %s is already running", name).WithHint("use it with `airlock exec %s`, stop it, or choose another name", name)
	} else if err != nil {
		return nil, &os.PathError{Op: "cannot lock", Path: p.record(), Err: err}
	}
	s.previous, err = io.ReadAll(s.file)
	if err := errors.Join(err, s.write(), s.listen()); err != nil {
		s.giveBack()
		return nil, err
	}
	return s, nil
}

func (s *Server) listen() error {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	s.listener = os.NewFile(uintptr(fd), s.name+socketSuffix)
	return os.NewSyscallError("listen", s.withSocket(func(address *unix.SockaddrUnix) error {
		_ = unix.Unlink(address.Name) // A dead keeper's.
		return errors.Join(unix.Bind(fd, address), unix.Listen(fd, unix.SOMAXCONN))
	}))
}

func (s *Server) write() error {
	s.entry.PID = os.Getpid()
	text, err := json.Marshal(s.entry)
	if err != nil {
		return err
	}
	return s.overwrite(text)
}

func (s *Server) overwrite(text []byte) error {
	_, err := s.file.WriteAt(text, 0)
	return errors.Join(err, s.file.Truncate(int64(len(text))))
}

// savePolicy replaces the policy file in one step, so that no reader sees a part of it.
func (s *Server) savePolicy() error {
	s.saving.Lock()
	defer s.saving.Unlock()
	p := s.sandbox.RestartPolicy()
	text, err := p.Marshal()
	if err != nil {
		return err
	}
	next := s.policy() + "~"
	if err := os.WriteFile(next, text, 0o600); err != nil {
		return err
	}
	return os.Rename(next, s.policy())
}

// Allow adds hosts and ports to the sandbox, and to the policy that starts it again.
func (s *Server) Allow(p policy.Policy) error {
	if err := s.sandbox.Allow(p); err != nil {
		return err
	}
	if err := s.savePolicy(); err != nil {
		return fmt.Errorf("the change is in force, but a restart would lack it: %w", err)
	}
	return nil
}

// giveBack frees the name after a failed start. A dead sandbox that had it
// stays listed, so that its policy is not lost.
func (s *Server) giveBack() {
	if len(s.previous) == 0 || s.overwrite(s.previous) != nil {
		s.remove()
	}
	s.letGo()
}

// abandon frees the name.
func (s *Server) abandon() {
	s.remove()
	s.letGo()
}

func (s *Server) letGo() {
	s.leaving.Store(true)
	_ = s.listener.Close()
	_ = s.file.Close() // It was written without a buffer.
	close(s.released)
}

// Keep launches a sandbox, and serves it under the name until it ends.
func (s *Server) Keep(launch func() (*sandbox.Sandbox, error)) (*sandbox.Sandbox, error) {
	sb, err := launch()
	if err != nil {
		s.giveBack()
		return nil, err
	}
	s.sandbox, s.entry.Workspace, s.entry.Started = sb, sb.Survey().Workspace, time.Now().UTC().Truncate(time.Second)
	for _, root := range sb.Survey().Trust.Roots() {
		s.entry.Roots = append(s.entry.Roots, []byte(root))
	}
	if sb.RestartPolicy().Workspace == "" {
		s.entry.StartIn = []byte(sb.Survey().Workspace)
	}
	if err := errors.Join(s.savePolicy(), s.write()); err != nil {
		sb.Close()
		s.abandon()
		return nil, err
	}
	s.clients.Go(s.accept)
	go func() {
		<-sb.Closed()
		if failure := sb.Failure(); failure == nil {
			s.abandon()
		} else {
			s.entry.Epitaph = fault.From(failure)
			_ = s.write() // Without it the sandbox is simply dead.
			s.letGo()
		}
		s.clients.Wait()
		close(s.done)
	}()
	return sb, nil
}

// Wait waits until the sandbox has ended and its clients have been told.
func (s *Server) Wait() {
	<-s.released
	select {
	case <-s.done:
	case <-time.After(control.Grace): // One of them is stopped or stuck.
	}
}

func (s *Server) accept() {
	raw, err := s.listener.SyscallConn()
	for err == nil && !s.leaving.Load() {
		var fd int
		var failed error
		err = raw.Read(func(listener uintptr) bool {
			fd, _, failed = unix.Accept4(int(listener), unix.SOCK_CLOEXEC)
			return failed != unix.EAGAIN
		})
		if err == nil && failed == nil {
			s.clients.Go(func() { s.serve(fd) })
		} else if err == nil {
			time.Sleep(10 * time.Millisecond) // Out of descriptors, most likely.
		}
	}
}

func (s *Server) serve(fd int) {
	trusted := sameUser(fd)
	conn, err := control.New(fd)
	if err != nil {
		return
	}
	defer conn.Close()
	conn.SetDeadline(time.Now().Add(greetingLimit))
	if err := s.greet(conn, trusted); err != nil {
		_ = conn.Fail(err) // Here and below: a client that is gone needs no answer.
		return
	}
	packet, err := conn.Receive()
	if control.CloseFDs(packet.FDs...); err != nil {
		return
	}
	conn.SetDeadline(time.Time{})
	answer, err := s.answer(conn, packet)
	if err != nil {
		answer = (*control.Failure)(fault.From(err))
	}
	_ = conn.Send(answer)
}

func (s *Server) greet(conn *control.Conn, trusted bool) error {
	var hello control.Hello
	proof, err := conn.ExpectFD(&hello)
	if err != nil {
		return err
	}
	defer control.CloseFDs(proof)
	switch {
	case !trusted || !provesOutside(proof):
		return fault.New(fault.PolicyInvalid, "the sandbox %s serves only its own user, from outside any sandbox or container", s.name).
			WithHint("run this where the sandbox was started")
	case hello.Version != control.Version:
		return fault.New(fault.SandboxDead, "the sandbox %s was started by another release of Airlock", s.name).
			WithHint("end process %d, and start it again", os.Getpid())
	default:
		return nil
	}
}

func (s *Server) answer(conn *control.Conn, packet control.Packet) (control.Message, error) {
	var request admit
	var more allow
	var describe dryRun
	switch {
	case packet.Kind == kindStop:
		s.sandbox.Stop()
		<-s.released
		return &done{}, nil
	case packet.Kind == kindAllow && packet.Decode(&more) == nil:
		var p policy.Policy
		if err := p.Merge("the request", []byte(more.policy)); err != nil {
			return nil, err
		}
		return &done{}, s.Allow(p)
	case packet.Kind == kindDryRun && packet.Decode(&describe) == nil:
		text, err := s.sandbox.DryRun(job.Request(describe.admit))
		return &description{text}, err
	default:
		if err := packet.Decode(&request); err != nil {
			return nil, err
		}
		return s.admit(conn, job.Request(request))
	}
}

// admit hands the client its own line to PID 1, and waits for it to finish.
func (s *Server) admit(conn *control.Conn, request job.Request) (control.Message, error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	attempts := make(chan []control.Attempt, 1)
	go func() {
		attempts <- receiveAttempts(conn)
		cancel() // A client that goes away needs no caches.
	}()
	ticket, err := s.sandbox.Admit(ctx, request)
	if err != nil {
		return nil, err
	}
	if conn.SendConn((*terms)(&ticket.Defaults), ticket.Conn) != nil {
		conn.Close()
	}
	ticket.Conn.Close()
	return (*verdict)(ticket.Finish(<-attempts)).fit(), nil
}

// receiveAttempts reads until done, or the client's death.
func receiveAttempts(conn *control.Conn) (attempts []control.Attempt) {
	for {
		var attempt control.Attempt
		fds, err := conn.Expect(&attempt)
		if control.CloseFDs(fds...); err != nil {
			return attempts
		}
		attempts = append(attempts, attempt)
	}
}
