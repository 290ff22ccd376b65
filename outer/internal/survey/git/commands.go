//go:build linux

package git

import (
	"path"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// script is a file that a command line may run.
type script struct {
	name string
	// certain says that the line starts with this very path. Any other is a guess.
	certain bool
}

var (
	shells       = []string{"sh", "bash", "dash", "zsh"}
	interpreters = []string{"env", "exec", "source", ".", "python", "node", "perl", "ruby", "php"}
)

// scriptsIn returns the files that a shell's command line names as programs or
// scripts. It reads the usual spellings, and cannot know them all.
func scriptsIn(line string) (scripts []script) {
	line = strings.NewReplacer("$(git rev-parse --show-toplevel)", ".", "`git rev-parse --show-toplevel`", ".", "$PWD", ".").Replace(line)
	for i, command := range splitCommands(strings.TrimPrefix(line, "!")) {
		words, _ := shellquote.Split(command) // The words before a mistake still count.
		for len(words) > 0 && (strings.Contains(words[0], "=") || slices.Contains([]string{"{", "!", "if", "then", "else", "do"}, words[0])) {
			words = words[1:]
		}
		if len(words) == 0 {
			continue
		}
		if strings.Contains(words[0], "/") {
			scripts = append(scripts, script{words[0], i == 0})
		}
		if program := path.Base(words[0]); slices.Contains(shells, program) || slices.Contains(interpreters, program) || slices.Contains(interpreters, strings.TrimRight(program, "0123456789.")) {
			scripts = append(scripts, scriptsAmong(words[1:])...)
		}
	}
	return slices.DeleteFunc(scripts, func(s script) bool { return strings.ContainsAny(s.name, "$`%*") })
}

// scriptsAmong goes through an interpreter's arguments.
func scriptsAmong(args []string) (scripts []script) {
	for i, arg := range args {
		switch {
		case strings.HasPrefix(arg, "-"), strings.Contains(arg, "=") && !strings.Contains(arg, " "):
		case i > 0 && args[i-1] == "-m": // Python looks for the module in the current folder first.
			return append(scripts, script{name: arg + ".py"}, script{name: arg + "/__init__.py"}, script{name: arg + "/__main__.py"})
		case i > 0 && strings.HasPrefix(args[i-1], "-") && strings.HasSuffix(args[i-1], "c"):
			for _, inner := range scriptsIn(arg) {
				scripts = append(scripts, script{name: inner.name})
			}
		default:
			scripts = append(scripts, script{name: arg})
		}
	}
	return scripts
}

// splitCommands cuts a line at the shell's operators.
func splitCommands(line string) (commands []string) {
	var quote byte
	start := 0
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && quote != '\'':
			i++
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case strings.IndexByte(";|&()<>\n", c) >= 0:
			commands, start = append(commands, line[start:i]), i+1
			if c == '<' || c == '>' { // What follows is data.
				start, i = i, i+1
			}
		}
	}
	return slices.DeleteFunc(append(commands, line[start:]), func(command string) bool { return strings.IndexAny(command, "<>") == 0 })
}
