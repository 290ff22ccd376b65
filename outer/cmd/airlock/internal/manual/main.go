//go:build tools

// Command manual writes the man page and the shell completions from the
// declarations in package cmdline.
//
//	manual VERSION SHARE_DIR
package main

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/airlock/airlock/outer/cmd/airlock/internal/cmdline"
)

//go:embed templates
var templates embed.FS

// outputs maps each template to its place under share/.
var outputs = map[string]string{
	"airlock.1": "man/man1/airlock.1",
	"bash":      "bash-completion/completions/airlock",
	"zsh":       "zsh/site-functions/_airlock",
	"fish":      "fish/vendor_completions.d/airlock.fish",
}

var functions = template.FuncMap{
	"join":       strings.Join,
	"takesPaths": func(c cmdline.Command) bool { return c.Operands == "PATH" || strings.HasSuffix(c.Operands, "ARGS...") },
	"roff":       strings.NewReplacer(`\`, `\e`, `-`, `\-`, `'`, `\(aq`, `~`, `\(ti`).Replace,
	"zsh":        strings.NewReplacer(`'`, `'\''`, `[`, `\[`, `]`, `\]`, `:`, `\:`, `\`, `\\`).Replace,
	"fish":       strings.NewReplacer(`'`, `\'`, `\`, `\\`).Replace,
}

type manual struct {
	Version, Date string
	Commands      []cmdline.Command
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "manual:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 2 {
		return errors.New("usage: manual VERSION SHARE_DIR")
	}
	epoch := os.Getenv("SOURCE_DATE_EPOCH")
	seconds, err := strconv.ParseInt(epoch, 10, 64)
	if err != nil {
		return fmt.Errorf("SOURCE_DATE_EPOCH=%s is not a number of seconds", epoch)
	}
	m := manual{Version: args[0], Date: time.Unix(seconds, 0).UTC().Format(time.DateOnly), Commands: cmdline.Commands}
	parsed := template.Must(template.New("").Funcs(functions).ParseFS(templates, "templates/*"))
	for name, place := range outputs {
		var text bytes.Buffer
		file := filepath.Join(args[1], place)
		if err := errors.Join(parsed.ExecuteTemplate(&text, name, m), os.MkdirAll(filepath.Dir(file), 0o755)); err != nil {
			return err
		}
		if err := os.WriteFile(file, text.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// Flags returns the flags of all commands, each once.
func (m manual) Flags() (all []cmdline.Flag) {
	seen := map[string]bool{}
	for _, c := range m.Commands {
		for _, f := range c.Flags() {
			if !seen[f.Name()] {
				all, seen[f.Name()] = append(all, f), true
			}
		}
	}
	return all
}
