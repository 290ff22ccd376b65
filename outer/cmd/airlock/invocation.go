//go:build linux

package main

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/shared/fault"
)

// invocation is one command's arguments.
type invocation struct {
	command  command
	args     []string
	given    []givenFlag // in order
	operands []string
	parsed   bool // to the end
}

type givenFlag struct{ name, value string }

func newInvocation(c command, args []string) *invocation { return &invocation{command: c, args: args} }

// parse reads the flags, which may stand before, between and after the first n
// operands. From the next operand or a -- on, everything is an operand.
func (in *invocation) parse(n int) error {
	flags := in.flagSet()
	for args := in.args; ; args = flags.Args()[1:] {
		if err := flags.ParseAll(args, in.record); err != nil {
			return in.explain(err)
		}
		if flags.NArg() == 0 || flags.ArgsLenAtDash() >= 0 || len(in.operands) == n {
			in.operands, in.parsed = append(in.operands, flags.Args()...), true
			return nil
		}
		in.operands = append(in.operands, flags.Arg(0))
	}
}

// parseExactly is parse for a command that takes n operands and no more.
func (in *invocation) parseExactly(n int) error {
	switch err := in.parse(n); {
	case err != nil:
		return err
	case len(in.operands) < n:
		return in.usage("%s needs %s", in.command.name, in.command.operands)
	case len(in.operands) > n:
		return in.usage("unexpected argument %q", in.operands[n])
	default:
		return nil
	}
}

func (in *invocation) flagSet() *pflag.FlagSet {
	flags := pflag.NewFlagSet(in.command.name, pflag.ContinueOnError)
	flags.SetInterspersed(false)
	flags.SetOutput(io.Discard)
	flags.Usage = func() {}
	for _, setting := range in.command.settings() {
		if setting.Placeholder == "" {
			flags.BoolP(setting.Name, shorthand(setting.Name), false, "")
		} else {
			flags.StringP(setting.Name, shorthand(setting.Name), "", "")
		}
	}
	return flags
}

func shorthand(name string) string {
	switch name {
	case "c":
		return name
	case "recursive":
		return "r"
	default:
		return ""
	}
}

func (in *invocation) record(flag *pflag.Flag, value string) error {
	if _, err := strconv.ParseBool(value); flag.NoOptDefVal != "" && err != nil {
		return errors.New("--" + flag.Name + " is true or false, not " + strconv.Quote(value))
	}
	in.given = append(in.given, givenFlag{flag.Name, value})
	return nil
}

func (in *invocation) explain(err error) error {
	if errors.Is(err, pflag.ErrHelp) {
		return err
	}
	refusal := in.usage("%v", err)
	if name, ok := strings.CutPrefix(err.Error(), "unknown flag: --"); ok {
		if near := policy.Nearest(name, in.command.flags); near != "" {
			refusal.Hint = "did you mean --" + near + "?"
		}
	}
	return refusal
}

// value returns the last value of a flag, and whether it was given.
func (in *invocation) value(name string) (string, bool) {
	for _, flag := range slices.Backward(in.given) {
		if flag.name == name {
			return flag.value, true
		}
	}
	return "", false
}

func (in *invocation) enabled(name string) bool {
	value, _ := in.value(name)
	on, _ := strconv.ParseBool(value)
	return on
}

func (in *invocation) usage(format string, args ...any) *fault.Error {
	return usage(in.command.name, format, args...)
}
