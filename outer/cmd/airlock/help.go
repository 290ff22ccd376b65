//go:build linux

package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"text/tabwriter"

	"github.com/airlock/airlock/outer/cmd/airlock/internal/cmdline"
)

// version is set by the linker.
var version string

func release() string {
	module := ""
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		module = info.Main.Version
	}
	return cmp.Or(version, module, "devel")
}

func printVersion() error {
	_, err := fmt.Println("airlock", release())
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
		return 0, printHelp(c)
	}
	text := "Airlock runs a command in a sandbox: the host is readable, the workspace\nis writable, and credentials and the network are out of reach.\n\n" +
		"Usage:\n  airlock [flags] -- CMD...\n  airlock COMMAND [flags] ...\n  airlock --version\n\nCommands:\n"
	for _, c := range cmdline.Commands {
		text += "  " + c.Name + "\t" + c.Summary + "\n"
	}
	return 0, printColumns(text + "\nSee `airlock help run` for the flags.\n")
}

func printHelp(c cmdline.Command) error {
	text := "Usage: " + c.Synopsis() + "\n  " + c.Summary + "\n"
	if len(c.Flags()) > 0 {
		text += "\nFlags:\n"
	}
	for _, flag := range c.Flags() {
		text += "  " + strings.TrimSpace(strings.Join(flag.Spellings(), ", ")+" "+flag.Placeholder) + "\t" + flag.Usage + "\n"
	}
	return printColumns(text)
}

func printColumns(text string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = table.Write([]byte(text)) // Flush reports it.
	return table.Flush()
}
