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

// runners are the programs that take a script or another program as an argument.
var runners = []string{
	"sh", "bash", "dash", "zsh", "env", "exec", "source", "", // The last is what is left of ".".
	"python", "node", "perl", "ruby", "php", "uv", "poetry", "bundle", "npx", "bun", "deno",
}

func isRunner(program string) bool {
	return slices.Contains(runners, strings.TrimRight(path.Base(program), "0123456789."))
}

// scriptsIn returns the files that a shell's command line names as programs or
// scripts. It reads the usual spellings, and cannot know them all.
func scriptsIn(line string) (scripts []script) {
	if path.IsAbs(line) && strings.Contains(line, " ") { // Some settings are one path, and meet no shell.
		scripts = append(scripts, script{name: line})
	}
	for _, pair := range [][2]string{
		{"$(git rev-parse --show-toplevel)", "."}, {"`git rev-parse --show-toplevel`", "."}, {"$PWD", "."}, {"${PWD}", "."}, {"$HOME", "~"}, {"${HOME}", "~"},
	} {
		line = strings.ReplaceAll(line, pair[0], pair[1])
	}
	dir := ""
	for i, command := range splitCommands(strings.TrimPrefix(line, "!")) {
		words, _ := shellquote.Split(command) // The words before a mistake still count.
		for len(words) > 0 && (strings.Contains(words[0], "=") || slices.Contains([]string{"{", "!", "if", "then", "else", "do"}, words[0])) {
			words = words[1:]
		}
		var found []script
		if len(words) == 2 && words[0] == "cd" {
			dir = words[1] + "/"
		} else if len(words) > 0 && strings.Contains(words[0], "/") {
			found = append(found, script{words[0], i == 0 && len(scripts) == 0})
		}
		if len(words) > 0 && isRunner(words[0]) {
			found = append(found, scriptsAmong(words[1:])...)
		}
		for _, s := range found {
			if scripts = append(scripts, s); dir != "" && !path.IsAbs(s.name) {
				scripts = append(scripts, script{name: dir + s.name})
			}
		}
	}
	return slices.DeleteFunc(scripts, func(s script) bool { return strings.ContainsAny(s.name, "$`%*") })
}

// scriptsAmong goes through a runner's arguments, as far as the first that looks like a file.
func scriptsAmong(args []string) (scripts []script) {
	for i, arg := range args {
		switch {
		case strings.HasPrefix(arg, "-"), strings.Contains(arg, "=") && !strings.Contains(arg, " "), isRunner(arg) && !strings.Contains(arg, "/"):
		case i > 0 && args[i-1] == "-m":
			return append(scripts, pythonModule(arg)...)
		case i > 0 && strings.HasPrefix(args[i-1], "-") && strings.HasSuffix(args[i-1], "c"):
			for _, inner := range scriptsIn(arg) {
				scripts = append(scripts, script{name: inner.name})
			}
		default:
			if scripts = append(scripts, script{name: arg}); strings.ContainsAny(arg, "./") && !isRunner(arg) {
				return scripts
			}
		}
	}
	return scripts
}

// pythonModule returns the files that Python tries for a module, in the current folder first.
func pythonModule(module string) (scripts []script) {
	dir := ""
	for part := range strings.SplitSeq(module, ".") {
		scripts, dir = append(scripts, script{name: dir + part + ".py"}, script{name: dir + part + "/__init__.py"}), dir+part+"/"
	}
	return append(scripts, script{name: dir + "__main__.py"})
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
