package outer

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/command/terminal"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/outer/internal/report/reportfile"
	"github.com/airlock/airlock/outer/internal/sandbox"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/outer/internal/trust"
	"github.com/airlock/airlock/shared/fault"
)

// run takes a Cmd from its policy to its Result.
type run struct {
	began   time.Time
	cmd     *Cmd
	caller  caller.Caller
	file    *reportfile.File
	job     *job.Job
	said    []string // notices, which a second attempt does not repeat
	refused error    // why there is no job

	noticing sync.Mutex
	waiting  sync.Once
	result   *report.Report
	failure  error // in copying a stream or writing the report
}

// start starts the command, and looks again if the host changes while its own sandbox starts.
func (r *run) start(c *Cmd) error {
	r.cmd, r.caller = c, caller.Current()
	for attempt := 1; ; attempt++ {
		err := r.startOnce()
		if c.sandbox != nil || !sandbox.ShouldRetry(attempt, err) {
			return err
		}
		if r.job != nil {
			_, _ = r.job.Wait() // It never began, so there is nothing to report.
			r.job = nil
		}
	}
}

func (r *run) startOnce() (err error) {
	c := r.cmd
	spec := job.Spec{Caller: r.caller, Argv: c.Args, Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr}
	var ticket *job.Session
	if c.sandbox == nil {
		ticket, r.refused = r.inOwnSandbox(&spec)
	} else {
		ticket, r.refused = r.inSandbox(c.sandbox.keeper, &spec)
	}
	if r.refused != nil {
		return r.refused
	}
	r.job, err = job.Start(c.ctx, ticket, spec)
	return err
}

func (r *run) inOwnSandbox(command *job.Spec) (*job.Session, error) {
	c, p := r.cmd, r.cmd.ownPolicy()
	command.KeepFDs = p.KeepFDs
	unpassable := command.Check() // Before anything is opened that could take a kept number.
	scope, err := survey.Resolve(r.caller, p)
	if err = cmp.Or(r.openReport(scope.Trust), unpassable, err, c.ctx.Err()); err != nil {
		scope.Pins.Close()
		return nil, err
	}
	var spec *sandbox.Spec
	err = job.Prepare(c.ctx, p.Timeout, func(ctx context.Context) (err error) {
		spec, err = sandbox.Prepare(ctx, scope, sandbox.Options{Argv: c.Args, Report: r.file.Path(), Notice: r.notice})
		return err
	})
	if err != nil {
		if spec != nil {
			spec.Close()
		}
		return nil, err
	}
	for _, line := range spec.Survey.Notices {
		if !slices.Contains(r.said, line) {
			r.said = append(r.said, line)
			r.notice(line)
		}
	}
	own, err := spec.Launch(c.ctx)
	if err != nil {
		return nil, err
	}
	return own.Admit(c.ctx, job.Request{Argv: c.Args})
}

func (r *run) inSandbox(k keeper, command *job.Spec) (*job.Session, error) {
	c, p := r.cmd, r.cmd.ownPolicy()
	command.Env, command.Timeout, command.KeepFDs = p.Env, p.Timeout, p.KeepFDs
	unpassable := command.Check()
	if err := cmp.Or(r.openReport(trust.Model{Caller: r.caller, WritableRoots: k.Roots()}), p.Validate(), unpassable, c.ctx.Err()); err != nil {
		return nil, err
	}
	if file, ok := c.Notices.(*os.File); ok && terminal.Is(int(file.Fd())) {
		defer time.AfterFunc(time.Second, func() { r.notice("waiting for the sandbox to prepare the private caches") }).Stop()
	}
	return k.Admit(c.ctx, job.Request{Chdir: c.Dir, Argv: c.Args, Timeout: p.Timeout})
}

func (r *run) openReport(model trust.Model) (err error) {
	if r.file == nil {
		r.file, err = reportfile.Open(r.cmd.ReportFile, model)
	}
	return err
}

func (r *run) notice(line string) {
	r.noticing.Lock()
	defer r.noticing.Unlock()
	if w := r.cmd.Notices; w != nil {
		fault.Say(w, line)
		terminal.EndLine(w)
	}
}

func (r *run) signal(sig os.Signal) error {
	number, ok := sig.(syscall.Signal)
	if r.job == nil || !ok {
		return os.ErrProcessDone
	}
	return r.job.Signal(number)
}

func (r *run) wait() (*report.Report, error) {
	r.waiting.Do(func() {
		if r.job == nil {
			r.result = refusal(r.refused)
			if errors.Is(r.refused, job.TimedOut) {
				r.result.TimeOut()
			}
			r.result.PolicySources = r.cmd.policy.SourceNames()
		} else {
			var verdict *job.Outcome
			verdict, r.failure = r.job.Wait()
			r.result = verdict.Report
			for _, line := range verdict.Notices {
				r.notice(line)
			}
		}
		r.result.DurationMS = time.Since(r.began).Milliseconds()
		if err := r.file.Write(r.result); err != nil {
			r.failure = errors.Join(r.failure, err)
		}
	})
	return r.result, r.failure
}

func dryRun(c *Cmd, w io.Writer) error {
	if c.sandbox != nil {
		text, err := c.sandbox.keeper.DryRun(job.Request{Chdir: c.Dir, Argv: c.Args})
		if err == nil {
			_, err = io.WriteString(w, text)
		}
		return err
	}
	spec, err := prepare(c.ctx, c.ownPolicy(), sandbox.Options{DryRun: true})
	if err != nil {
		return err
	}
	defer spec.Close()
	return spec.Describe(w, c.Args)
}
