//go:build linux

// Neither the CPU quota nor its changes matter here, and reading them slows every start.
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0

// Command airlock runs a command in a sandbox. It is a thin layer over package outer.
package main

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/shared/fault"
)

func main() {
	status, err := dispatch(os.Args[1:])
	if err != nil {
		status = fault.Print(os.Stderr, err)
	}
	os.Exit(status)
}

func dispatch(args []string) (int, error) {
	name := "run" // `airlock [flags] -- CMD...`
	switch {
	case len(args) == 0:
		return 0, usage("", "there is no command to run")
	case args[0] == "--version":
		return 0, printVersion()
	case args[0] == "--help", args[0] == "-h":
		name, args = "help", nil
	case !strings.HasPrefix(args[0], "-"):
		name, args = args[0], args[1:]
	}
	c, err := commandNamed(name)
	if err != nil {
		return 0, err
	}
	status, err := c.run(newInvocation(c, args))
	if errors.Is(err, pflag.ErrHelp) {
		return 0, c.printHelp()
	}
	return status, err
}

func commandNamed(name string) (command, error) {
	all := commands()
	if i := slices.IndexFunc(all, func(c command) bool { return c.name == name }); i >= 0 {
		return all[i], nil
	}
	var names []string
	for _, c := range all {
		if c.summary != "" {
			names = append(names, c.name)
		}
	}
	err := usage("", "unknown command %q", name).WithHint("to run it in a sandbox: airlock -- %s", name)
	if near := policy.Nearest(name, names); near != "" {
		err.Hint = "did you mean `airlock " + near + "`? Or, " + err.Hint
	}
	return command{}, err
}

func usage(command, format string, args ...any) *fault.Error {
	return fault.New(fault.PolicyInvalid, format, args...).WithHint("see `%s`", strings.TrimSpace("airlock help "+command))
}
