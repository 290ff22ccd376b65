package outer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/airlock/airlock/outer/internal/agent"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/shared/fault"
)

// Cmd is a command to run in a sandbox. It can be run once.
type Cmd struct {
	// Args holds the program, which is looked up on the sandbox's PATH, and its arguments.
	Args []string
	// Dir, Env and Timeout are --chdir, --env and --timeout for this command alone.
	Dir     string
	Env     []string
	Timeout time.Duration
	// KeepFDs are more descriptors of this process to pass on, under their own numbers.
	KeepFDs []int

	// The streams are as in os/exec: nil is /dev/null, and a file is passed as
	// it is. If one is a terminal, the command gets a pseudo-terminal, relayed,
	// which follows its size.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Terminal, if set, gives the command a terminal of that size as all three streams,
	// with no real one behind it. Stdin is typed there, and its end is Ctrl-D. Stdout
	// gets what is shown. Nothing that the command does stops or signals this process.
	Terminal *TerminalSize
	// DropUnread treats Stdout and Stderr as files are treated: soon after a timeout, the
	// context's end or a fatal signal, Wait returns even if a call of Write is still blocked.
	DropUnread bool

	// Notices, if set, gets Airlock's own lines for a person, such as denials.
	Notices io.Writer
	// ReportFile, if set, gets the Result as JSON, and is read-only inside.
	ReportFile string
	// SkipChanges leaves [Result.Changes] nil under a draft. Filling it in takes a look at all that the draft holds.
	SkipChanges bool
	// Progress, if set, follows the apply of an undoable command, as [Workspace.Progress] does.
	Progress func(task string, done, total int)

	ctx     context.Context
	policy  policy.Policy // for a sandbox of the command's own, unless
	sandbox *Sandbox      // it runs in this one
	agent   *agent.Preset // nil unless it is an agent's
	run     *run
	// onlyReads marks a file command that can change nothing.
	onlyReads bool
}

// TerminalSize is the size of a terminal, in characters.
type TerminalSize struct{ Rows, Cols uint16 }

// Command returns a Cmd that runs in a sandbox of its own, which ends with it.
// When ctx is done, everything inside gets TERM, and KILL two seconds later.
func Command(ctx context.Context, p Policy, program string, args ...string) *Cmd {
	return &Cmd{Args: append([]string{program}, args...), ctx: ctx, policy: policy.Policy(p)}
}

// Run starts the command and waits for it. The Result is never nil.
func (c *Cmd) Run() (*Result, error) {
	if err := c.Start(); errors.Is(err, errStarted) {
		return (*Result)(refusal(err)), err
	}
	return c.Wait()
}

// Output runs the command and returns its standard output.
func (c *Cmd) Output() ([]byte, error) {
	var out bytes.Buffer
	c.Stdout = &out
	_, err := c.Run()
	return out.Bytes(), err
}

// CombinedOutput runs the command and returns its standard output and error.
func (c *Cmd) CombinedOutput() ([]byte, error) {
	var out bytes.Buffer
	c.Stdout, c.Stderr = &out, &out
	_, err := c.Run()
	return out.Bytes(), err
}

var (
	errStarted    = errors.New("outer: the command has already been started")
	errNotStarted = errors.New("outer: the command has not been started")
	errNoTerminal = errors.New("outer: the command was started without a Terminal")
)

// Start returns once the command is running. If it fails, nothing is left to
// release, and Wait returns the Result of the refusal.
func (c *Cmd) Start() error {
	if c.run != nil {
		return errStarted
	}
	c.ctx, c.run = cmp.Or(c.ctx, context.Background()), &run{began: time.Now()}
	if c.run.start(c) == nil {
		return nil
	}
	_, err := c.Wait()
	return err
}

// Signal sends sig to a started command. INT, QUIT, STOP and CONT go to its whole
// process group, as from a terminal. TSTP suspends this process with it; STOP does not.
//
// This package installs and changes no signal handler. So a process that
// catches TSTP is suspended with STOP, and one that ignores it is not suspended.
func (c *Cmd) Signal(sig os.Signal) error {
	if c.run == nil {
		return errNotStarted
	}
	return c.run.signal(sig)
}

// Resize changes the size of a started command's Terminal.
func (c *Cmd) Resize(size TerminalSize) error {
	switch {
	case c.run == nil:
		return errNotStarted
	case c.Terminal == nil:
		return errNoTerminal
	default:
		return c.run.resize(size)
	}
}

// Wait waits for the command to end and for its output. The Result is never nil.
// If the context ended the command, the error is the context's.
func (c *Cmd) Wait() (*Result, error) {
	if c.run == nil {
		return (*Result)(refusal(errNotStarted)), errNotStarted
	}
	ended, err := c.run.wait()
	result := (*Result)(ended)
	switch {
	case result.ExitCode != 0 && c.ctx.Err() != nil:
		return result, c.ctx.Err()
	case result.Error != nil:
		return result, result.Error
	case result.ExitCode != 0:
		return result, &ExitError{result}
	default:
		return result, err
	}
}

// DryRun writes the plan and the bubblewrap command line that Run would use.
// For a command of a Sandbox, they are that sandbox's. It changes nothing.
func (c *Cmd) DryRun(w io.Writer) error {
	text, err := dryRun(c)
	if err == nil {
		_, err = io.WriteString(w, text)
	}
	return typed(err)
}

// ownPolicy is the policy of a sandbox made for this command.
func (c *Cmd) ownPolicy() policy.Policy {
	p := c.policy
	p.Chdir, p.Timeout = cmp.Or(c.Dir, p.Chdir), cmp.Or(c.Timeout, p.Timeout)
	p.Env = append(slices.Clip(p.Env), c.Env...)
	p.KeepFDs = append(slices.Clip(p.KeepFDs), c.KeepFDs...)
	return p
}

// Fail records err as the reason why the command did not run to its end.
func (r *Result) Fail(err error) { (*report.Report)(r).Fail(err) }

// ExitError is a command that ran and did not exit with 0.
type ExitError struct{ *Result }

func (e *ExitError) Error() string {
	if e.Status == StatusTimedOut {
		return "the command timed out"
	}
	return fmt.Sprintf("exit status %d", e.ExitCode)
}

// typed makes err an *Error, unless it is nil or a context's.
func typed(err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return fault.From(err)
}

func refusal(err error) *report.Report {
	r := report.New()
	r.Fail(err)
	return r
}
