//go:build linux

package named

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
)

// Client reaches a sandbox that another process serves. It holds nothing open.
type Client struct {
	files
	unreported atomic.Pointer[[]string]
}

// NewClient returns a client for name, whether or not that is running.
func NewClient(c caller.Caller, name string) (*Client, error) {
	f, err := filesOf(c, name, false)
	return &Client{files: f}, err
}

// ask connects and sends a request.
func (c *Client) ask(request control.Message) (*control.Conn, error) {
	namespace, err := openPIDNamespace()
	if err != nil {
		return nil, err
	}
	defer control.CloseFDs(namespace)
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the sandbox %s: %w", c.name, err)
	}
	err = c.withSocket(func(address *unix.SockaddrUnix) error { return unix.Connect(fd, address) })
	if err != nil || !sameUser(fd) {
		control.CloseFDs(fd)
		return nil, c.dead()
	}
	conn, err := control.New(fd)
	if err != nil {
		return nil, err
	}
	// If the server has hung up, its reason is still there to be read.
	_ = conn.Send(&control.Hello{Version: control.Version}, namespace)
	if err := conn.Send(request); errors.Is(err, fault.LimitExceeded) {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// dead says why the sandbox does not answer.
func (c *Client) dead() error {
	switch r, _, err := c.read(); {
	case err != nil:
		return fault.New(fault.SandboxDead, "there is no sandbox named %s", c.name).WithHint("start it with `airlock start %s`; `airlock list` shows the others", c.name)
	case r.Failure != nil:
		r.Failure.Message = "the sandbox " + c.name + " is dead: " + r.Failure.Message
		return r.Failure.WithHint("%s", c.restartHint(r))
	default:
		return fault.New(fault.SandboxDead, "the sandbox %s is dead", c.name).WithHint("%s", c.restartHint(r))
	}
}

func (c *Client) orDead(err error) error {
	if _, refused := errors.AsType[*fault.Error](err); err == nil || refused {
		return c.withRestartHint(err)
	}
	return c.dead()
}

// withRestartHint replaces the hint of an error after which the sandbox is dead.
func (c *Client) withRestartHint(err error) error {
	if !errors.Is(err, fault.ProtectionLost) {
		return err
	}
	r, _, unread := c.read()
	if unread != nil {
		return err
	}
	return fault.From(err).WithHint("%s", c.restartHint(r))
}

func (c *Client) call(request, answer control.Message) error {
	conn, err := c.ask(request)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Expect(answer)
	return c.orDead(err)
}

// DryRun asks the server to describe its sandbox.
func (c *Client) DryRun(request job.Request) (string, error) {
	var answer description
	err := c.call((*dryRun)(&request), &answer)
	return answer.Text, err
}

// NewSession asks the server for a connection on which to run a command.
func (c *Client) NewSession(ctx context.Context, request job.Request) (*job.Session, error) {
	conn, err := c.ask((*sessionRequest)(&request))
	if err != nil {
		return nil, err
	}
	session := &job.Session{
		CheckGuards: func() {}, // The server checks the guards.
		Finish:      func(attempts []control.Attempt) *job.Outcome { return c.finish(conn, attempts) },
	}
	stop := context.AfterFunc(ctx, conn.Close) // The server then stops preparing.
	fd, err := conn.ExpectFD((*defaults)(&session.Defaults))
	if !stop() {
		if err == nil {
			control.CloseFDs(fd)
		}
		return nil, ctx.Err()
	}
	if err == nil {
		session.Conn, err = control.New(fd)
	}
	if err != nil {
		conn.Close()
		return nil, c.orDead(err)
	}
	return session, nil
}

func (c *Client) finish(conn *control.Conn, attempts []control.Attempt) *job.Outcome {
	defer conn.Close()
	for _, attempt := range attempts {
		_ = conn.Send(&attempt) // If the server is gone, Expect says so.
	}
	_ = conn.Send(&done{})
	out := &job.Outcome{}
	if _, err := conn.Expect((*outcome)(out)); err != nil {
		out = &job.Outcome{Report: report.New()}
		out.Report.Fail(c.orDead(err))
	} else if out.Report.Error != nil {
		out.Report.Fail(c.withRestartHint(out.Report.Error))
	}
	return out
}

// Allow adds the hosts and ports of p.
func (c *Client) Allow(p policy.Policy) error {
	text, err := p.Marshal()
	if err != nil {
		return err
	}
	return c.call(&allow{string(text)}, &done{})
}

// Grant adds the Write and Read paths of p.
func (c *Client) Grant(p policy.Policy) (notices []string, _ error) {
	var answer granted
	err := c.call(&grant{p.Write, p.Read}, &answer)
	return answer.Notices, err
}

// Stop ends the sandbox, or forgets it if it is dead.
func (c *Client) Stop() error {
	err := c.call(&stop{}, &done{})
	last, _, _ := c.read() // It is gone, unless it has something to say.
	if !c.removeIfDead() {
		return err
	}
	if last.Failure != nil && last.Failure.Code == fault.ProtectionLost {
		last.Warnings = append(last.Warnings, last.Failure.Message)
	}
	c.unreported.Store(&last.Warnings)
	return nil
}

// Unreported returns what Stop has found: the last warnings, and a lost protection.
func (c *Client) Unreported() []string {
	if found := c.unreported.Load(); found != nil {
		return *found
	}
	return nil
}

// Wait always fails.
func (*Client) Wait() error {
	return errors.New("only the process that started a sandbox can wait for it")
}

// Roots lists where the sandbox can write.
func (c *Client) Roots() (roots []string) {
	r, _, err := c.read()
	if err != nil {
		return nil // It is gone, and no command will run in it.
	}
	for _, root := range r.Roots {
		roots = append(roots, string(root))
	}
	return roots
}
