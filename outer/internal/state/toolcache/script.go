//go:build linux

package toolcache

import (
	"path"
	"slices"
	"strings"
)

// invocations guesses which programs argv starts, looking into a shell's script.
// Each is a program's base name and its arguments. A wrong guess costs only time or downloads.
func invocations(argv []string) (found [][]string) {
	start := slices.IndexFunc(argv, func(word string) bool { return !precedesProgram(word) })
	if start < 0 {
		return nil
	}
	switch program, args := path.Base(argv[start]), argv[start+1:]; program {
	case "sh", "bash", "dash", "ash", "ksh", "zsh", "fish", "eval":
		for _, script := range args {
			for _, words := range splitScript(script) {
				found = append(found, invocations(words)...)
			}
		}
		return found
	default:
		return [][]string{append([]string{program}, args...)}
	}
}

// precedesProgram knows keywords, assignments, and wrappers with their flags and numbers.
func precedesProgram(word string) bool {
	switch path.Base(word) {
	case "if", "then", "elif", "else", "while", "until", "do", "!", "{",
		"command", "corepack", "env", "exec", "nice", "nohup", "setsid", "stdbuf", "time", "timeout", "xargs":
		return true
	}
	return strings.Contains(word, "=") || strings.IndexAny(word, "-0123456789") == 0
}

// splitScript returns the words of each simple command, less quotes and comments.
func splitScript(script string) (commands [][]string) {
	var (
		words []string
		word  []rune
		until rune // the end of the present quote or comment
	)
	for _, r := range script + "\n" {
		switch {
		case until == '\n' && r != '\n':
		case until != 0 && until != '\n' && r != until:
			word = append(word, r)
		case r == until && r != '\n':
			until = 0
		case r == '"' || r == '\'':
			until = r
		case r == '#' && word == nil:
			until = '\n'
		case !strings.ContainsRune(" \t\n;&|()`", r):
			word = append(word, r)
		default:
			if word != nil {
				words = append(words, string(word))
			}
			if word, until = nil, 0; r != ' ' && r != '\t' && words != nil {
				commands, words = append(commands, words), nil
			}
		}
	}
	return commands
}
