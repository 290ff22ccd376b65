//go:build tools

package main

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

type command struct {
	Name, Summary, Synopsis string
	Flags                   []flag
}

// flag is one row of help. Short and Long have no dashes.
type flag struct{ Short, Long, Value, Usage string }

var flagSpelling = regexp.MustCompile(`^(?:-(\w)(?:, )?)?(?:--([\w-]+))?(?: (\S+))?$`)

func readCommands(airlock string) ([]command, error) {
	overview, err := exec.Command(airlock, "help").Output()
	if err != nil {
		return nil, fmt.Errorf("airlock help: %w", err)
	}
	var commands []command
	for _, row := range table(string(overview), "Commands:") {
		c, err := readCommand(airlock, row[0], row[1])
		if err != nil {
			return nil, fmt.Errorf("airlock help %s: %w", row[0], err)
		}
		commands = append(commands, c)
	}
	if len(commands) == 0 {
		return nil, fmt.Errorf("airlock help lists no commands:\n%s", overview)
	}
	return commands, nil
}

func readCommand(airlock, name, summary string) (command, error) {
	help, err := exec.Command(airlock, "help", name).Output()
	if err != nil {
		return command{}, err
	}
	usage, _, _ := strings.Cut(string(help), "\n")
	c := command{Name: name, Summary: summary, Synopsis: strings.TrimPrefix(usage, "Usage: ")}
	for _, row := range table(string(help), "Flags:") {
		parts := flagSpelling.FindStringSubmatch(row[0])
		if parts == nil {
			return command{}, fmt.Errorf("%q is not a flag", row[0])
		}
		c.Flags = append(c.Flags, flag{Short: parts[1], Long: parts[2], Value: parts[3], Usage: row[1]})
	}
	return c, nil
}

// table returns the two columns of the indented lines under a heading.
func table(help, heading string) (rows [][2]string) {
	_, body, _ := strings.Cut(help, "\n"+heading+"\n")
	for line := range strings.Lines(body) {
		if !strings.HasPrefix(line, "  ") {
			break
		}
		left, right, _ := strings.Cut(strings.TrimSpace(line), "  ")
		rows = append(rows, [2]string{left, strings.TrimSpace(right)})
	}
	return rows
}

// Takes reports whether the synopsis has that operand.
func (c command) Takes(operand string) bool {
	return slices.Contains(strings.Fields(c.Synopsis), operand)
}

// Names returns the flag as it can be typed.
func (f flag) Names() (names []string) {
	if f.Short != "" {
		names = append(names, "-"+f.Short)
	}
	if f.Long != "" {
		names = append(names, "--"+f.Long)
	}
	return names
}

// Choices returns the values of a flag that takes one of a few.
func (f flag) Choices() []string {
	if !strings.Contains(f.Value, "|") {
		return nil
	}
	return strings.Split(f.Value, "|")
}

// TakesFolder reports whether the value names a folder.
func (f flag) TakesFolder() bool { return f.Value == "DIR" }

// TakesPath reports whether the value starts with any path.
func (f flag) TakesPath() bool {
	return f.Value == "PATH" || f.Value == "FILE" || strings.HasPrefix(f.Value, "SRC:")
}
