//go:build linux

package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/shared/fault"
)

func agentCommand(in *invocation) (int, error) {
	ctx, signals := forwardSignals()
	err := in.parse(1)
	if errors.Is(err, pflag.ErrHelp) {
		return 0, err
	}
	folder := outer.UserPresetFolder()
	if in.enabled("no-config") {
		folder = ""
	}
	if err == nil && len(in.operands) == 0 {
		return 0, in.listAgents(folder)
	}
	p, policyErr := in.policy()
	if err == nil && in.enabled("json") {
		err = in.usage("--json is only for the list of agents")
	}
	if err != nil {
		return 0, in.reportRefusal(p, fault.From(err).WithHint("%s; the agent's own flags go after --", fault.From(err).Hint))
	}
	agent, err := outer.LoadAgent(folder, in.operands[0])
	if err = cmp.Or(policyErr, err); err != nil {
		return 0, in.reportRefusal(p, err)
	}
	cmd := agent.Command(ctx, p, in.operands[1:]...)
	if in.enabled("dry-run") {
		return 0, cmd.DryRun(os.Stdout)
	}
	return in.runToEnd(cmd, signals)
}

func (in *invocation) listAgents(folder string) error {
	if in.enabled("dry-run") {
		return in.usage("--dry-run needs the name of an agent")
	}
	agents, err := outer.Agents(folder)
	if err != nil {
		return err
	}
	if in.enabled("json") {
		return printJSON(agents)
	}
	var table string
	for _, a := range agents {
		table += fmt.Sprintf("%s\t%s\t%s\n", a.Name, fault.Printable(a.Summary), fault.Printable(cmp.Or(a.File, "built in")))
	}
	return printColumns(table)
}
