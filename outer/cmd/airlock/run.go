//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/sys/unix"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/outer/internal/caller"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/outer/internal/report/reportfile"
	"github.com/airlock/airlock/outer/internal/survey"
	"github.com/airlock/airlock/shared/fault"
)

func runCommand(in *invocation) (int, error) {
	ctx, signals := forwardSignalsSoon()
	err := in.parse(0)
	if errors.Is(err, pflag.ErrHelp) {
		return 0, err
	}
	p, policyErr := in.policy()
	argv, argvErr := in.argv(in.operands)
	if err = cmp.Or(err, policyErr, argvErr); err != nil {
		return 0, in.reportRefusal(p, err)
	}
	cmd := outer.Command(ctx, p, argv[0], argv[1:]...)
	if in.enabled("dry-run") {
		return 0, cmd.DryRun(os.Stdout)
	}
	return in.runToEnd(cmd, signals)
}

func execCommand(in *invocation) (int, error) {
	ctx, signals := forwardSignalsSoon()
	err := in.parse(1)
	if errors.Is(err, pflag.ErrHelp) {
		return 0, err
	}
	if err == nil && len(in.operands) == 0 {
		err = in.usage("exec needs the name of a sandbox")
	}
	p, policyErr := in.flagsAlone()
	if err = cmp.Or(err, policyErr); err != nil {
		return 0, in.reportRefusal(p, err)
	}
	sandbox, err := outer.Attach(in.operands[0])
	argv, argvErr := in.argv(in.operands[1:])
	if err = cmp.Or(err, argvErr); err != nil {
		return 0, in.reportRefusal(p, err)
	}
	cmd := sandbox.Command(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Timeout, cmd.KeepFDs = p.Chdir, p.Env, p.Timeout, p.KeepFDs
	return in.runToEnd(cmd, signals)
}

// argv returns the command: the operands, or a script.
func (in *invocation) argv(operands []string) ([]string, error) {
	switch script, isScript := in.value("c"); {
	case isScript && len(operands) > 0:
		return nil, in.usage("give either -c SCRIPT or a command, not both")
	case isScript:
		return []string{"/bin/sh", "-c", script}, nil
	case len(operands) == 0:
		return nil, in.usage("there is no command to run").WithHint("put it after --, or give -c SCRIPT")
	}
	return operands, nil
}

func (in *invocation) runToEnd(cmd *outer.Cmd, signals *forwarder) (int, error) {
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.Notices = os.Stdin, os.Stdout, os.Stderr, os.Stderr
	cmd.ReportFile, _ = in.value("report")
	progress := newProgressLine()
	if cmd.SkipChanges = cmd.ReportFile == ""; progress.on {
		cmd.Progress = progress.show
	}
	if cmd.Start() == nil {
		signals.target <- cmd
	}
	result, err := cmd.Wait()
	progress.clear()
	_, exited := errors.AsType[*outer.ExitError](err)
	switch {
	case errors.Is(err, context.Canceled):
		if signals.status() == 128+int(unix.SIGINT) {
			dieOfInterrupt()
		}
		return signals.status(), nil
	case result.Error != nil:
		return 0, result.Error
	case err != nil && !exited:
		return 0, err // Output or the report was lost.
	case result.Status == outer.StatusTimedOut:
		sayUnlessBlocked("the command timed out")
	case result.Signal == int(unix.SIGINT):
		dieOfInterrupt()
	}
	return result.ExitCode, nil
}

// sayUnlessBlocked does not let a pipe that nobody reads keep airlock past its timeout.
func sayUnlessBlocked(line string) {
	said := make(chan struct{})
	go func() {
		fault.Say(os.Stderr, line)
		close(said)
	}()
	select {
	case <-said:
	case <-time.After(500 * time.Millisecond):
	}
}

// reportRefusal writes the report of a command that was refused before it was made.
func (in *invocation) reportRefusal(p outer.Policy, refusal error) error {
	name := in.reportName()
	if name == "" || in.enabled("dry-run") {
		return refusal
	}
	scope, _ := survey.Resolve(caller.Current(), policy.Policy(p))
	defer scope.Pins.Close()
	r := report.New()
	r.Fail(refusal)
	r.PolicySources = p.SourceNames()
	file, err := reportfile.Open(name, scope.Trust)
	if err = cmp.Or(err, file.Write(r)); err != nil {
		fault.Say(os.Stderr, err.Error())
	}
	return refusal
}

// reportName finds --report even after the bad flag at which parsing stopped.
func (in *invocation) reportName() string {
	name, ok := in.value("report")
	if ok || in.parsed {
		return name
	}
	args := in.args
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	for i, arg := range args {
		if value, ok := strings.CutPrefix(arg, "--report="); ok {
			name = value
		} else if arg == "--report" && i+1 < len(args) {
			name = args[i+1]
		}
	}
	return name
}

func pinCommand(in *invocation) error {
	p, err := in.policy()
	if err == nil {
		p, err = outer.Pin(p)
	}
	if err != nil {
		return err
	}
	text, err := p.Marshal()
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	return err
}
