//go:build linux

package main

import (
	"github.com/airlock/airlock/outer/cmd/airlock/internal/cmdline"
	"github.com/airlock/airlock/outer/internal/policy"
)

// handler carries out a command, and returns the exit status unless it fails.
type handler func(*invocation) (status int, err error)

// handlers has one for each of cmdline.Commands.
func handlers() map[string]handler {
	return map[string]handler{
		"run":      runCommand,
		"pin":      pinCommand,
		"start":    startCommand,
		"exec":     execCommand,
		"allow":    allowCommand,
		"stop":     stopCommand,
		"list":     listCommand,
		"read":     fileCommand(readFile),
		"write":    fileCommand(writeFile),
		"ls":       fileCommand(listFiles),
		"stat":     fileCommand(statFile),
		"rm":       fileCommand(removeFile),
		"doctor":   doctorCommand,
		"selftest": selftestCommand,
		"bwrap":    bwrapCommand,
		"clean":    cleanCommand,
		"help":     helpCommand,

		keepCommandName: keepCommand,
	}
}

func commandNamed(name string) (cmdline.Command, error) {
	if name == keepCommandName { // It gets the arguments of start.
		name = "start"
	}
	var names []string
	for _, c := range cmdline.Commands {
		if c.Name == name {
			return c, nil
		}
		names = append(names, c.Name)
	}
	err := usage("", "unknown command %q", name).WithHint("to run it in a sandbox: airlock -- %s", name)
	if near := policy.Nearest(name, names); near != "" {
		err.Hint = "did you mean `airlock " + near + "`? Or, " + err.Hint
	}
	return cmdline.Command{}, err
}
