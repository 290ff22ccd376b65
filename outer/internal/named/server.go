//go:build linux

package named

import (
	"encoding/json"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/job"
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
	listener *os.File
	sandbox  *sandbox.Sandbox
	released chan struct{} // the name is free
	clients  sync.WaitGroup
	done     chan struct{} // and the clients have their answers
	leaving  atomic.Bool
}

// Claim takes a name that is free or dead. Keep must follow.
func Claim(name string) (*Server, error) {
	p, err := placeOf(name, true)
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
	if err := errors.Join(s.write(), s.listen()); err != nil {
		s.abandon()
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
	if err == nil {
		_, err = s.file.WriteAt(text, 0)
	}
	return errors.Join(err, s.file.Truncate(int64(len(text))))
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
		s.abandon()
		return nil, err
	}
	s.sandbox, s.entry.Workspace, s.entry.Started = sb, sb.Workspace, time.Now().UTC().Truncate(time.Second)
	for _, root := range sb.Roots() {
		s.entry.Roots = append(s.entry.Roots, []byte(root))
	}
	if err := s.write(); err != nil {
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
		return &done{}, s.sandbox.Allow(p)
	default:
		if err := packet.Decode(&request); err != nil {
			return nil, err
		}
		return s.admit(conn, job.Request(request))
	}
}

// admit hands the client its own line to PID 1, and waits for it to finish.
func (s *Server) admit(conn *control.Conn, request job.Request) (control.Message, error) {
	ticket, err := s.sandbox.Admit(request)
	if err != nil {
		return nil, err
	}
	err = conn.SendConn((*terms)(&ticket.Terms), ticket.Conn)
	ticket.Conn.Close()
	var attempts []control.Attempt
	for err == nil {
		var attempt control.Attempt
		var fds []int
		if fds, err = conn.Expect(&attempt); err == nil { // Until done, or the client's death.
			attempts = append(attempts, attempt)
		}
		control.CloseFDs(fds...)
	}
	return (*verdict)(ticket.Settle(attempts)).fit(), nil
}
