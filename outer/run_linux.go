package outer

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/caller/environ"
	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/command/terminal"
	"github.com/airlock/airlock/outer/internal/network/secret"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/outer/internal/report/reportfile"
	"github.com/airlock/airlock/outer/internal/sandbox"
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
	agent   *agentRun
	said    []string // notices, which a second attempt does not repeat
	refused error    // why the command did not start

	// These are for --undoable: its draft, where that is, and the grants that it does not cover.
	undoable, workspace string
	direct              []string

	noticing sync.Mutex
	waiting  sync.Once
	result   *report.Report
	failure  error // in copying a stream or writing the report
}

func (r *run) start(c *Cmd) error {
	r.cmd, r.caller = c, caller.Current()
	if c.sandbox != nil {
		r.refused = r.startIn(c.sandbox.backend)
	} else if c.agent != nil {
		r.refused = r.startAgent()
	} else {
		if c.policy.Undoable && c.policy.Draft == "" {
			r.undoable = freshDraft("undoable")
		}
		r.refused = sandbox.Retry(sandbox.Options{Argv: c.Args, Notice: r.notice, Progress: r.progress}, r.startAlone)
	}
	return r.refused
}

// startAlone starts the command in a sandbox of its own. These are all the
// steps of a run but the last: wait collects the end, which closes the sandbox.
func (r *run) startAlone(options sandbox.Options) error {
	if r.job != nil { // An earlier attempt, which never began. Waiting closes its sandbox.
		_, _ = r.job.Wait()
		r.job = nil
	}
	c, p := r.cmd, r.cmd.ownPolicy()
	command := r.command(p.KeepFDs)
	invalid := command.Check() // Before anything is opened that could take a kept number.
	if c.onlyReads && p.Draft != "" {
		invalid = cmp.Or(invalid, checkDraft(p))
	} else if r.undoable != "" {
		p.Draft, p.Undoable = r.undoable, false
	}

	if p.Draft != "" || c.ReportFile != "" { // These are opened before the survey.
		job.BeforeChanges(c.ctx)
	}

	// Open what the policy grants, and the report, which even a refusal goes into.
	scope, err := resolve(c.ctx, r.caller, p, false)
	if err = cmp.Or(r.openReport(scope.Trust), invalid, err, c.ctx.Err()); err != nil {
		scope.Pins.Close()
		return err
	}
	// Survey the host, plan the mounts, and assemble bubblewrap's arguments. It is most often started meanwhile.
	options.Report = r.file.Path()
	spec, err := sandbox.Prepare(c.ctx, scope, options)
	if err != nil {
		return err
	}
	if r.noticeOnce(spec.Survey.Notices); r.undoable != "" {
		r.workspace, r.direct = spec.Survey.Workspace, spec.Survey.Drafted.Direct
	}
	// Prepare the host, and have bubblewrap and the mounter build the sandbox around the inner stage.
	job.BeforeChanges(c.ctx)
	launched, err := sandbox.Launch(c.ctx, spec)
	if err != nil {
		return err
	}
	// Connect to PID 1.
	session, err := launched.NewSession(c.ctx, job.Request{Argv: c.Args, NoChanges: c.SkipChanges || r.undoable != ""})
	if err != nil {
		return err
	}
	// Send the command, wait until the sandbox is verified and confined, and let the command begin.
	return r.begin(session, command, p)
}

// begin starts the command, with no secret's value in its arguments or its variables.
func (r *run) begin(session *job.Session, command job.Spec, p policy.Policy) (err error) {
	if standIns := session.StandIns; len(standIns) > 0 {
		known := r.caller.Env.Grant(r.caller.Env, p.Env)
		command.Argv = secret.Conceal(command.Argv, standIns, known)
		session.Env = environ.List(secret.Conceal(session.Env, standIns, known)).With(standIns...)
	}
	r.job, err = job.Start(r.cmd.ctx, session, command)
	return err
}

// startIn starts the command in a sandbox that is already up.
func (r *run) startIn(b backend) error {
	c, p := r.cmd, r.cmd.ownPolicy()
	command := r.command(p.KeepFDs)
	invalid := command.Check()
	model := trust.Model{Caller: r.caller}
	if c.ReportFile != "" { // Asking takes a round trip.
		model.WritableRoots = b.Roots()
	}
	if err := cmp.Or(r.openReport(model), p.Validate(), invalid, c.ctx.Err()); err != nil {
		return err
	}
	slow := time.AfterFunc(time.Second, func() { r.progress("waiting for the sandbox to prepare the private caches") })
	session, err := b.NewSession(c.ctx, job.Request{Chdir: c.Dir, Argv: c.Args, Timeout: p.Timeout, NoChanges: c.SkipChanges})
	slow.Stop()
	if err != nil {
		return err
	}
	session.Timeout = cmp.Or(p.Timeout, session.Timeout)
	if len(p.Env) > 0 {
		session.Env = environ.List(session.Env).Grant(r.caller.Env, p.Env)
	}
	return r.begin(session, command, p)
}

func (r *run) command(keepFDs []int) job.Spec {
	c := r.cmd
	return job.Spec{
		Argv: c.Args, Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr, KeepFDs: keepFDs,
		Terminal: (*job.Size)(c.Terminal), DropUnread: c.DropUnread,
	}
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

func (r *run) noticeOnce(lines []string) {
	for _, line := range lines {
		if !slices.Contains(r.said, line) {
			r.said = append(r.said, line)
			r.notice(line)
		}
	}
}

// progress is a notice that only a person at a terminal wants.
func (r *run) progress(line string) {
	if file, ok := r.cmd.Notices.(*os.File); ok && terminal.Is(int(file.Fd())) {
		r.notice(line)
	}
}

func (r *run) signal(sig os.Signal) error {
	number, ok := sig.(syscall.Signal)
	if r.job == nil || !ok {
		return os.ErrProcessDone
	}
	return r.job.Signal(number)
}

func (r *run) resize(size TerminalSize) error {
	if r.job == nil {
		return os.ErrProcessDone
	}
	return r.job.Resize(job.Size(size))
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
			var outcome *job.Outcome
			outcome, r.failure = r.job.Wait()
			r.result = outcome.Report
			for _, line := range outcome.Notices {
				r.notice(line)
			}
		}
		if r.agent != nil {
			r.endAgent()
		}
		if r.workspace != "" {
			r.applyUndoable()
		}
		r.result.DurationMS = time.Since(r.began).Milliseconds()
		if err := r.file.Write(r.result); err != nil {
			r.failure = errors.Join(r.failure, err)
		}
	})
	return r.result, r.failure
}

func dryRun(c *Cmd) (string, error) {
	if c.sandbox != nil {
		return c.sandbox.backend.DryRun(job.Request{Chdir: c.Dir, Argv: c.Args})
	}
	if c.agent != nil {
		return dryRunAgent(c)
	}
	return describe(c, c.ownPolicy(), sandbox.Options{}, c.Args)
}

func describe(c *Cmd, p policy.Policy, options sandbox.Options, argv []string) (string, error) {
	if options.DryRun = true; p.Undoable && p.Draft == "" {
		p.Draft, p.Undoable = freshDraft("undoable"), false
	}
	spec, err := prepare(cmp.Or(c.ctx, context.Background()), caller.Current(), p, options)
	if err != nil {
		return "", err
	}
	defer spec.Close()
	return spec.DryRun(argv), nil
}

// runAndAmend runs c. If judge finds a failure in the Result, that stands in
// for the command's own end, in the report too.
func runAndAmend(c *Cmd, judge func(*Result) error) error {
	if err := c.Start(); err != nil {
		return err
	}
	file := c.run.file
	c.run.file = nil // Or Wait would write it too soon.
	result, err := c.Wait()
	if failure := judge(result); failure != nil && (err == nil || c.ctx.Err() == nil) {
		result.Fail(failure)
		err = failure
	}
	return cmp.Or(err, typed(file.Write((*report.Report)(result))))
}
