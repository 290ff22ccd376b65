//go:build linux

// Neither the CPU quota nor its changes matter here, and reading them slows every start.
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0

// Command airlock runs a command in a sandbox. It parses arguments and
// handles signals, and leaves the sandbox to package outer.
package main

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/pflag"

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
	status, err := handlers()[name](newInvocation(c, args))
	if errors.Is(err, pflag.ErrHelp) {
		return 0, printHelp(c)
	}
	return status, err
}

func usage(command, format string, args ...any) *fault.Error {
	return fault.New(fault.PolicyInvalid, format, args...).WithHint("see `%s`", strings.TrimSpace("airlock help "+command))
}
