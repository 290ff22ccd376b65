//go:build linux

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"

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
	var table string
	for _, l := range listings {
		table += fmt.Sprintf("%s\t%s\t%s\n", fault.Printable(l.Name), l.State, fault.Printable(l.Workspace))
	}
	return 0, printColumns(table)
}

func printJSON(value any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
