//go:build linux

package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"text/tabwriter"

	"github.com/airlock/airlock/outer/internal/policy"
)

// version is set by the linker.
var version string

func printVersion() error {
	module := ""
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		module = info.Main.Version
	}
	_, err := fmt.Println("airlock", cmp.Or(version, module, "devel"))
	return err
}

func helpCommand(in *invocation) (int, error) {
	if err := in.parse(1); err != nil {
		return 0, err
	}
	if len(in.operands) > 0 {
		c, err := commandNamed(in.operands[0])
		if err != nil {
			return 0, err
		}
		return 0, c.printHelp()
	}
	text := "Airlock runs a command in a sandbox: the host is readable, the workspace\nis writable, and credentials and the network are out of reach.\n\n" +
		"Usage:\n  airlock [flags] -- CMD...\n  airlock COMMAND [flags] ...\n  airlock --version\n\nCommands:\n"
	for _, c := range commands() {
		if c.summary != "" {
			text += "  " + c.name + "\t" + c.summary + "\n"
		}
	}
	return 0, printColumns(text + "\nSee `airlock help run` for the flags.\n")
}

func (c command) printHelp() error {
	text := c.synopsis() + "\n  " + c.summary + "\n"
	if len(c.flags) > 0 {
		text += "\nFlags:\n"
	}
	for _, setting := range c.settings() {
		text += "  " + spelling(setting) + "\t" + setting.Usage + "\n"
	}
	return printColumns("Usage: " + text)
}

func (c command) synopsis() string {
	flags := ""
	if len(c.flags) > 0 {
		flags = "[flags]"
	}
	return strings.Join(strings.Fields("airlock "+c.name+" "+flags+" "+c.operands), " ")
}

// spelling is a flag as help shows it.
func spelling(setting policy.Setting) string {
	name := "--" + setting.Name
	if short := shorthand(setting.Name); short == setting.Name {
		name = "-" + short
	} else if short != "" {
		name = "-" + short + ", " + name
	}
	return strings.TrimSpace(name + " " + cmp.Or(strings.Join(setting.Choices, "|"), setting.Placeholder))
}

func printColumns(text string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = table.Write([]byte(text)) // Flush reports it.
	return table.Flush()
}
