package outer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/airlock/airlock/outer/internal/agent"
	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/command/job"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/sandbox"
	"github.com/airlock/airlock/outer/internal/sandbox/named"
	"github.com/airlock/airlock/outer/internal/state"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/outer/internal/trust"
	"github.com/airlock/airlock/shared/fault"
)

// agentRun is an agent's named sandbox, and its folder.
type agentRun struct {
	preset  *agent.Preset
	policy  policy.Policy
	argv    []string
	trust   trust.Model
	options sandbox.Options

	folder  *agent.Folder // nil if the preset has none
	absent  agent.Absent
	local   local
	syncing sync.WaitGroup
}

// planAgent applies the preset of c, and changes nothing. Even with an error, its result says what is granted.
func planAgent(c *Cmd, from caller.Caller) (*agentRun, error) {
	a := &agentRun{preset: c.agent, options: sandbox.Options{StayUp: true, StandInSeed: c.agent.Name, Defaults: agentLimits()}}
	var invalid error
	a.policy, a.argv, invalid = a.preset.Apply(c.ownPolicy(), from.Env, c.Args[1:])
	scope, err := survey.Resolve(from, a.policy)
	defer func() { scope.Pins.Close() }()
	a.trust, a.policy.IdleTimeout = scope.Trust, 0
	workspace := cmp.Or(a.trust.Workspace, from.Dir)
	a.options.Quiet = a.preset.QuietTargets(from.Env, workspace)
	if err = cmp.Or(invalid, err); err != nil || a.preset.Folder == "" {
		return a, err
	}
	hides, err := callerHides(cmp.Or(c.ctx, context.Background()), scope)
	if err != nil {
		return a, err
	}
	about := agent.Sandbox{Trust: a.trust, Workspace: workspace, Strict: a.policy.Profile == policy.ProfileStrict, Draft: a.policy.Draft != "", Hides: hides}
	if a.folder, err = a.preset.Find(about); err != nil {
		return a, err
	}
	a.options.Agent = &survey.Agent{Folder: a.folder.Path, Covers: a.folder.OnHost, Stores: a.folder.Stores()}
	if a.preset.MovedBy != "" {
		a.options.Agent.Covers = ""
		a.policy.Env = append(a.policy.Env, a.preset.MovedBy+"="+survey.AgentPath)
	}
	return a, nil
}

// callerHides returns a function that tells what --hide covers. Only a survey knows that of globs.
func callerHides(ctx context.Context, scope *survey.Scope) (func(canonical string) bool, error) {
	if len(scope.Policy().Hide) == 0 {
		return func(string) bool { return false }, nil
	}
	dir, err := state.Find(scope.Trust.Caller, false)
	if err != nil {
		return nil, err
	}
	surveyed, err := survey.Take(ctx, scope, survey.Options{State: dir, NoCaches: true, Delegate: true})
	return surveyed.CallerHides, err
}

// startAgent starts the agent's sandbox, fills its folder, and starts the agent. endAgent must follow.
func (r *run) startAgent() error {
	c := r.cmd
	a, err := planAgent(c, r.caller)
	command := r.command(a.policy.KeepFDs)
	command.Argv = a.argv
	invalid := command.Check() // Before anything is opened that could take a kept number.
	if err = cmp.Or(r.openReport(a.trust), err, invalid, c.ctx.Err()); err != nil {
		return err
	}
	if a.policy.Undoable {
		r.undoable = freshDraft("undoable")
		a.policy.Draft, a.policy.Undoable = r.undoable, false
	}
	a.policy.KeepFDs, a.options.Report, a.options.Progress = nil, r.file.Path(), r.progress
	if a.folder != nil {
		if err := a.folder.Open(); err != nil {
			return err
		}
	}
	if r.agent = a; r.undoable != "" {
		r.workspace = a.trust.Workspace
	}
	if err := a.launch(c.ctx, r.caller); err != nil {
		return err
	}
	r.noticeOnce(a.local.Notices())
	if a.trust.Writable(a.trust.Workspace) && a.policy.Draft == "" { // A draft withholds them itself.
		a.absent = agent.FindAbsent(a.trust.Workspace, a.trust.WritableRoots)
	}
	a.fillFolder(c.ctx)
	session, err := a.local.NewSession(c.ctx, job.Request{Argv: a.argv, NoChanges: c.SkipChanges || r.undoable != ""})
	if err != nil {
		return err
	}
	return r.begin(session, command, a.policy)
}

// launch starts the sandbox under the first name that is free: claude, claude-2 and so on.
func (a *agentRun) launch(ctx context.Context, c caller.Caller) (err error) {
	for n, name := 2, a.preset.Name; ; n, name = n+1, a.preset.Name+"-"+strconv.Itoa(n) {
		a.local.Sandbox, a.local.server, err = named.Serve(c, name, func() (*sandbox.Sandbox, error) { return launch(ctx, c, a.policy, a.options) })
		if !errors.Is(err, fault.NameTaken) {
			return err
		}
	}
}

func (a *agentRun) fillFolder(ctx context.Context) {
	if a.folder == nil {
		return
	}
	a.folder.Note(a.absent)
	a.folder.Fill(agentView{ctx, a.local})
	if port := a.preset.LoginPort; port != 0 && len(a.folder.Readable()) == 0 && len(a.policy.Secrets) == 0 {
		// The browser of a first login comes back to it. If it is taken, the agent has other ways.
		_ = a.local.Allow(policy.Policy{Publish: []PortMap{{Host: port, Inside: port}}})
	}
	a.syncing.Go(func() { a.folder.KeepLogins(a.local.Closed()) })
}

// agentView is an agent.View.
type agentView struct {
	ctx context.Context
	local
}

func (v agentView) Read(name string) ([]byte, error) {
	text := bytes.NewBuffer([]byte{})
	err := (&Files{Anywhere: true, sandbox: &Sandbox{backend: v.local}}).ReadRange(v.ctx, name, 0, agent.MaxFile, text)
	return text.Bytes(), err
}

// endAgent stops what the agent has left running, saves its login, and completes the report.
func (r *run) endAgent() {
	a := r.agent
	var warnings []string
	if a.local.Sandbox != nil {
		_ = a.local.Stop() // It cannot fail.
		if r.undoable != "" {
			r.direct = a.local.Direct() // Only now, since there may have been grants.
		}
		warnings = append(a.local.Unreported(), a.absent.Withhold()...)
		a.local.server.Forget()
	}
	if a.syncing.Wait(); a.folder != nil {
		notices, more := a.folder.Close()
		r.noticeOnce(notices)
		r.result.Warnings, warnings = append(r.result.Warnings, notices...), append(warnings, more...)
		for _, file := range a.folder.Readable() {
			r.result.Warnings = append(r.result.Warnings, fmt.Sprintf("%s and its commands could read the login in %s", a.preset.Name, file))
		}
	}
	for _, warning := range warnings {
		r.result.Warnings = append(r.result.Warnings, warning)
		r.notice("warning: " + warning)
	}
}

// dryRunAgent shows the preset, and then the plan.
func dryRunAgent(c *Cmd) (string, error) {
	a, err := planAgent(c, caller.Current())
	if err != nil {
		return "", err
	}
	var text string
	for line := range strings.Lines(a.preset.Text) {
		text += fault.Printable(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "  ")) + "\n"
	}
	plan, err := describe(c, a.policy, a.options, a.argv)
	return text + "\n" + plan, err
}
