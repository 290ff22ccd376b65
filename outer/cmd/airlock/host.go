//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/outer/internal/report"
	"github.com/airlock/airlock/shared/fault"
)

func doctorCommand(in *invocation) error {
	p, err := in.policy()
	var checkup *outer.Checkup
	if err == nil {
		checkup = outer.Doctor(context.Background(), p)
	} else {
		refusal := fault.From(err)
		if refusal.Undiagnosed() {
			refusal.Hint = "the policy could not be read, so no sandbox was tried; --no-config leaves your own file out"
		}
		checkup = &outer.Checkup{Cause: string(refusal.Code), Error: refusal, FixCommands: []string{}, Warnings: []string{}, Limits: []string{}}
	}

	if in.enabled("json") {
		err = printJSON(checkup)
	} else {
		_, err = os.Stdout.WriteString(describe(checkup))
	}
	if !checkup.OK {
		return checkup.Error
	}
	return err
}

func describe(c *outer.Checkup) string {
	var text strings.Builder
	row := func(name string, value any) {
		text.WriteString(fault.Printable(fmt.Sprintf("%-14s%v", name+":", value)) + "\n")
	}
	if c.OK {
		row("ok", "this host can sandbox")
	} else {
		row("cause", c.Cause)
	}
	if c.Kernel != "" {
		row("kernel", c.Kernel)
	}
	if c.Bwrap != "" {
		bwrap := c.Bwrap
		if c.BwrapLegacy {
			bwrap += " (binds by name, verified inside)"
		}
		row("bubblewrap", bwrap)
		row("inner stage", c.Inner)
	}
	if c.OK {
		row("seccomp", c.Protections.Seccomp)
		row("landlock", c.Protections.Landlock)
		row("unix sockets", c.Protections.UnixSockets)
		row("home", strings.TrimSuffix(c.Protections.Home+": "+c.Protections.HomeFallback, ": "))
		row("git", describeGit(c.Protections))
		row("drafts", strings.TrimSuffix(fmt.Sprint(c.Drafts, ": ", c.NoDrafts), ": "))
		row("limits", cmp.Or(strings.Join(c.Limits, ", "), "none"))
		for _, name := range slices.Sorted(maps.Keys(c.NoLimits)) {
			row("no --"+name, c.NoLimits[name])
		}
	}
	for _, fix := range c.FixCommands {
		row("fix", fix)
	}
	for _, warning := range c.Warnings {
		row("warning", warning)
	}
	return text.String()
}

func describeGit(p *outer.Protections) string {
	commit := report.GitGate
	if p.GitFallback != "" {
		commit = report.GitMounts + ": " + p.GitFallback
	}
	if p.Git == report.GitRead {
		return "read; under --git commit, " + commit
	}
	return commit
}

// bwrapCommand takes its one flag by hand, since all the others are bubblewrap's.
func bwrapCommand(in *invocation) (int, error) {
	chosen, args := "", in.args
	if len(args) > 0 && strings.HasPrefix(args[0], "--bwrap=") {
		chosen, args = strings.TrimPrefix(args[0], "--bwrap="), args[1:]
	} else if len(args) > 1 && args[0] == "--bwrap" {
		chosen, args = args[1], args[2:]
	}
	switch {
	case len(args) == 0 || args[0] == "--bwrap":
		return 0, in.usage("bwrap needs bubblewrap's arguments")
	case chosen == "" && args[0] == "-h":
		return 0, pflag.ErrHelp
	default:
		return 0, outer.ExecBwrap(chosen, args)
	}
}
