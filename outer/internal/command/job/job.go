//go:build linux

package job

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer/internal/command/terminal"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/shared/control"
	"github.com/airlock/airlock/shared/fault"
	"github.com/airlock/airlock/shared/sigaction"
)

// overdue is how long past its time PID 1 may take to end a command.
const overdue = 2*control.Grace + time.Second

// startLimit is how long PID 1 may take to start one.
const startLimit = time.Minute

// Spec is a command. Its environment, folder and timeout are its Session's.
type Spec struct {
	Argv           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	KeepFDs        []int
	// Terminal, if set, asks for a headless terminal as the standard streams.
	Terminal *Size
	// DropUnread lets Wait leave a blocked Write behind, as it does for a file.
	DropUnread bool
}

// Job is a command that has been sent to a sandbox.
type Job struct {
	session  *Session
	signals  terminal.Signals
	streams  streams
	attempts []control.Attempt
	exited   control.Exited
	failure  error
	done     chan struct{}

	started   bool            // or may have
	expired   context.Context // done at the timeout, or with the caller's context
	release   func()          // of expired
	signalled chan struct{}   // a signal that asks for the end has been passed on
}

// Check refuses a command that no sandbox could run.
func (s Spec) Check() error {
	switch hasNUL := func(text string) bool { return strings.Contains(text, "\x00") }; {
	case len(s.Argv) == 0:
		return fault.New(fault.PolicyInvalid, "there is no command to run").WithHint("put it after --, or give -c SCRIPT")
	case slices.ContainsFunc(s.Argv, hasNUL):
		return fault.New(fault.PolicyInvalid, "an argument of the command has a NUL byte").WithHint("pass binary data on standard input")
	}
	for _, fd := range s.KeepFDs {
		if _, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err != nil {
			return unpassable(fd, "it is not open")
		}
	}
	return nil
}

// Hooks are for a program that catches signals on a command's behalf, as the CLI does.
type Hooks struct {
	// BeforeChanges is called before a start does anything on the host that its end has to undo.
	BeforeChanges func()
	// BeforeSpawn is called before the command is handed to a sandbox. Until then it cannot have begun.
	BeforeSpawn func()
	Signals     terminal.Signals
}

type hooksKey struct{}

// WithHooks returns a context under which Start uses the hooks.
func WithHooks(ctx context.Context, hooks Hooks) context.Context {
	return context.WithValue(ctx, hooksKey{}, hooks)
}

// BeforeChanges calls that hook, if ctx has one.
func BeforeChanges(ctx context.Context) {
	if hooks, _ := ctx.Value(hooksKey{}).(Hooks); hooks.BeforeChanges != nil {
		hooks.BeforeChanges()
	}
}

// Start starts the command. Wait must be called even if that fails.
func Start(ctx context.Context, session *Session, spec Spec) (*Job, error) {
	j := &Job{session: session, done: make(chan struct{}), expired: ctx, release: func() {}, signalled: make(chan struct{}, 1)}
	hooks, _ := ctx.Value(hooksKey{}).(Hooks)
	j.signals = hooks.Signals
	if hooks.BeforeSpawn != nil {
		hooks.BeforeSpawn()
	}
	if j.failure = j.spawn(ctx, spec); j.failure != nil {
		close(j.done)
		return j, j.failure
	}
	if session.Timeout > 0 {
		j.expired, j.release = context.WithTimeoutCause(ctx, session.Timeout, TimedOut)
	}
	j.streams.startInput()
	go j.follow(ctx)
	return j, nil
}

func (j *Job) spawn(ctx context.Context, spec Spec) error {
	session := j.session
	defer func() { control.CloseFDs(j.streams.own...) }() // Or the command's pipes would never end.
	if err := j.streams.connect(spec, &session.Defaults, j.signals); err != nil {
		return err
	}
	spawn := &control.Spawn{Argv: spec.Argv, Env: session.Env, Dir: session.Dir, Targets: j.streams.targets, Timeout: session.Timeout}
	spawn.Ignored = sigaction.IgnoredNow()
	if j.streams.terminal != nil {
		spawn.Terminal = j.streams.terminal.Request()
	} else if spec.Terminal != nil {
		spawn.Terminal = headlessRequest(*spec.Terminal)
	}
	// Any other failure to send means that the sandbox has died, and AwaitReady knows why.
	if err := session.Conn.Send(spawn, j.streams.fds...); errors.Is(err, fault.LimitExceeded) {
		return err
	}
	if session.AwaitReady != nil {
		if err := session.AwaitReady(); err != nil {
			return err
		}
	}
	// In a sandbox that stays up, an earlier command can stall this one's start.
	giveUp := time.AfterFunc(startLimit, session.Conn.Close)
	defer giveUp.Stop()
	defer context.AfterFunc(ctx, func() { giveUp.Reset(overdue) })()
	master, err := session.Conn.Expect(&control.Started{})
	// Only a refusal proves that it did not begin.
	_, refused := errors.AsType[*fault.Error](err)
	if j.started = !refused; err != nil {
		return orDead(err)
	}
	switch {
	case j.streams.terminal != nil && len(master) == 1:
		j.session.CheckGuards() // From here on, the command can suspend this process.
		j.streams.attach(master[0])
	case spec.Terminal != nil && len(master) == 1:
		j.streams.attachHeadless(master[0], spec)
	default:
		control.CloseFDs(master...)
	}
	return nil
}

// follow listens to PID 1 until the command has ended.
func (j *Job) follow(ctx context.Context) {
	defer close(j.done)
	conn := j.session.Conn
	giveUpSoon := func() { conn.SetDeadline(time.Now().Add(overdue)) }
	defer context.AfterFunc(ctx, func() {
		giveUpSoon()
		_ = conn.Send(&control.Terminate{}) // If PID 1 is gone, Receive says so.
	})()
	if timeout := j.session.Timeout; timeout > 0 {
		defer time.AfterFunc(timeout, giveUpSoon).Stop()
	}

	for {
		packet, err := conn.Receive()
		control.CloseFDs(packet.FDs...)
		var stopped control.Stopped
		var attempt control.Attempt
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
			j.exited = control.Exited{Signal: unix.SIGKILL, TimedOut: ctx.Err() == nil} // Closing the session kills it.
			return
		case err != nil:
			j.failure = orDead(err)
			return
		case packet.Kind == control.KindAttempt && packet.Decode(&attempt) == nil:
			j.attempts = append(j.attempts, attempt)
		case j.streams.screen != nil && packet.Decode(&stopped) == nil:
			resume := j.streams.stopped(stopped.Signal)
			j.session.CheckGuards()
			_ = conn.Send(resume)
		case j.streams.screen != nil && packet.Kind == control.KindResume:
			j.streams.terminal.Resumed()
		case j.streams.headless != nil && packet.Decode(&stopped) == nil:
			if stopped.Signal != unix.SIGSTOP { // No shell is there to continue it, so Ctrl-Z does nothing, as under ssh.
				_ = conn.Send(&control.Resume{Foreground: true})
			}
		case j.streams.headless != nil && packet.Kind == control.KindResume:
		default:
			j.failure = packet.Decode(&j.exited)
			return
		}
	}
}

func orDead(err error) error {
	if _, refused := errors.AsType[*fault.Error](err); refused {
		return err
	}
	return fault.New(fault.SandboxDead, "the sandbox ended before the command did").WithHint("it was stopped or killed; run the command again")
}

// Signal passes sig on. What a terminal would send to a whole job goes to the
// command's process group, and the rest to the command alone.
func (j *Job) Signal(sig unix.Signal) error {
	send := func(sig unix.Signal, group bool) error {
		if j.session.Conn.Send(&control.Signal{Signal: sig, Group: group}) != nil {
			return os.ErrProcessDone
		}
		return nil
	}
	if sig == unix.SIGTERM || sig == unix.SIGINT || sig == unix.SIGHUP || sig == unix.SIGQUIT || sig == unix.SIGKILL {
		select {
		case j.signalled <- struct{}{}:
		default:
		}
	}
	switch sig {
	case unix.SIGTSTP:
		if j.streams.terminal != nil {
			return send(sig, true) // PID 1 reports its stop, and this process then stops too.
		} else if j.streams.headless != nil {
			return send(unix.SIGSTOP, true)
		}
		// Without a terminal its group is orphaned, and would ignore TSTP.
		err := send(unix.SIGSTOP, true)
		j.session.CheckGuards()
		j.signals.Stop(sig, false)
		return errors.Join(err, j.Signal(unix.SIGCONT))
	case unix.SIGCONT:
		j.session.CheckGuards()
		if j.streams.headless != nil && j.session.Conn.Send(&control.Resume{Foreground: true}) == nil {
			return nil // Its leader continues it, and only then reports another stop.
		}
		return send(sig, true)
	case unix.SIGINT, unix.SIGQUIT, unix.SIGSTOP:
		return send(sig, true)
	case unix.SIGHUP:
		return send(sig, j.streams.terminal != nil && j.streams.terminal.HungUp())
	default:
		return send(sig, false)
	}
}

// Wait waits for the command and its output. The error is from copying that.
func (j *Job) Wait() (*Outcome, error) {
	<-j.done
	defer j.release()
	giveUp, stop := j.outputDeadline()
	defer stop()
	leftover, copyErr := j.streams.finish(giveUp, j.failure != nil || j.exited.TimedOut || j.exited.Signal != 0)
	if errors.Is(copyErr, errUnread) && context.Cause(j.expired) == error(TimedOut) {
		j.exited.TimedOut = true // On the host, the command itself would still be writing.
	}
	if j.session.StayUp && len(leftover) > 0 {
		_ = j.session.Conn.Send(&control.Drain{}, leftover...) // If PID 1 is gone, so are the writers.
	}
	control.CloseFDs(leftover...)
	j.session.Conn.Close()

	outcome := j.session.Finish(j.attempts)
	outcome.Report.Started = j.started
	switch r := outcome.Report; {
	case r.Error != nil: // The sandbox knows best why it ended.
	case j.failure != nil:
		r.Fail(j.failure)
	case j.exited.TimedOut:
		r.TimeOut()
	case j.exited.Signal != 0:
		r.Status, r.ExitCode, r.Signal = report.Signaled, j.exited.Status(), int(j.exited.Signal)
	default:
		r.ExitCode = j.exited.Status()
	}
	if j.streams.screen != nil && j.exited.Signal == unix.SIGINT {
		j.streams.terminal.Interrupted()
	}
	return outcome, copyErr
}

// lastOutput is how long a reader has for the rest of the output, once the
// caller wants the command to end.
const lastOutput = 500 * time.Millisecond

// outputDeadline returns a channel that is closed when output that nobody reads
// is to be dropped: after the timeout, the context's end or a fatal signal.
func (j *Job) outputDeadline() (giveUp <-chan struct{}, stop func()) {
	if j.exited.Signal == 0 {
		select {
		case <-j.signalled: // The command outlived it.
		default:
		}
	}
	deadline, cancel := context.WithCancel(context.Background())
	go func() {
		select {
		case <-j.expired.Done():
		case <-j.signalled:
		case <-deadline.Done():
			return
		}
		time.AfterFunc(lastOutput, cancel)
	}()
	return deadline.Done(), cancel
}
