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

	"github.com/airlock/airlock/outer/cmd/airlock/internal/cmdline"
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
	status, err := handlers()[name](newInvocation(c, args))
	if errors.Is(err, pflag.ErrHelp) {
		return 0, printHelp(c)
	}
	return status, err
}

func usage(command, format string, args ...any) *fault.Error {
	return fault.New(fault.PolicyInvalid, format, args...).WithHint("see `%s`", strings.TrimSpace("airlock help "+command))
}

// handler carries out a command, and returns the exit status unless it fails.
type handler func(*invocation) (status int, err error)

// handlers has one for each of cmdline.Commands.
func handlers() map[string]handler {
	return map[string]handler{
		"run":      runCommand,
		"agent":    agentCommand,
		"pin":      withOperands(0, pinCommand),
		"start":    startCommand,
		"exec":     execCommand,
		"allow":    withOperands(1, allowCommand),
		"stop":     withOperands(1, stopCommand),
		"list":     withOperands(0, listCommand),
		"read":     fileCommand(readFile),
		"write":    fileCommand(writeFile),
		"ls":       fileCommand(listFiles),
		"stat":     fileCommand(statFile),
		"rm":       fileCommand(removeFile),
		"draft":    draftCommand,
		"undo":     undoCommand,
		"serve":    withOperands(0, serveCommand),
		"mcp":      withOperands(0, mcpCommand),
		"doctor":   withOperands(0, doctorCommand),
		"selftest": selftestCommand,
		"bwrap":    bwrapCommand,
		"clean":    withOperands(0, cleanCommand),
		"help":     helpCommand,

		keepCommandName: withOperands(1, keepCommand),
	}
}

// withOperands makes the handler of a command that takes n operands, and has no exit status of its own.
func withOperands(n int, do func(*invocation) error) handler {
	return func(in *invocation) (int, error) {
		if err := in.parseExactly(n); err != nil {
			return 0, err
		}
		return 0, do(in)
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
