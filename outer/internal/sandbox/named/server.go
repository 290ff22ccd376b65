//go:build linux

package named

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/sandbox"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// requestLimit is how long a client has to say what it wants.
const requestLimit = 10 * time.Second

// Server holds a name, and serves the sandbox that has it.
type Server struct {
	files
	file     *os.File
	content  record // of file
	previous []byte // the record of the dead sandbox that had the name
	saving   sync.Mutex
	listener *os.File
	sandbox  *sandbox.Sandbox
	released chan struct{} // the name is free
	clients  sync.WaitGroup
	done     chan struct{} // the clients have their answers too
}

// Serve takes a name, launches a sandbox, and serves it under the name until it ends.
func Serve(c caller.Caller, name string, launch func() (*sandbox.Sandbox, error)) (*sandbox.Sandbox, *Server, error) {
	s, err := claim(c, name)
	if err != nil {
		return nil, nil, err
	}
	if s.sandbox, err = launch(); err != nil {
		s.undoClaim()
		return nil, nil, err
	}
	s.content = recordOf(s.sandbox)
	if err := errors.Join(s.savePolicy(), s.write()); err != nil {
		s.sandbox.Close()
		s.remove()
		s.unlock()
		return nil, nil, err
	}
	s.clients.Go(s.accept)
	go s.releaseAtEnd()
	return s.sandbox, s, nil
}

func recordOf(sb *sandbox.Sandbox) record {
	r, p := record{Workspace: sb.Workspace(), Started: time.Now().UTC().Truncate(time.Second)}, sb.RestartPolicy()
	for _, root := range sb.Roots() {
		r.Roots = append(r.Roots, []byte(root))
	}
	_, r.Secrets = withoutValues(p.Env, secretsOf(p, sb))
	for _, secret := range p.Secrets {
		if !slices.Contains(r.Secrets, secret.Name) {
			r.Secrets = append(r.Secrets, secret.Name)
		}
	}
	if p.Workspace == "" {
		r.StartIn = []byte(sb.Workspace())
	}
	return r
}

// releaseAtEnd frees the name once the sandbox has ended. One that failed,
// or has warnings that nobody has seen, stays listed with the reason.
func (s *Server) releaseAtEnd() {
	<-s.sandbox.Closed()
	failure, warnings := s.sandbox.Failure(), s.sandbox.Unreported()
	if failure == nil && len(warnings) > 0 {
		failure = fault.New(fault.SandboxDead, "it ended with a warning: %s", strings.Join(warnings, "; "))
	}
	s.saving.Lock()
	if failure == nil {
		s.remove()
	} else {
		s.content.Failure, s.content.Warnings = fault.From(failure), warnings
		_ = s.write() // Without it the sandbox is simply dead.
	}
	s.saving.Unlock()
	s.unlock()
	s.clients.Wait()
	close(s.done)
}

// claim takes a name that is free or dead.
func claim(c caller.Caller, name string) (*Server, error) {
	f, err := filesOf(c, name, true)
	if err == nil {
		err = os.MkdirAll(f.dir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	s := &Server{files: f, released: make(chan struct{}), done: make(chan struct{})}
	if s.file, err = f.lock(unix.O_CREAT); err == unix.EAGAIN {
		return nil, fault.New(fault.NameTaken, "a sandbox named %s is already running", name).WithHint("use it with `airlock exec %s`, stop it, or choose another name", name)
	} else if err != nil {
		return nil, &os.PathError{Op: "cannot lock", Path: f.record(), Err: err}
	}
	s.previous, err = io.ReadAll(s.file)
	if err := errors.Join(err, s.write(), s.listen()); err != nil {
		s.undoClaim()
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
		_ = unix.Unlink(address.Name) // A dead server's.
		return errors.Join(unix.Bind(fd, address), unix.Listen(fd, unix.SOMAXCONN))
	}))
}

func (s *Server) write() error {
	s.content.PID = os.Getpid()
	text, err := json.Marshal(s.content)
	if err != nil {
		return err
	}
	return s.overwrite(text)
}

func (s *Server) overwrite(text []byte) error {
	_, err := s.file.WriteAt(text, 0)
	return errors.Join(err, s.file.Truncate(int64(len(text))))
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

// Grant adds paths to the sandbox, to its record, and to the policy that starts it again.
func (s *Server) Grant(p policy.Policy) (notices []string, err error) {
	if notices, err = s.sandbox.Grant(p); err != nil {
		return nil, err
	}
	if err := errors.Join(s.saveRoots(), s.savePolicy()); err != nil {
		return notices, fmt.Errorf("the change is in force, but a restart would lack it: %w", err)
	}
	return notices, nil
}

func (s *Server) saveRoots() error {
	s.saving.Lock()
	defer s.saving.Unlock()
	s.content.Roots = recordOf(s.sandbox).Roots
	return s.write()
}

// undoClaim frees the name after a failed start. A dead sandbox that had it
// stays listed, so that its policy is not lost.
func (s *Server) undoClaim() {
	if len(s.previous) == 0 || s.overwrite(s.previous) != nil {
		s.remove()
	}
	s.unlock()
}

func (s *Server) unlock() {
	_ = s.listener.Close()
	_ = s.file.Close() // It was written without a buffer.
	close(s.released)
}

// Forget takes a sandbox that has ended out of the list, for a caller that has told the user why it did.
func (s *Server) Forget() { s.removeIfDead() }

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
	for err == nil { // Until the listener is closed.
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
	ownUser := sameUser(fd)
	conn, err := control.New(fd)
	if err != nil {
		return
	}
	defer conn.Close()
	conn.SetDeadline(time.Now().Add(requestLimit))
	if err := s.authenticate(conn, ownUser); err != nil {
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

func (s *Server) authenticate(conn *control.Conn, ownUser bool) error {
	var hello control.Hello
	namespace, err := conn.ExpectFD(&hello)
	if err != nil {
		return err
	}
	defer control.CloseFDs(namespace)
	switch {
	case !ownUser || !isOwnPIDNamespace(namespace):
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
	var request sessionRequest
	var more allow
	var paths grant
	var describe dryRun
	switch {
	case packet.Kind == kindStop:
		s.sandbox.Stop()
		<-s.released
		return &done{}, nil
	case packet.Kind == kindAllow && packet.Decode(&more) == nil:
		var p policy.Policy
		if err := p.Merge("the request", []byte(more.Policy)); err != nil {
			return nil, err
		}
		return &done{}, s.Allow(p)
	case packet.Kind == kindGrant && packet.Decode(&paths) == nil:
		notices, err := s.Grant(policy.Policy{Write: paths.Write, Read: paths.Read})
		return &granted{notices}, err
	case packet.Kind == kindDryRun && packet.Decode(&describe) == nil:
		text, err := s.sandbox.DryRun(job.Request(describe))
		return &description{text}, err
	default:
		if err := packet.Decode(&request); err != nil {
			return nil, err
		}
		return s.serveSession(conn, job.Request(request))
	}
}

// serveSession gives the client its own connection to PID 1, and waits for it to finish.
func (s *Server) serveSession(conn *control.Conn, request job.Request) (control.Message, error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	attempts := make(chan []control.Attempt, 1)
	go func() {
		attempts <- receiveAttempts(conn)
		cancel() // A client that goes away needs no caches.
	}()
	session, err := s.sandbox.NewSession(ctx, request)
	if err != nil {
		return nil, err
	}
	if conn.SendConn((*defaults)(&session.Defaults), session.Conn) != nil {
		conn.Close()
	}
	session.Conn.Close()
	return (*outcome)(session.Finish(<-attempts)).fit(), nil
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
