//go:build linux

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/airlock/airlock/outer"
	"github.com/airlock/airlock/shared/fault"
)

func (in *invocation) namedSandbox() (*outer.Sandbox, error) {
	if err := in.parseExactly(1); err != nil {
		return nil, err
	}
	return outer.Attach(in.operands[0])
}

func allowCommand(in *invocation) (int, error) {
	sandbox, err := in.namedSandbox()
	p, policyErr := in.flagsAlone()
	if err = cmp.Or(err, policyErr); err != nil {
		return 0, err
	}
	if len(p.AllowHosts)+len(p.DenyHosts)+len(p.Publish)+len(p.HostPorts) == 0 {
		return 0, in.usage("there is nothing to allow")
	}
	return 0, sandbox.Allow(outer.Network{AllowHosts: p.AllowHosts, DenyHosts: p.DenyHosts, Publish: p.Publish, HostPorts: p.HostPorts})
}

func stopCommand(in *invocation) (int, error) {
	sandbox, err := in.namedSandbox()
	if err != nil {
		return 0, err
	}
	return 0, sandbox.Stop()
}

func listCommand(in *invocation) (int, error) {
	if err := in.parseExactly(0); err != nil {
		return 0, err
	}
	listings, err := outer.List()
	if err != nil {
		return 0, err
	}
	if in.enabled("json") {
		return 0, printJSON(listings)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, l := range listings {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n", fault.Printable(l.Name), l.State, fault.Printable(l.Workspace)) // Flush reports it.
	}
	return 0, table.Flush()
}

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
