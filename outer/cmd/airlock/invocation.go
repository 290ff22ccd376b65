//go:build linux

package main

import (
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/airlock/airlock/outer/cmd/airlock/internal/cmdline"
	"github.com/airlock/airlock/outer/internal/policy"
	"github.com/airlock/airlock/shared/fault"
)

// invocation is one command's arguments.
type invocation struct {
	command  cmdline.Command
	flags    []cmdline.Flag // those that it takes
	args     []string
	given    []givenFlag // in order
	operands []string
	parsed   bool // to the end
}

type givenFlag struct {
	name, value string
	isSetting   bool
}

func newInvocation(c cmdline.Command, args []string) *invocation {
	return &invocation{command: c, flags: c.Flags(), args: args}
}

// parse reads the flags, which may stand before, between and after the first n
// operands. From the next operand or a -- on, everything is an operand.
func (in *invocation) parse(n int) error {
	flags := in.flagSet()
	for args := in.args; ; args = flags.Args()[1:] {
		if err := flags.ParseAll(args, in.record); err != nil {
			return in.parseError(err)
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
		return in.usage("%s needs %s", in.command.Name, in.command.Operands)
	case len(in.operands) > n:
		return in.usage("unexpected argument %q", in.operands[n])
	default:
		return nil
	}
}

func (in *invocation) flagSet() *pflag.FlagSet {
	flags := pflag.NewFlagSet(in.command.Name, pflag.ContinueOnError)
	flags.SetInterspersed(false)
	flags.SetOutput(io.Discard)
	flags.Usage = func() {}
	for _, flag := range in.flags {
		if flag.IsBoolean() {
			flags.BoolP(flag.Name(), flag.Short, false, "")
		} else {
			flags.StringP(flag.Name(), flag.Short, "", "")
		}
	}
	return flags
}

func (in *invocation) record(flag *pflag.Flag, value string) error {
	if _, err := strconv.ParseBool(value); flag.NoOptDefVal != "" && err != nil {
		return errors.New("--" + flag.Name + " is true or false, not " + strconv.Quote(value))
	}
	isSetting := slices.ContainsFunc(in.flags, func(f cmdline.Flag) bool { return f.IsSetting && f.Long == flag.Name })
	in.given = append(in.given, givenFlag{flag.Name, value, isSetting})
	return nil
}

func (in *invocation) parseError(err error) error {
	if errors.Is(err, pflag.ErrHelp) {
		return err
	}
	refusal := in.usage("%v", err)
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		for _, flag := range in.flags {
			names = append(names, flag.Name())
		}
		if near := policy.Nearest(unknown.GetSpecifiedName(), names); near != "" {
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
	return usage(in.command.Name, format, args...)
}
